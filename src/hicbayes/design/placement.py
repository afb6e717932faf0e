"""Where in a posterior the emulator learns."""

import numpy as np

from hicbayes.emulator.prediction import Coordinates
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import to_unit_cube


def covering(draws: np.ndarray, space: ParameterSpace, count: int) -> list[int]:
    """The first draws for half of the count, and then, one by one, the draw that is furthest from all before it.

    Distance is in the kernel's coordinates, so mostly in the viscosities. A narrower error model can move the posterior
    into those tails, and an emulator that is uncertain there would draw it further.
    """
    x = to_unit_cube(draws, space.ranges)
    seen = Coordinates.around(x, space).of(x)
    chosen, nearest = [], np.full(len(x), np.inf)
    for number in range(count):
        chosen.append(number if number < count / 2 else int(nearest.argmax()))
        nearest = np.minimum(nearest, ((seen - seen[chosen[-1]]) ** 2).sum(axis=1))
    return chosen
