"""Minimum-bias samples in which few events cover every centrality evenly.

Every event has the same weight, so plain averages are minimum-bias averages. Each is centred on the origin.
"""

from collections.abc import Sequence

import numpy as np

from hicbayes.physics.initial.base import InitialState
from hicbayes.physics.nuclei.collisions import Collisions, attempt, join, sample_pairs
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Point
from hicbayes.support.errors import HicbayesError

ATTEMPTS_PER_EVENT = 4  # about half of them collide
LEAST_ATTEMPTS = 64
_LEAST_ROUND, _MOST_ROUNDS = 16, 1000
_EVENTS_PER_PAIR = 8  # of nuclei, which each time are turned anew and lie in another class of centrality


def by_entropy(part: InitialState, system: System, p: Point, count: int, seed: Sequence[int]) -> Collisions | None:
    """One random collision from each of `count` equal slices of the rough entropy. None if too few collide."""
    rng, attempts = np.random.default_rng(seed), max(ATTEMPTS_PER_EVENT * count, LEAST_ATTEMPTS)
    pool = part.collide(attempt(system, attempts, part.largest_impact_parameter(system, p), rng), p)
    if len(pool) < count:
        return None
    parts = [part.rough_entropy(pool.take(slice(start, start + 16))) for start in range(0, len(pool), 16)]
    entropy, centre = map(np.concatenate, zip(*parts, strict=True))
    # Evenly spaced ranks from a random start give each collision the same chance, and repeat none.
    chosen = np.argsort(-entropy, kind="stable")[((np.arange(count) + rng.random()) * len(pool) / count).astype(int)]
    return pool.take(chosen).centred_on(centre[chosen])


def by_impact_parameter(part: InitialState, system: System, p: Point, count: int, seed: Sequence[int]) -> Collisions:
    """The first that collide, of shuffled rounds that each cover all impact parameters evenly.

    No attempt is wasted, and at a nearby point the same seed gives nearly the same collisions.
    """
    for_nuclei, rng = np.random.default_rng(seed).spawn(2)
    size, largest = max(count, _LEAST_ROUND), part.largest_impact_parameter(system, p)
    pool, rounds = sample_pairs(system, max(count // _EVENTS_PER_PAIR, _LEAST_ROUND), for_nuclei), list[Collisions]()
    while sum(map(len, rounds)) < count:
        if len(rounds) == _MOST_ROUNDS:
            raise HicbayesError(f"hardly any nuclei of {system.name} collide: check its sigma_nn")
        rounds.append(part.collide(attempt(system, size, largest, rng, pool).take(rng.permutation(size)), p))
    found = join(rounds)
    found = found.take(np.argsort(found.impact_parameter[:count]))
    taking_part = found.participants[..., None]
    middles = np.where(taking_part, found.nucleons, 0).sum(axis=2) / taking_part.sum(axis=2)
    return found.centred_on(middles.mean(axis=1))


def minimum_bias(part: InitialState, system: System, p: Point, count: int, seed: Sequence[int]) -> Collisions:
    """The most central first."""
    arguments = part, system, p, count, seed
    return (part.ranks_collisions and by_entropy(*arguments)) or by_impact_parameter(*arguments)
