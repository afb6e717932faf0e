"""Minimum-bias samples in which few events cover every centrality evenly."""

from collections.abc import Sequence

import numpy as np

from hicbayes.physics.ekrt import cell_centres, energy_density, overlap_density
from hicbayes.physics.nuclei import Collisions, sample_collisions
from hicbayes.physics.systems import System

ATTEMPTS_PER_EVENT = 4  # about half of them trigger
LEAST_ATTEMPTS = 64
_AXIS = cell_centres(32, 0.7)


def _rough_entropy(system: System, nucleons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number that nearly orders the multiplicity at any parameter point, and the centre (x, y) of the matter."""
    entropy = energy_density(overlap_density(nucleons, 0.5, _AXIS), 0.5, system.saturation) ** 0.75
    total = entropy.sum(axis=(1, 2))
    return total, np.stack([entropy.sum(axis=1) @ _AXIS, entropy.sum(axis=2) @ _AXIS], axis=-1) / total[:, None]


def stratified_collisions(system: System, count: int, seed: Sequence[int]) -> Collisions:
    """One random collision from each of `count` equal slices of centrality, most central first, centred on the origin.

    Every event has the same weight, so plain averages are minimum-bias averages.
    """
    rng = np.random.default_rng(seed)
    pool = sample_collisions(system, max(ATTEMPTS_PER_EVENT * count, LEAST_ATTEMPTS), rng)
    size = len(pool.impact_parameter)
    parts = [_rough_entropy(system, part) for part in np.array_split(pool.nucleons, -(-size // 16))]
    entropy, centre = map(np.concatenate, zip(*parts, strict=True))
    # Evenly spaced ranks from a random start give each collision the same chance, and repeat none.
    chosen = np.argsort(-entropy, kind="stable")[((np.arange(count) + rng.random()) * size / count).astype(int)]
    return Collisions(pool.impact_parameter[chosen], pool.nucleons[chosen] - centre[chosen, None, None].astype("f4"))
