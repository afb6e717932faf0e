"""NUTS on the unit cube, for a Gaussian likelihood whose covariance depends on the point.

That covariance costs far more than the mean, unless it is found for many points at once. NUTS therefore moves on a
density in which it is held at a typical value, and the draws are then resampled with the weights of the exact density.
"""

import functools
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.base import get_filter_adapt_info_fn

from hicbayes.inference.likelihood import Target, gaussian_terms

_POINTS_AT_ONCE = 100
_LOGISTIC_PRECISION = 3 / np.pi**2  # of the prior, in the unbounded space


class Problem(NamedTuple):
    model: Any  # has mean(x, xp), and covariance(x[sample], xp)
    target: Target
    embedding: Any  # [free variable, variable], which leaves a fixed one at 0

    def point(self, unbounded: Any) -> Any:
        return jax.nn.sigmoid(unbounded) @ self.embedding

    def residual(self, unbounded: Any) -> Any:
        return self.model.mean(self.point(unbounded), jnp) - self.target.z


class Approximation(NamedTuple):
    """The likelihood with the model's covariance held fixed, along axes on which it is diagonal."""

    whitening: Any  # [k, axis]
    growth: Any  # of each axis's variance with the square of a fitted theory uncertainty
    log_normalisation: Any


class Chains(NamedTuple):
    """Where the chains stand, and how they are tuned."""

    position: Any  # [chain, free variable], unbounded
    step_size: Any
    inverse_mass: Any
    approximation: Approximation


class Draws(NamedTuple):
    """[chain, draw]."""

    point: Any  # on the unit cube
    log_weight: Any  # exact over approximate density
    distance: Any  # d_M^2
    lp: Any  # the log likelihood
    diverging: Any


def approximate(problem: Problem, typical: Any) -> Approximation:
    """With the mean covariance of the `typical` positions."""
    target = problem.target
    factor = jnp.linalg.cholesky(target.covariance + problem.model.covariance(problem.point(typical), jnp).mean(axis=0))
    whitening, growth = jnp.linalg.inv(factor).T, jnp.zeros(len(factor))
    if target.theory is not None:
        growth, axes = jnp.linalg.eigh(whitening.T @ target.theory @ whitening)
        whitening = whitening @ axes
    return Approximation(whitening, growth, -jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diag(factor)).sum())


def _pulls(problem: Problem, approximation: Approximation, unbounded: Any) -> tuple[Any, Any]:
    """The residual along each axis over its error, and that error."""
    error = jnp.sqrt(1 + approximation.growth * problem.point(unbounded)[..., -1:] ** 2)
    return problem.residual(unbounded) @ approximation.whitening / error, error


def log_likelihood(problem: Problem, approximation: Approximation, unbounded: Any) -> Any:
    """The approximate one."""
    pulls, error = _pulls(problem, approximation, unbounded)
    return approximation.log_normalisation - (pulls**2 / 2 + jnp.log(error)).sum(axis=-1)


def log_prior(unbounded: Any) -> Any:
    """Uniform on the unit cube."""
    return (jax.nn.log_sigmoid(unbounded) + jax.nn.log_sigmoid(-unbounded)).sum(axis=-1)


def _log_density(problem: Problem, approximation: Approximation, unbounded: Any) -> Any:
    return log_prior(unbounded) + log_likelihood(problem, approximation, unbounded)


