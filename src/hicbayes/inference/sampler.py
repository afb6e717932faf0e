"""Hamiltonian Monte Carlo in one mode. It moves on the approximate density, and is resampled to the exact one.

To compile takes longer than to sample, so there is one program, which is tuned from outside. Its chains share the
random length of each trajectory, and so run side by side. Under NUTS each would wait for the longest.
"""

import functools
from typing import Any, NamedTuple

import blackjax
import jax
import numpy as np
import scipy.linalg
from arviz_stats.base import array_stats
from scipy.special import softmax

from hicbayes.inference.approximation import (
    CLOSE,
    ROUGH,
    Approximation,
    approximate,
    inverse_fisher,
    log_density,
    on_device,
    precision_of,
    stand_in_near,
)
from hicbayes.inference.modes import Mode
from hicbayes.inference.problem import Problem, exact, log_prior, log_share

_TRAJECTORIES_A_CALL = 10
_FIRST_STEP_SIZE, _ACCEPTANCE = 0.4, 0.85
_DURATION = 2.2  # of a trajectory, in standard deviations of the widest direction
_MOST_LEAPFROG_STEPS = 64  # on average
_NEGLIGIBLE_LOG_WEIGHT = -5


class Chains(NamedTuple):
    """Where the chains stand, and how they are tuned."""

    position: np.ndarray  # [chain, free variable]
    step_size: np.ndarray  # [chain]
    inverse_mass: np.ndarray
    duration: float  # of a trajectory, on average
    approximation: Approximation  # on the device


class Moves(NamedTuple):
    """Where each trajectory [trajectory, chain] has left its chain."""

    position: Any
    log_density: Any  # the approximate one
    kinetic: Any  # energy
    acceptance: Any
    diverging: Any


class Draws(NamedTuple):
    """[chain, draw]."""

    point: Any  # on the unit cube
    log_weight: Any  # exact over approximate density
    distance: Any  # d_M^2
    ln_likelihood: Any
    lp: Any  # the exact log density of the position
    energy: Any  # the Hamiltonian of that density
    diverging: Any


@jax.jit
def _trajectories(
    approximation: Approximation, inverse_mass: Any, states: Any, keys: Any, step_sizes: Any, steps: Any
) -> tuple[Any, Moves]:
    """One trajectory of every chain for each row of the last three."""
    density, kernel = functools.partial(log_density, approximation), blackjax.hmc.build_kernel()

    def move(state: Any, key: Any, step_size: Any, steps: Any) -> tuple[Any, Moves]:
        new, info = kernel(key, state, density, step_size, inverse_mass, steps)
        start = info.momentum @ inverse_mass @ info.momentum / 2
        kinetic = jax.numpy.where(info.is_accepted, info.energy + new.logdensity, start)
        return new, Moves(new.position, new.logdensity, kinetic, info.acceptance_rate, info.is_divergent)

    side_by_side = jax.vmap(move, (0, 0, 0, None))
    return jax.lax.scan(lambda states, row: side_by_side(states, *row), states, (keys, step_sizes, steps))


