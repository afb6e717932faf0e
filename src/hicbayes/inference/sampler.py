"""NUTS on the unit cube, for a Gaussian likelihood whose covariance depends on the point.

That covariance costs far more than the mean, unless it is found for many points at once. NUTS therefore moves on a
sketch of the model, in which only its size varies. The draws are then resampled with the weights of the exact density.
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
_TYPICAL_POINTS, _SKETCH_POINTS = 64, 3000
_SKETCH_TOLERANCE = 0.05  # in d_M^2
_MOST_DOUBLINGS = 6
_NEGLIGIBLE_LOG_WEIGHT = -5
_LOGISTIC_PRECISION = 3 / np.pi**2  # of the prior, in the unbounded space


class Problem(NamedTuple):
    model: Any  # has mean(x, xp), and covariance(x[sample], xp), and may be able to sketch itself
    target: Target
    embedding: Any  # [free variable, variable], which leaves a fixed one at 0
    sketch: Any = None  # has mean(x, xp), and size(x, xp) of the covariance

    def point(self, unbounded: Any) -> Any:
        return jax.nn.sigmoid(unbounded) @ self.embedding

    def residual(self, unbounded: Any) -> Any:
        """Of the sketch, if there is one."""
        return (self.model if self.sketch is None else self.sketch).mean(self.point(unbounded), jnp) - self.target.z

    def size(self, unbounded: Any) -> Any:
        """[..., 1]: the one factor by which a part of the approximate covariance varies."""
        point = self.point(unbounded)
        if self.target.theory is not None:
            return point[..., -1:] ** 2
        return jnp.ones_like(point[..., :1]) if self.sketch is None else self.sketch.size(point, jnp)


class Approximation(NamedTuple):
    """A covariance of the form A + size B, along axes on which it is diagonal."""

    whitening: Any  # [k, axis]
    growth: Any  # of each axis's variance with the size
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
    target, own = problem.target, problem.model.covariance(problem.point(typical), jnp).mean(axis=0)
    if target.theory is None:
        fixed, varying = target.covariance, own / problem.size(typical).mean()
    else:
        fixed, varying = target.covariance + own, target.theory
    factor = jnp.linalg.cholesky(fixed)
    whitening = jnp.linalg.inv(factor).T
    growth, axes = jnp.linalg.eigh(whitening.T @ varying @ whitening)
    return Approximation(whitening @ axes, growth, -jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diag(factor)).sum())


def _pulls(problem: Problem, approximation: Approximation, unbounded: Any) -> tuple[Any, Any]:
    """The residual along each axis over its error, and that error."""
    error = jnp.sqrt(1 + approximation.growth * problem.size(unbounded))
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
        return jax.vmap(gaussian_terms)(problem.model.mean(point, jnp) - target.z, covariance)

    groups = jnp.resize(positions, (-(-len(positions) // _POINTS_AT_ONCE), _POINTS_AT_ONCE, positions.shape[-1]))
    return [column.ravel()[: len(positions)] for column in jax.lax.map(assess, groups)]


@functools.partial(jax.jit, static_argnames="steps")
def _adapt(problem: Problem, start: Any, typical: Any, key: Any, steps: int) -> tuple[Chains, Any]:
    """Tune on the covariance of the `typical` positions. Also returns the positions of its later half."""
    approximation = approximate(problem, typical)
    # The mass is the mean Fisher information. On a curved ridge it allows longer steps than the draws' covariance.
    jacobians = jax.lax.map(jax.jacfwd(lambda position: _pulls(problem, approximation, position)[0]), typical)
    fisher = jnp.einsum("ski,skj->ij", jacobians, jacobians) / len(jacobians)
    inverse_mass = jnp.linalg.inv(fisher + _LOGISTIC_PRECISION * jnp.eye(len(fisher)))
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        functools.partial(_log_density, problem, approximation),
        is_mass_matrix_diagonal=False,
        initial_inverse_mass_matrix=inverse_mass,
        imm_shrinkage_to_previous=1e6,  # so that only the step size adapts
        target_acceptance_rate=0.75,
        max_num_doublings=_MOST_DOUBLINGS,
        initial_step_size=0.3,
        adaptation_info_fn=get_filter_adapt_info_fn(state_keys={"position"}),
    )
    keys = jax.random.split(key, len(start))
    (state, tuning), history = jax.lax.map(lambda each: adaptation.run(each[0], each[1], steps), (keys, start))
    late = history.state.position[:, steps // 2 :].reshape(-1, start.shape[1])
    chains = Chains(state.position, tuning["step_size"], tuning["inverse_mass_matrix"], approximation)
    return chains, late


def _sketched(problem: Problem, positions: np.ndarray, tolerance: float, rng: np.random.Generator) -> Problem:
    """With a sketch that holds at these positions and somewhat beyond."""
    if not hasattr(problem.model, "sketch"):
        return problem
    plain = problem._replace(sketch=None)
    approximation = jax.jit(approximate)(plain, rng.choice(positions, _TYPICAL_POINTS))
    a, b, c = rng.choice(positions, (3, _SKETCH_POINTS))
    around = a + rng.uniform(0, 0.7, (_SKETCH_POINTS, 1)) * (b - c)
    whitening = approximation.whitening / jnp.sqrt(1 + approximation.growth * plain.size(a).mean())
    model, x, whitening = jax.device_get((problem.model, problem.point(around), whitening))
    return problem._replace(sketch=jax.tree.map(jnp.asarray, model.sketch(x, whitening, tolerance)))


def warm_up(problem: Problem, chains: int, steps: int, key: Any, candidates: Any = None) -> tuple[Problem, Chains]:
    """From draws of the prior, or from the likeliest of some candidates on the unit cube.

    The first half finds the posterior, so that the second can use its covariance and a close sketch.
    """
    rng, count = np.random.default_rng(np.asarray(jax.random.key_data(key))), max(_TYPICAL_POINTS, chains)
    visited = rng.logistic(size=(_SKETCH_POINTS, len(problem.embedding)))
    if candidates is not None:
        positions = jax.scipy.special.logit((candidates @ problem.embedding.T).clip(1e-3, 1 - 1e-3))
        visited = np.asarray(positions[jnp.argsort(-exact(problem, positions)[1])[:count]])
    position = np.resize(visited, (chains, visited.shape[1]))
    for own, tolerance in zip(jax.random.split(key), (np.inf, _SKETCH_TOLERANCE), strict=True):
        problem = _sketched(problem, visited, tolerance, rng)
        tuned, late = _adapt(problem, position, rng.choice(visited, count), own, steps // 2)
        position, visited = np.asarray(tuned.position), np.asarray(late)
    return problem, tuned


@functools.partial(jax.jit, static_argnames="count")
def draw(problem: Problem, chains: Chains, key: Any, count: int) -> tuple[Chains, Draws]:
    density = functools.partial(_log_density, problem, chains.approximation)

    def run(chain: Any) -> tuple[Any, Any]:
        key, position, step_size, inverse_mass = chain

        def step(state: Any, key: Any) -> Any:
            # A step size that suits the bulk sticks in a stiffer tail, so each draw has its own.
            size_key, key = jax.random.split(key)
            size = step_size * jnp.exp(jax.random.uniform(size_key, minval=-1, maxval=0.2))
            state, info = blackjax.nuts(density, size, inverse_mass, max_num_doublings=_MOST_DOUBLINGS).step(key, state)
            return state, (state.position, state.logdensity, info.is_divergent)

        return jax.lax.scan(step, blackjax.nuts.init(position, density), jax.random.split(key, count))[1]

    # One chain after another: side by side, each would wait for the longest trajectory.
    positions, densities, diverging = jax.lax.map(run, (jax.random.split(key, len(chains.position)), *chains[:3]))
    distance, lp = (column.reshape(diverging.shape) for column in exact(problem, positions.reshape(diverging.size, -1)))
    draws = Draws(problem.point(positions), lp + log_prior(positions) - densities, distance, lp, diverging)
    return chains._replace(position=positions[:, -1]), draws


def regroup(chains: Chains, draws: Draws) -> Chains:
    """A chain can be caught in a mode that only the sketch has. Its draws weigh nothing, so it joins a sound chain."""
    level = np.median(np.array_split(draws.log_weight, 4, axis=1)[-1], axis=1)
    sound = np.abs(level).argmin()
    source = np.where(level < level[sound] + _NEGLIGIBLE_LOG_WEIGHT, sound, np.arange(len(level)))
    position, step_size, inverse_mass = (column[source] for column in chains[:3])
    return Chains(position, step_size, inverse_mass, chains.approximation)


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
