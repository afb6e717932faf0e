"""Where the fluid decouples between a coupled cell and its neighbour, and its state there."""

from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array


class Lines(NamedTuple):
    """Four cells in a row through each face, which lies between the middle two. Arrays are [cell, face]."""

    temperature: Array  # this and the rooms are as in Reading
    knudsen_room: Array
    size_room: Array
    radius: Array  # fm
    upward: Array  # [face]: whether the lower of the two is the coupled one
    curved: Array  # [face]: whether the outer two count. Linear interpolation in x and y would add to every event's V_4

    def _curvature(self, values: Array) -> Array:
        return self.curved * (0.25 * ((values[0] + values[3]) - (values[1] + values[2])))

    def at(self, values: Array, place: Array) -> Array:
        """`place` runs from 0 at the lower cell to 1 at the upper."""
        return values[1] + place * (values[2] - values[1] + (place - 1) * self._curvature(values))

    def _holds_until(self, margin: Array, shift: tuple[Array, Array] = (0, 0)) -> Array:
        """How far from the coupled cell a margin stays positive. `shift` is added to it inside and outside."""
        inside, outside = (own + more for own, more in zip(self._inside_and_outside(margin), shift, strict=True))
        drop = (held := np.maximum(inside, 0)) + np.maximum(-outside, 0) + 1e-30
        linear, bend = held / drop, (self._curvature(margin) / drop).clip(-0.99, 0.99)  # so that it has one root
        return 2 * linear / (1 + bend + np.sqrt(np.maximum((1 + bend) ** 2 - 4 * bend * linear, 0)))

    def _inside_and_outside(self, values: Array) -> tuple[Array, Array]:
        return np.where(self.upward, values[1], values[2]), np.where(self.upward, values[2], values[1])

    def crossing(self, ceiling: Array, floor: Array) -> Array:
        """The place up to which the fluid is hot, or meets both Eqs. 12 and 13."""

        def log(room: Array) -> Array:  # tau_pi rises like a high power of 1/T, so its logarithm is what is linear
            return np.log(np.maximum(room, 1e-30))

        hot, warm = (self._holds_until(self.temperature - limit) for limit in (ceiling, floor))
        inside, outside = self._inside_and_outside(self.radius)
        outside = np.where(outside > 0, outside, inside)  # a neighbour beyond Eq. 12 has no region of its own
        dense = self._holds_until(log(self.knudsen_room))
        large = self._holds_until(log(self.size_room), (log(inside), log(outside)))
        distance = np.maximum(hot, np.minimum(np.minimum(dense, large), warm)).clip(0, 1)
        return np.where(self.upward, distance, 1 - distance)
