"""Whether initial states can be interpolated between a few nodes, instead of being found anew at each point."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from hicbayes.physics.chain import Chain
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import OF_SYSTEM, narrowed
from hicbayes.physics.parameters import ParameterSpace, Point
from hicbayes.physics.priors import prior_box
from hicbayes.support.errors import HicbayesError


class Axis(NamedTuple):
    """Chebyshev nodes in the logarithm of a parameter, as many as its range needs."""

    name: str
    low: float
    high: float
    nodes_per_e_fold: float

    @property
    def count(self) -> int:
        return 3 + int(self.nodes_per_e_fold * np.log(self.high / self.low))

    @property
    def nodes(self) -> np.ndarray:
        """In Leja's order, from the middle: any first few of them are spread over the range."""
        places = chebpts1(self.count)
        order = [self.count // 2]
        while len(order) < self.count:
            order.append(int(np.abs(places[:, None] - places[order]).prod(axis=1).round(9).argmax()))
        return np.sqrt(self.low * self.high) * (self.high / self.low) ** (places[order] / 2)

    def polynomials(self, value: float) -> np.ndarray:
        """Chebyshev's, by their degree."""
        if not self.low - 1e-9 <= value <= self.high + 1e-9:
            raise HicbayesError(
                f"{self.name} = {value:g} is outside the range {self.low:g} to {self.high:g} that has been learnt"
            )
        return chebvander(2 * np.log(value / self.low) / np.log(self.high / self.low) - 1, self.count - 1)[0]


class SparseGrid:
    """Smolyak's: it leaves out the terms of a high degree in several parameters at once, and as many nodes."""

    def __init__(self, axes: Sequence[Axis], centre: Point):
        self._axes, counts = axes, np.array([axis.count for axis in axes])
        self._degrees = [own for own in itertools.product(*map(range, counts)) if sum(own / counts) < 1 - 1e-9]
        self.points = [
            Point(centre | {axis.name: float(axis.nodes[degree]) for axis, degree in zip(axes, own, strict=True)})
            for own in self._degrees
        ]
        self._inverse = np.linalg.inv([self._terms(point) for point in self.points])

    def _terms(self, point: Point) -> np.ndarray:
        factors = [axis.polynomials(point[axis.name]) for axis in self._axes]
        return np.array([np.prod([one[n] for one, n in zip(factors, own, strict=True)]) for own in self._degrees])

    def weights(self, point: Point) -> np.ndarray:
        """Of each node."""
        return self._terms(point) @ self._inverse


def interpolated_parameters(chain: Chain, space: ParameterSpace, system: System) -> list[Axis] | None:
    """One axis for each parameter that changes this system's initial states. None unless all of them allow it."""
    low, high = (narrowed(space.at(corner), system) for corner in prior_box(space.ranges))
    declared = {one.name: one.nodes_per_e_fold for one in chain.initial_state.parameters(system.energy)}
    varying = [name for name in low if low[name] != high[name] and (name in (*declared, *OF_SYSTEM) or "." in name)]
    if all(declared.get(name) for name in varying):
        return [Axis(name, low[name], high[name], declared[name]) for name in reversed(varying)]
    return None