def _run(chains: Chains, count: int, rng: np.random.Generator, adapts: bool = False) -> tuple[Chains, Moves]:
    """This many trajectories of each chain."""
    real = chains.approximation.stand_in.real
    position, inverse_mass = chains.position.astype(real), chains.inverse_mass.astype(real)
    shape, step_size, parts = (_TRAJECTORIES_A_CALL, len(position)), chains.step_size, []

    def call(states: Any, step_sizes: np.ndarray, steps: np.ndarray) -> tuple[Any, Moves]:
        keys, sizes = rng.integers(2**32, size=(*shape, 2), dtype=np.uint32), step_sizes.astype(real)
        with precision_of(chains.approximation):
            return jax.device_get(_trajectories(chains.approximation, inverse_mass, states, keys, sizes, steps))

    # Steps of no size from a density of 0 find the true density and its gradient, without a second program.
    unknown = blackjax.mcmc.hmc.HMCState(position, np.full(len(position), -1e30, real), 0 * position)
    states, _ = call(unknown, np.zeros(shape), np.ones(shape[0], int))
    for number in range(-(-count // _TRAJECTORIES_A_CALL)):
        steps = min(chains.duration / np.median(step_size), _MOST_LEAPFROG_STEPS) * rng.uniform(0.5, 1.5, shape[0])
        # A step size that suits the bulk sticks in a stiffer tail, so each trajectory has its own.
        states, moves = call(states, step_size * np.exp(rng.uniform(-0.7, 0.5, shape)), np.ceil(steps).astype(int))
        if adapts:  # by the rule of Robbins and Monro
            step_size = step_size * np.exp(2 * (moves.acceptance.mean(axis=0) - _ACCEPTANCE) / np.sqrt(1 + number))
        parts.append(moves)
    moves = Moves(*(np.concatenate(column)[:count] for column in zip(*parts, strict=True)))
    return chains._replace(position=moves.position[-1], step_size=step_size), moves


def _duration(visited: np.ndarray, inverse_mass: np.ndarray) -> float:
    """The time in which the widest direction of these positions forgets its start."""
    widest = scipy.linalg.eigvalsh(np.atleast_2d(np.cov(visited.T)), inverse_mass)[-1]
    return _DURATION * np.sqrt(max(widest, 1))


def warm_up(problem: Problem, mode: Mode, count: int, steps: int, rng: np.random.Generator) -> Chains:
    """The first half finds the mode's true shape, so that the second can use its covariance and a close sketch."""
    visited = rng.multivariate_normal(mode.peak, mode.covariance, ROUGH.points, method="cholesky")
    position, step_size = (mode.peak + visited[:count]) / 2, np.full(count, _FIRST_STEP_SIZE)
    for accuracy in ROUGH, CLOSE:
        stand_in, typical = stand_in_near(problem, visited, accuracy, rng)
        approximation = approximate(problem, stand_in, typical)
        # On a curved ridge this allows longer steps than the draws' covariance.
        inverse_mass = inverse_fisher(approximation, typical.positions)
        chains = Chains(position, step_size, inverse_mass, _duration(visited, inverse_mass), on_device(approximation))
        chains, moves = _run(chains, steps // 2, rng, adapts=True)
        position, step_size = chains[:2]
        visited = np.concatenate(moves.position[steps // 8 :], dtype=float)
    return chains._replace(step_size=np.full(count, np.median(step_size)), duration=_duration(visited, inverse_mass))


def draw(problem: Problem, chains: Chains, count: int, rng: np.random.Generator) -> tuple[Chains, Draws]:
    chains, moves = _run(chains, count, rng)
    moves = Moves(*(column.swapaxes(0, 1) for column in moves))
    positions = moves.position.astype(float)
    points = problem.point(positions)
    distance, likelihood = exact(problem.model, problem.target, np.concatenate(points)).reshape(2, -1, count)
    lp = likelihood + log_prior(positions)
    log_weight = lp + log_share(problem.region, positions) - moves.log_density
    return chains, Draws(points, log_weight, distance, likelihood, lp, moves.kinetic - lp, moves.diverging)


def regroup(chains: Chains, draws: Draws) -> tuple[Chains, int]:
    """A chain can be caught in a mode that only the sketch has. Its draws weigh nothing, so it joins a sound chain.

    Also returns how many did.
    """
    level = np.median(np.array_split(draws.log_weight, 4, axis=1)[-1], axis=1)
    sound = np.abs(level).argmin()
    caught = level < level[sound] + _NEGLIGIBLE_LOG_WEIGHT
    return chains._replace(position=chains.position[np.where(caught, sound, np.arange(len(level)))]), int(caught.sum())


def resample(draws: Draws, rng: np.random.Generator) -> tuple[Draws, float]:
    """Draws of equal weight, and the effective fraction of the weights.

    Systematic resampling keeps each chain in order, so repeats show in its effective sample size.
    """
    chains, count = draws.log_weight.shape
    levels = np.cumsum(softmax(draws.log_weight, axis=1), axis=1)
    chosen = [np.searchsorted(own[:-1], (rng.random() + np.arange(count)) / count) for own in levels]
    weights = softmax(draws.log_weight)
    resampled = Draws(*(column[np.arange(chains)[:, None], chosen] for column in draws))
    return resampled, float(weights.mean() ** 2 / (weights**2).mean())


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of the weights' upper tail (Vehtari et al., arXiv:1507.02646). Equal weights have none: -inf."""
    if log_weights.max() - np.median(log_weights) < 0.01:  # what single precision can leave of equal weights
        return -np.inf
    weights = np.exp(log_weights - log_weights.max())
    return float(array_stats.pareto_khat(weights, r_eff=1, tail="right"))