@jax.jit
def exact(problem: Problem, positions: Any) -> list[Any]:
    """The squared distance and the log likelihood of each position."""

    def assess(group: Any) -> tuple[Any, Any]:
        point, target = problem.point(group), problem.target
        covariance = target.covariance + problem.model.covariance(point, jnp)
        if target.theory is not None:
            covariance += point[:, -1, None, None] ** 2 * target.theory
        return jax.vmap(gaussian_terms)(problem.residual(group), covariance)

    groups = jnp.resize(positions, (-(-len(positions) // _POINTS_AT_ONCE), _POINTS_AT_ONCE, positions.shape[-1]))
    return [column.ravel()[: len(positions)] for column in jax.lax.map(assess, groups)]


@functools.partial(jax.jit, static_argnames="steps")
def _adapt(problem: Problem, start: Any, typical: Any, key: Any, steps: int) -> tuple[Chains, Any]:
    """Tune on the covariance of the `typical` positions. Also returns positions that are typical of where it ended."""
    approximation = approximate(problem, typical)
    # The mean Fisher information whitens the posterior from the first step, so that trajectories are short.
    jacobians = jax.lax.map(jax.jacfwd(lambda position: _pulls(problem, approximation, position)[0]), typical[::4])
    fisher = jnp.einsum("ski,skj->ij", jacobians, jacobians) / len(jacobians)
    inverse_mass = jnp.linalg.inv(fisher + _LOGISTIC_PRECISION * jnp.eye(len(fisher)))
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        functools.partial(_log_density, problem, approximation),
        is_mass_matrix_diagonal=False,
        initial_inverse_mass_matrix=inverse_mass,
        imm_shrinkage_to_previous=50.0,
        initial_step_size=0.3,
        adaptation_info_fn=get_filter_adapt_info_fn(state_keys={"position"}),
    )
    keys = jax.random.split(key, len(start))
    (state, tuning), history = jax.lax.map(lambda each: adaptation.run(each[0], each[1], steps), (keys, start))
    late = history.state.position[:, steps // 2 :].reshape(-1, start.shape[1])
    chains = Chains(state.position, tuning["step_size"], tuning["inverse_mass_matrix"], approximation)
    return chains, late[jnp.linspace(0, len(late) - 1, len(typical)).astype(int)]


def warm_up(problem: Problem, chains: int, steps: int, key: Any, candidates: Any = None) -> Chains:
    """From draws of the prior, or from the likeliest of some candidates on the unit cube.

    The first half finds the posterior, so that the second can use its covariance.
    """
    prior_key, *keys = jax.random.split(key, 3)
    typical = jax.random.logistic(prior_key, (max(64, chains), len(problem.embedding)))
    if candidates is not None:
        positions = jax.scipy.special.logit((candidates @ problem.embedding.T).clip(1e-3, 1 - 1e-3))
        typical = positions[jnp.argsort(-exact(problem, positions)[1])[: len(typical)]]
    position = typical[:chains]
    for own in keys:
        tuned, typical = _adapt(problem, position, typical, own, steps // 2)
        position = tuned.position
    return tuned


@functools.partial(jax.jit, static_argnames="count")
def draw(problem: Problem, chains: Chains, key: Any, count: int) -> tuple[Chains, Draws]:
    density = functools.partial(_log_density, problem, chains.approximation)

    def run(chain: Any) -> tuple[Any, Any]:
        key, position, step_size, inverse_mass = chain
        nuts = blackjax.nuts(density, step_size, inverse_mass)

        def step(state: Any, key: Any) -> Any:
            state, info = nuts.step(key, state)
            return state, (state.position, state.logdensity, info.is_divergent)

        return jax.lax.scan(step, nuts.init(position), jax.random.split(key, count))[1]

    # One chain after another: side by side, each would wait for the longest trajectory.
    positions, densities, diverging = jax.lax.map(run, (jax.random.split(key, len(chains.position)), *chains[:3]))
    distance, lp = (column.reshape(diverging.shape) for column in exact(problem, positions.reshape(diverging.size, -1)))
    draws = Draws(problem.point(positions), lp + log_prior(positions) - densities, distance, lp, diverging)
    return chains._replace(position=positions[:, -1]), draws


def resample(draws: Draws, rng: np.random.Generator) -> tuple[Draws, float]:
    """Draws of equal weight, and the effective fraction of the weights.

    Systematic resampling keeps each chain in order, so repeats show in its effective sample size.
    """
    weights = np.exp(draws.log_weight - draws.log_weight.max())
    chains, count = weights.shape
    cumulative = np.cumsum(weights, axis=1) / weights.sum(axis=1, keepdims=True)
    chosen = np.array([np.searchsorted(row[:-1], (np.arange(count) + rng.random()) / count) for row in cumulative])
    resampled = Draws(*(column[np.arange(chains)[:, None], chosen] for column in draws))
    return resampled, float(weights.mean() ** 2 / (weights**2).mean())
