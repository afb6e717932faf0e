"""NUTS in one mode. It moves on the approximate density, and its draws are resampled with the weights of the exact."""

import functools
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats
from blackjax.adaptation.base import get_filter_adapt_info_fn

from hicbayes.inference.modes import Mode
from hicbayes.inference.problem import (
    SKETCH_POINTS,
    SKETCH_TOLERANCE,
    TYPICAL_POINTS,
    Approximation,
    Problem,
    approximate,
    exact,
    inverse_fisher,
    log_density,
    log_prior,
    sketched,
)

_MOST_DOUBLINGS = 6
_NEGLIGIBLE_LOG_WEIGHT = -5


class Chains(NamedTuple):
    """Where the chains stand, and how they are tuned."""

    position: Any  # [chain, free variable]
    step_size: Any
    inverse_mass: Any
    approximation: Approximation


class Draws(NamedTuple):
    """[chain, draw]."""

    point: Any  # on the unit cube
    log_weight: Any  # exact over approximate density
    distance: Any  # d_M^2
    ln_likelihood: Any
    lp: Any  # the exact log density of the position
    energy: Any  # the Hamiltonian of that density
    diverging: Any


@functools.partial(jax.jit, static_argnames="steps")
def _adapt(problem: Problem, start: Any, typical: Any, key: Any, steps: int) -> tuple[Chains, Any]:
    """Tune on the covariance of the `typical` positions. Also returns the positions of its later half."""
    approximation = approximate(problem, typical)
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        functools.partial(log_density, problem, approximation),
        is_mass_matrix_diagonal=False,
        # On a curved ridge this allows longer steps than the draws' covariance.
        initial_inverse_mass_matrix=inverse_fisher(problem, approximation, typical),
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


def warm_up(problem: Problem, mode: Mode, chains: int, steps: int, key: Any) -> tuple[Problem, Chains]:
    """The first half finds the mode's true shape, so that the second can use its covariance and a close sketch."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    visited = rng.multivariate_normal(mode.peak, mode.covariance, SKETCH_POINTS, method="cholesky")
    position = (mode.peak + visited[:chains]) / 2
    for own, tolerance in zip(jax.random.split(key), (np.inf, SKETCH_TOLERANCE), strict=True):
        problem = sketched(problem, visited, rng, tolerance)
        tuned, late = _adapt(problem, position, rng.choice(visited, TYPICAL_POINTS), own, steps // 2)
        position, visited = np.asarray(tuned.position), np.asarray(late)
    return problem, tuned


@functools.partial(jax.jit, static_argnames="count")
def _trajectories(problem: Problem, chains: Chains, key: Any, count: int) -> Any:
    density = functools.partial(log_density, problem, chains.approximation)

    def run(chain: Any) -> tuple[Any, Any]:
        key, position, step_size, inverse_mass = chain

        def step(state: Any, key: Any) -> Any:
            # A step size that suits the bulk sticks in a stiffer tail, so each draw has its own.
            size_key, key = jax.random.split(key)
            size = step_size * jnp.exp(jax.random.uniform(size_key, minval=-1, maxval=0.2))
            state, info = blackjax.nuts(density, size, inverse_mass, max_num_doublings=_MOST_DOUBLINGS).step(key, state)
            return state, (state.position, state.logdensity, info.energy + state.logdensity, info.is_divergent)

        return jax.lax.scan(step, blackjax.nuts.init(position, density), jax.random.split(key, count))[1]

    # One chain after another: side by side, each would wait for the longest trajectory.
    positions, *rest = jax.lax.map(run, (jax.random.split(key, len(chains.position)), *chains[:3]))
    return positions, problem.point(positions), log_prior(positions), problem.log_share(positions), *rest


def draw(problem: Problem, chains: Chains, key: Any, count: int) -> tuple[Chains, Draws]:
    positions, points, prior, share, approximate_lp, kinetic, diverging = jax.device_get(
        _trajectories(problem, chains, key, count)
    )
    distance, likelihood = (column.reshape(prior.shape) for column in exact(problem, positions.reshape(prior.size, -1)))
    lp = likelihood + prior
    draws = Draws(points, lp + share - approximate_lp, distance, likelihood, lp, kinetic - lp, diverging)
    return chains._replace(position=positions[:, -1]), draws


def regroup(chains: Chains, draws: Draws) -> tuple[Chains, int]:
    """A chain can be caught in a mode that only the sketch has. Its draws weigh nothing, so it joins a sound chain.

    Also returns how many did.
    """
    level = np.median(np.array_split(draws.log_weight, 4, axis=1)[-1], axis=1)
    sound = np.abs(level).argmin()
    caught = level < level[sound] + _NEGLIGIBLE_LOG_WEIGHT
    source = np.where(caught, sound, np.arange(len(level)))
    position, step_size, inverse_mass = (np.asarray(column)[source] for column in chains[:3])
    return Chains(position, step_size, inverse_mass, chains.approximation), int(caught.sum())


_systematic = jax.jit(jax.vmap(blackjax.smc.resampling.systematic, (0, 0, None)), static_argnums=2)


def resample(draws: Draws, rng: np.random.Generator) -> tuple[Draws, float]:
    """Draws of equal weight, and the effective fraction of the weights.

    Systematic resampling keeps each chain in order, so repeats show in its effective sample size.
    """
    weights = np.exp(draws.log_weight - draws.log_weight.max())
    chains, count = weights.shape
    keys = jax.random.split(jax.random.key(rng.integers(2**31)), chains)
    chosen = np.asarray(_systematic(keys, weights / weights.sum(axis=1, keepdims=True), count))
    resampled = Draws(*(column[np.arange(chains)[:, None], chosen] for column in draws))
    return resampled, float(weights.mean() ** 2 / (weights**2).mean())


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of the weights' upper tail (Vehtari et al., arXiv:1507.02646). Equal weights have none: -inf."""
    if log_weights.max() - np.median(log_weights) < 1e-6:
        return -np.inf
    weights = np.exp(log_weights - log_weights.max())
    return float(array_stats.pareto_khat(weights, r_eff=1, tail="right"))
