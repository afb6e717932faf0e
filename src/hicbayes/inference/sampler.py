"""NUTS on the unit cube, for a Gaussian likelihood whose variance depends on the point.

That variance costs far more than the mean, unless it is found for many points at once. NUTS therefore moves on a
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
    model: Any  # has mean(x, xp), and variance(x[sample], xp)
    target: Target
    embedding: Any  # [free variable, variable], which leaves a fixed one at 0

    def point(self, unbounded: Any) -> Any:
        return jax.nn.sigmoid(unbounded) @ self.embedding

    def residual(self, unbounded: Any) -> Any:
        return self.model.mean(self.point(unbounded), jnp) - self.target.z


class Chains(NamedTuple):
    """Where the chains stand, and how they are tuned."""

    position: Any  # [chain, free variable], unbounded
    step_size: Any
    inverse_mass: Any
    precision: Any  # of the approximate likelihood


class Draws(NamedTuple):
    """[chain, draw]."""

    point: Any  # on the unit cube
    log_weight: Any  # exact over approximate density
    distance: Any  # d_M^2
    lp: Any  # the log likelihood
    diverging: Any


def _log_density(problem: Problem, precision: Any, unbounded: Any) -> Any:
    residual = problem.residual(unbounded)
    uniform_prior = (jax.nn.log_sigmoid(unbounded) + jax.nn.log_sigmoid(-unbounded)).sum()
    return uniform_prior - residual @ precision @ residual / 2


@jax.jit
def _exact(problem: Problem, positions: Any) -> list[Any]:
    """The squared distance, the log likelihood and the residual of each position."""

    def assess(group: Any) -> tuple[Any, Any, Any]:
        residual, variance = problem.residual(group), problem.model.variance(problem.point(group), jnp)
        return *jax.vmap(gaussian_terms)(residual, problem.target.covariance + jax.vmap(jnp.diag)(variance)), residual

    groups = jnp.resize(positions, (-(-len(positions) // _POINTS_AT_ONCE), _POINTS_AT_ONCE, positions.shape[-1]))
    return [column.reshape(-1, *column.shape[2:])[: len(positions)] for column in jax.lax.map(assess, groups)]


@functools.partial(jax.jit, static_argnames="steps")
def _adapt(problem: Problem, start: Any, typical: Any, key: Any, steps: int) -> tuple[Chains, Any]:
    """Tune on the variance of the `typical` positions. Also returns positions that are typical of where it ended."""
    variance = problem.model.variance(problem.point(typical), jnp).mean(axis=0)
    precision = jnp.linalg.inv(problem.target.covariance + jnp.diag(variance))
    # The mean Fisher information whitens the posterior from the first step, so that trajectories are short.
    jacobians = jax.lax.map(jax.jacfwd(problem.residual), typical[::4])
    fisher = jnp.einsum("ski,kl,slj->ij", jacobians, precision, jacobians) / len(jacobians)
    inverse_mass = jnp.linalg.inv(fisher + _LOGISTIC_PRECISION * jnp.eye(len(fisher)))
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        functools.partial(_log_density, problem, precision),
        is_mass_matrix_diagonal=False,
        initial_inverse_mass_matrix=inverse_mass,
        imm_shrinkage_to_previous=50.0,
        initial_step_size=0.3,
        adaptation_info_fn=get_filter_adapt_info_fn(state_keys={"position"}),
    )
    keys = jax.random.split(key, len(start))
    (state, tuning), history = jax.lax.map(lambda each: adaptation.run(each[0], each[1], steps), (keys, start))
    late = history.state.position[:, steps // 2 :].reshape(-1, start.shape[1])
    chains = Chains(state.position, tuning["step_size"], tuning["inverse_mass_matrix"], precision)
    return chains, late[jnp.linspace(0, len(late) - 1, len(typical)).astype(int)]


def warm_up(problem: Problem, chains: int, steps: int, key: Any, candidates: Any = None) -> Chains:
    """From draws of the prior, or from the likeliest of some candidates on the unit cube.

    The first half finds the posterior, so that the second can use its variance.
    """
    prior_key, *keys = jax.random.split(key, 3)
    typical = jax.random.logistic(prior_key, (max(64, chains), len(problem.embedding)))
    if candidates is not None:
        positions = jax.scipy.special.logit((candidates @ problem.embedding.T).clip(1e-3, 1 - 1e-3))
        typical = positions[jnp.argsort(-_exact(problem, positions)[1])[: len(typical)]]
    position = typical[:chains]
    for own in keys:
        tuned, typical = _adapt(problem, position, typical, own, steps // 2)
        position = tuned.position
    return tuned


@functools.partial(jax.jit, static_argnames="count")
def draw(problem: Problem, chains: Chains, key: Any, count: int) -> tuple[Chains, Draws]:
    density = functools.partial(_log_density, problem, chains.precision)

    def run(chain: Any) -> tuple[Any, Any]:
        key, position, step_size, inverse_mass = chain
        nuts = blackjax.nuts(density, step_size, inverse_mass)

        def step(state: Any, key: Any) -> Any:
            state, info = nuts.step(key, state)
            return state, (state.position, info.is_divergent)

        return jax.lax.scan(step, nuts.init(position), jax.random.split(key, count))[1]

    # One chain after another: side by side, each would wait for the longest trajectory.
    positions, diverging = jax.lax.map(run, (jax.random.split(key, len(chains.position)), *chains[:3]))
    distance, exact, residual = (
        column.reshape(*diverging.shape, *column.shape[1:])
        for column in _exact(problem, positions.reshape(diverging.size, -1))
    )
    log_weight = exact + ((residual @ chains.precision) * residual).sum(axis=-1) / 2
    draws = Draws(problem.point(positions), log_weight, distance, exact, diverging)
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
