"""Priors over ranges, and the unit cube on which each is uniform."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

_REACH, _STEP = 16, 1 / 64  # of the logit of the levels
LEVELS = 1 / (1 + np.exp(-np.arange(-_REACH, _REACH + _STEP / 2, _STEP)))

type Priors = Mapping[str, tuple[float, float]]  # each is uniform, unless it is Shaped


class Shaped(tuple[float, float]):
    """A range, with the quantiles at LEVELS of a prior within it."""

    quantiles: np.ndarray
    words: str

    def __new__(cls, low: float, high: float, quantiles: np.ndarray, words: str) -> Self:
        self = super().__new__(cls, (low, high))
        self.quantiles, self.words = quantiles, words
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return *self, self.quantiles, self.words


def prior_box(priors: Priors) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends. They are equal for a fixed parameter."""
    low, high = np.array(list(priors.values())).T
    return low, high


def look_up(quantiles: Any, unit: Any, xp: Any = np) -> Any:
    """[..., variable], from quantiles [variable, level] and points of the unit cube. JAX can differentiate it."""
    unit = unit.clip(LEVELS[0], LEVELS[-1])
    place = (xp.log(unit / (1 - unit)) + _REACH) / _STEP
    level, variable = place.astype(int).clip(0, len(LEVELS) - 2), np.arange(len(quantiles))
    below, above = quantiles[variable, level], quantiles[variable, level + 1]
    return below + (place - level) * (above - below)


def from_unit_cube(unit: np.ndarray, priors: Priors) -> np.ndarray:
    """[..., variable]. Uniform points become draws of the priors."""
    low, high = prior_box(priors)
    values = low + unit * (high - low)
    for i, prior in enumerate(priors.values()):
        if isinstance(prior, Shaped):
            values[..., i] = look_up(prior.quantiles[None], unit[..., i, None])[..., 0]
    return values


def to_unit_cube(points: np.ndarray, priors: Priors) -> np.ndarray:
    """A fixed parameter is at 0."""
    low, high = prior_box(priors)
    unit = (points - low) / np.where(high > low, high - low, np.inf)
    for i, prior in enumerate(priors.values()):
        if isinstance(prior, Shaped):
            unit[..., i] = 1 / (
                1 + np.exp(_REACH - _STEP * np.interp(points[..., i], prior.quantiles, range(len(LEVELS))))
            )
    return unit


def density(values: np.ndarray, prior: tuple[float, float]) -> np.ndarray:
    """0 outside its range. A fixed parameter has 1 at its value."""
    low, high = prior
    if isinstance(prior, Shaped):
        nodes, first = np.unique(prior.quantiles, return_index=True)
        inside = np.interp(values, (nodes[1:] + nodes[:-1]) / 2, np.diff(LEVELS[first]) / np.diff(nodes))
    else:
        inside = np.full(np.shape(values), 1 / (high - low or 1))
    return np.where((low - 1e-12 <= values) & (values <= high + 1e-12), inside, 0)
