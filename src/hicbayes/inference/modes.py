"""The search for a posterior's modes, by climbing from draws of the prior. Chains alone would not leave the first."""

from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.optimize

from hicbayes.inference.problem import (
    SKETCH_POINTS,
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

VALLEY = 3.0  # in ln density. Two peaks with a shallower valley between them are one mode, since chains cross it
_PATH = np.linspace(0, 1, 17)[:, None]


class Mode(NamedTuple):
    peak: np.ndarray  # a position
    covariance: np.ndarray
    log_mass: float  # by Laplace's method, up to a constant
    starts: int  # of the search that ended here
    problem: Problem  # this and the next give the density that was climbed
    approximation: Approximation

    def is_visited(self, chains: np.ndarray) -> bool:
        """Whether every chain [chain, draw, variable] has been on its slopes, as happens along a curved ridge."""
        offsets = (chains - self.peak) @ np.linalg.cholesky(np.linalg.inv(self.covariance))
        nearest = chains[np.arange(len(chains)), (offsets**2).sum(axis=-1).argmin(axis=1)]
        ends = (_climb(self.problem, self.approximation, start).x for start in nearest)
        return all(_are_joined(self.problem, self.approximation, end, self.peak) for end in ends)


class _ExactMean(NamedTuple):
    """A sketch's mean could add a mode or hide one, so the search takes only the size of the covariance from it."""

    model: Any
    sketch: Any

    def mean(self, x: Any, xp: Any) -> Any:
        return self.model.mean(x, xp)

    def size(self, x: Any, xp: Any) -> Any:
        return self.sketch.size(x, xp)


_depth_and_slope = jax.jit(jax.value_and_grad(lambda *arguments: -log_density(*arguments), argnums=2))
_inverse_fisher = jax.jit(inverse_fisher)


def _climb(problem: Problem, approximation: Approximation, start: np.ndarray) -> Any:
    def depth(position: np.ndarray) -> Any:
        return jax.device_get(_depth_and_slope(problem, approximation, position))

    return scipy.optimize.minimize(depth, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "maxcor": 30})


def _are_joined(problem: Problem, approximation: Approximation, one: np.ndarray, other: np.ndarray) -> bool:
    depths = [float(_depth_and_slope(problem, approximation, place)[0]) for place in one + _PATH * (other - one)]
    return max(depths) < max(depths[0], depths[-1]) + VALLEY


def _starts(problem: Problem, count: int, candidates: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    from_prior = rng.logistic(size=(count, len(problem.embedding)))
    if candidates is None:
        return from_prior
    positions = problem.position(candidates).clip(-7, 7)
    return np.vstack([from_prior, positions[np.argsort(-exact(problem, positions)[1])[: count // 4]]])


def find_modes(problem: Problem, starts: int, candidates: np.ndarray | None, rng: np.random.Generator) -> list[Mode]:
    """Heaviest first. It starts from the prior, and a quarter as often from the likeliest `candidates`."""
    prior = rng.logistic(size=(SKETCH_POINTS, len(problem.embedding)))
    if (sketch := sketched(problem, prior, rng, np.inf).sketch) is not None:
        problem = problem._replace(sketch=_ExactMean(problem.model, sketch))
    everywhere = approximate(problem, prior[:TYPICAL_POINTS])
    ends = [_climb(problem, everywhere, start) for start in _starts(problem, starts, candidates, rng)]

    def joined(position: np.ndarray, peaks: list[np.ndarray], approximation: Approximation) -> int | None:
        return next((i for i, peak in enumerate(peaks) if _are_joined(problem, approximation, position, peak)), None)

    # The ends of one mode are counted together first, so that each is climbed again with its own covariance only once.
    tops: list[np.ndarray] = []
    counts: list[int] = []
    for end in sorted(ends, key=lambda end: end.fun):
        if (index := joined(end.x, tops, everywhere)) is None:
            tops.append(end.x)
            counts.append(1)
        else:
            counts[index] += 1

    modes: list[Mode] = []
    for top, count in zip(tops, counts, strict=True):
        local = approximate(problem, np.tile(top, (TYPICAL_POINTS, 1)))
        peak = _climb(problem, local, top).x
        if (index := joined(peak, [mode.peak for mode in modes], local)) is None:
            covariance = np.asarray(_inverse_fisher(problem, local, peak[None]))
            height = exact(problem, peak[None])[1][0] + float(log_prior(peak))
            modes.append(Mode(peak, covariance, height + np.linalg.slogdet(covariance)[1] / 2, count, problem, local))
        else:
            modes[index] = modes[index]._replace(starts=modes[index].starts + count)
    return sorted(modes, key=lambda mode: -mode.log_mass)
