"""Which cells of a batch are evolved, and how its fields pass from one grid to the next.

Every grid has an even number of cells along each axis, with each event's own origin in the middle. So an event keeps
its cells whatever the size of its batch's grid.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT
from hicbayes.support.interpolation import cubic_weights

BORDER = STRIP_HEIGHT  # cells of vacuum around all strips, for the stencils to read


class Spans(NamedTuple):
    """[event, band of STRIP_HEIGHT rows]: the cells from `left` up to `right`, if any, counted from the origin."""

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

    def covered(self) -> np.ndarray:
        """[event, band, x] on that grid."""
        x = np.arange(nx := self.shape[1]) - nx // 2
        return (x >= self.left[:, :, None]) & (x < self.right[:, :, None])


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


def _cubic(old: int, new: int, ratio: Fraction) -> tuple[np.ndarray, np.ndarray]:
    """[4, new cell]: the old cells around it, and their weights. The border stands for all that lies beyond."""
    below, t = np.divmod((np.arange(new) - (new - 1) / 2) * float(ratio) + (old - 1) / 2, 1)
    return (below.astype(int) + np.arange(-1, 3)[:, None]).clip(0, old - 1), np.array(cubic_weights(t))


def resampled(grids: Array, shape: tuple[int, int], ratio: Fraction, device: Device) -> Array:
    """Grids [..., y, field, x] at the centres of cells that are `ratio` times as large."""
    in_y, in_x = _cubic(grids.shape[-3], shape[0], ratio), _cubic(grids.shape[-1], shape[1], ratio)
    rows, row_weights, columns, column_weights = device.upload(*in_y, *in_x)
    grids = (grids.take(rows, axis=-3) * row_weights[:, :, None, None]).sum(axis=-4)
    return (grids.take(columns, axis=-1) * column_weights).sum(axis=-2)


def common_cells(old: int, new: int, ratio: Fraction) -> np.ndarray:
    """[(old, new), part]: along one axis, the cells that hold each of the equal parts into which two grids split."""
    half = max(old * ratio.denominator, new * ratio.numerator) // 2
    parts = np.arange(-half, half)
    sides = (old, ratio.denominator), (new, ratio.numerator)
    return np.array([(parts // size + cells // 2).clip(0, cells - 1) for cells, size in sides])
