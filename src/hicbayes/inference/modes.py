"""The search for a posterior's modes, by climbing from draws of the prior. Chains alone would not leave the first."""

from typing import Any, NamedTuple

import numpy as np

from hicbayes.inference.approximation import (
    ROUGH,
    Approximation,
    StandIn,
    Typical,
    approximate,
    inverse_fisher,
    log_density,
    slope_and_fisher,
    stand_in_near,
)
from hicbayes.inference.problem import Problem, exact, log_prior

VALLEY = 3.0  # in ln density. Two peaks with a shallower valley between them are one mode, since chains cross it
_PATH = np.linspace(0, 1, 17)[:, None]
_MOST_STEPS, _LEAST_GAIN = 200, 1e-3  # of a climb; the gain of a step is in ln density
_DAMPINGS = np.array([0.2, 1, 5, 25])  # that each step tries, as multiples of the last step's


class Mode(NamedTuple):
    peak: np.ndarray  # a position
    covariance: np.ndarray
    log_mass: float  # by Laplace's method, up to a constant
    starts: int  # of the search that ended here
    approximation: Approximation  # the density that was climbed

    def is_visited(self, chains: np.ndarray) -> bool:
        """Whether every chain [chain, draw, variable] has been on its slopes, as happens along a curved ridge."""
        offsets = (chains - self.peak) @ np.linalg.cholesky(np.linalg.inv(self.covariance))
        nearest = chains[np.arange(len(chains)), (offsets**2).sum(axis=-1).argmin(axis=1)]
        return all(_are_joined(self.approximation, end, self.peak) for end in _climb(self.approximation, nearest)[0])


class _ExactMean(NamedTuple):
    """A sketch's mean could add a mode or hide one, so the search takes only the size of the covariance from it."""

    model: Any
    sizes: StandIn
    axes: np.ndarray

    @property
    def real(self) -> Any:
        return np.float64

    def along(self, axes: np.ndarray) -> "_ExactMean":
        return self._replace(axes=axes)

    def mean_and_size(self, x: np.ndarray, xp: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.model.mean(x) @ self.axes, self.sizes.mean_and_size(x, xp)[1]


def _climb(approximation: Approximation, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The peak above each start, and its ln density, by the method of Levenberg and Marquardt.

    SciPy would take the starts one by one, and a prediction for one point costs nearly as much as for twenty.
    """
    places, heights = starts.astype(float), log_density(approximation, starts, np)
    damping, climbing = np.ones(len(places)), np.arange(len(places))
    for _ in range(_MOST_STEPS):
        slope, fisher = slope_and_fisher(approximation, places[climbing])
        dampings = damping[climbing, None] * _DAMPINGS
        curvature = fisher[:, None] + dampings[..., None, None] * np.eye(places.shape[1])
        trials = places[climbing, None] + np.linalg.solve(curvature, slope[:, None, :, None])[..., 0]
        reached = log_density(approximation, np.concatenate(trials), np).reshape(dampings.shape)
        best = np.arange(len(climbing)), np.nan_to_num(reached, nan=-np.inf).argmax(axis=1)
        gain = reached[best] - heights[climbing]
        rises = gain > 0
        places[climbing[rises]], heights[climbing[rises]] = trials[best][rises], reached[best][rises]
        damping[climbing] = np.where(rises, dampings[best], _DAMPINGS[-1] * dampings[:, -1])
        # A step that has failed is tried shorter, as long as the slope promises enough for it.
        promise = ((trials[:, -1] - places[climbing]) * slope).sum(axis=1)
        if not len(climbing := climbing[np.where(rises, gain, promise) > _LEAST_GAIN]):
            break
    return places, heights


def _are_joined(approximation: Approximation, one: np.ndarray, other: np.ndarray) -> bool:
    heights = log_density(approximation, one + _PATH * (other - one), np)
    return heights.min() > min(heights[0], heights[-1]) - VALLEY


def _starts(
    problem: Problem, density: Approximation, count: int, candidates: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    from_prior = rng.logistic(size=(count, len(problem.embedding)))
    if candidates is None:
        return from_prior
    positions = problem.position(candidates).clip(-7, 7)
    likelihood = log_density(density, positions, np) - log_prior(positions)
    return np.vstack([from_prior, positions[np.argsort(-likelihood)[: count // 4]]])


def find_modes(problem: Problem, starts: int, candidates: np.ndarray | None, rng: np.random.Generator) -> list[Mode]:
    """Heaviest first. It starts from the prior, and a quarter as often from the likeliest `candidates`."""
    prior = rng.logistic(size=(ROUGH.points, len(problem.embedding)))
    sizes, typical = stand_in_near(problem, prior, ROUGH, rng)
    stand_in = _ExactMean(problem.model, sizes, np.eye(len(problem.target.z)))
    everywhere = approximate(problem, stand_in, typical)
    ends, heights = _climb(everywhere, _starts(problem, everywhere, starts, candidates, rng))

    def joined(position: np.ndarray, peaks: list[np.ndarray], approximation: Approximation) -> int | None:
        return next((i for i, peak in enumerate(peaks) if _are_joined(approximation, position, peak)), None)

    # The ends of one mode are counted together first, so that each is climbed again with its own covariance only once.
    tops: list[np.ndarray] = []
    counts: list[int] = []
    for end in ends[np.argsort(-heights)]:
        if (index := joined(end, tops, everywhere)) is None:
            tops.append(end)
            counts.append(1)
        else:
            counts[index] += 1

    modes: list[Mode] = []
    for top, count in zip(tops, counts, strict=True):
        local = approximate(problem, stand_in, Typical.among(problem, top[None]))
        peak = _climb(local, top[None])[0][0]
        if (index := joined(peak, [mode.peak for mode in modes], local)) is None:
            covariance = inverse_fisher(local, peak[None])
            height = exact(problem.model, problem.target, problem.point(peak[None]))[1, 0] + log_prior(peak)
            modes.append(Mode(peak, covariance, height + np.linalg.slogdet(covariance)[1] / 2, count, local))
        else:
            modes[index] = modes[index]._replace(starts=modes[index].starts + count)
    return sorted(modes, key=lambda mode: -mode.log_mass)
