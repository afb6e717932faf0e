"""Which cells of a batch are evolved, and how its fields pass from one grid to the next.

Every grid has an even number of cells along each axis, with each event's own origin in the middle. So an event keeps its
cells whatever the size of its batch's grid.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT

BORDER = STRIP_HEIGHT  # cells of vacuum around all strips, for the stencils to read


class Spans(NamedTuple):
    """[event, band of STRIP_HEIGHT rows]: its cells from `left` up to `right`, counted from the origin. Some have none."""

    left: np.ndarray
    right: np.ndarray

    @property
    def used(self) -> np.ndarray:
        return self.right > self.left

    @property
    def shape(self) -> tuple[int, int]:
        """Of the smallest grid that holds them."""
        half_width = np.maximum(-self.left, self.right).max(initial=0, where=self.used)
        return STRIP_HEIGHT * self.left.shape[1], 2 * (int(half_width) + BORDER)


def _band_centres(bands: int) -> np.ndarray:
    return STRIP_HEIGHT * (np.arange(bands) - (bands - 1) / 2)


def spans_around(needed: Spans, ratio: np.ndarray, reach: np.ndarray) -> Spans:
    """All within `reach` cells of what is needed, on grids that are `ratio` times as coarse. Both are [event]."""
    ratio, reach, old = ratio[:, None, None], reach[:, None, None], _band_centres(needed.left.shape[1])
    farthest = (np.abs(old) + STRIP_HEIGHT / 2) / ratio + reach
    half = int(np.ceil(farthest.max(initial=0, where=needed.used[:, None]) / STRIP_HEIGHT)) + 1
    # [event, new band, old band]
    gap = np.abs(_band_centres(2 * half)[:, None] - old / ratio) - STRIP_HEIGHT / 2 * (1 + 1 / ratio)
    near = (gap < reach - 1e-6) & needed.used[:, None]
    beside = np.sqrt(np.maximum(reach**2 - np.maximum(gap, 0) ** 2, 0))
    left = (needed.left[:, None] / ratio - beside).min(axis=2, initial=1e9, where=near)
    right = (needed.right[:, None] / ratio + beside).max(axis=2, initial=-1e9, where=near)
    length = STRIP_UNIT * np.ceil(np.maximum(right - left, 0) / STRIP_UNIT)
    left = np.round((left + right - length) / 2)
    return Spans(left.astype(np.int32), (left + length).astype(np.int32))


def overlap(one: tuple[int, ...], other: tuple[int, ...]) -> tuple[Any, ...]:
    """The index in a grid [..., y, field, x] with `one` shape (ny, nx) of the cells that the other grid has too."""
    in_y, in_x = (slice(max(n // 2 - m // 2, 0), min(n // 2 - m // 2 + m, n)) for n, m in zip(one, other, strict=True))
    return ..., in_y, slice(None), in_x


def resampled(grids: Array, shape: tuple[int, int], ratio: Fraction) -> Array:
    """Grids [..., y, field, x] at the centres of cells that are `ratio` times as large, by cubic interpolation."""
    for axis, cells in zip((-3, -1), shape, strict=True):
        position = (np.arange(cells) - (cells - 1) / 2) * float(ratio) + (grids.shape[axis] - 1) / 2
        below, t = np.divmod(position, 1)
        weights = np.array(
            [t * (1 - t) * (t - 2) / 6, (t**2 - 1) * (t - 2) / 2, t * (t + 1) * (2 - t) / 2, t * (t**2 - 1) / 6]
        ).reshape(4, cells, *[1] * (-1 - axis))
        nodes = (below + np.arange(-1, 3)[:, None]).clip(0, grids.shape[axis] - 1)  # the border stands for all beyond
        terms = grids.take(np.asarray(nodes, np.int32, like=grids), axis=axis)
        terms *= np.asarray(weights, grids.dtype, like=grids)
        grids = terms.sum(axis=axis - 1)
    return grids


def common_cells(old: int, new: int, ratio: Fraction) -> np.ndarray:
    """[(old, new), part]: along one axis, the two cells that hold each of the equal parts into which both grids split."""
    half = max(old * ratio.denominator, new * ratio.numerator) // 2
    parts = np.arange(-half, half)
    sides = (old, ratio.denominator), (new, ratio.numerator)
    return np.array([(parts // size + cells // 2).clip(0, cells - 1) for cells, size in sides])
