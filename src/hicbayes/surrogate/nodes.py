"""Whether initial states can be interpolated between a few nodes, instead of being found anew at each point."""

from typing import NamedTuple

import numpy as np

from hicbayes.physics.chain import Chain
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import OF_SYSTEM, narrowed
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import prior_box
from hicbayes.support.errors import HicbayesError


class Axis(NamedTuple):
    """Chebyshev nodes in the logarithm of a parameter, as many as its range needs."""

    name: str
    low: float
    high: float
    nodes_per_e_fold: float

    @property
    def nodes(self) -> np.ndarray:
        count = 3 + int(self.nodes_per_e_fold * np.log(self.high / self.low))
        angles = np.pi * (np.arange(count) + 0.5) / count
        return np.sqrt(self.low * self.high) * (self.high / self.low) ** (np.cos(angles) / 2)

    def weights(self, value: float) -> np.ndarray:
        """Lagrange's, of each node."""
        if not self.low - 1e-9 <= value <= self.high + 1e-9:
            raise HicbayesError(
                f"{self.name} = {value:g} is outside the range {self.low:g} to {self.high:g} that has been learnt"
            )
        nodes = np.log(self.nodes)
        others = ~np.eye(len(nodes), dtype=bool)
        return np.prod((np.log(value) - nodes) / np.where(others, nodes[:, None] - nodes, 1), axis=1, where=others)


def interpolated_parameters(chain: Chain, space: ParameterSpace, system: System) -> list[Axis] | None:
    """One axis for each parameter that changes this system's initial states. None unless all of them allow it."""
    low, high = (narrowed(space.at(corner), system) for corner in prior_box(space.ranges))
    declared = {one.name: one.nodes_per_e_fold for one in chain.initial_state.parameters(system.energy)}
    varying = [name for name in low if low[name] != high[name] and (name in (*declared, *OF_SYSTEM) or "." in name)]
    if all(declared.get(name) for name in varying):
        return [Axis(name, low[name], high[name], declared[name]) for name in reversed(varying)]
    return None
