"""What the network is given of an initial state: its image, and the size and shape that are known without learning.

It is found on the device that holds the nucleons.
"""

import functools
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.initial.base import cell_centres

WINDOW = 21.0  # fm across, which holds the whole overlap of two lead nuclei
LEAST_CELLS = 64  # enough to resolve the narrowest nucleon
HARMONICS = 7  # n = 0 to 6
# A mode of the shape is the mean of z^n |z|^(2k) exp(-|z|^2/(2 w^2)) with the weight e^power, where z = (x + i y)/R.
_WEIGHTS = ((0.75, 2.0), (1.0, 1.0))  # (power, w)
_RADIAL_ORDERS = 3
# The entropy is blurred over these lengths in fm, onto grids with this part of the cells.
_BLURS = ((0.7, 1 / 2), (1.3, 3 / 8), (2.4, 5 / 16))
_DEGREE = HARMONICS + 2 * (_RADIAL_ORDERS - 1)


class Geometry(NamedTuple):
    """Each array has the event as its first axis."""

    image: Array  # [y, x] of e^(1/2), in sqrt(GeV/fm^3)
    scales: Array  # logarithms of the integrals of e^(3/4), e^(1/2) and e, and of the radius R
    modes: Array  # complex [n, mode]


@functools.cache
def _from_monomials() -> np.ndarray:
    """Complex [(b, a), (n, k)]: z^n |z|^(2k) as a sum of y^b x^a."""
    table = np.zeros((_DEGREE, _DEGREE, HARMONICS, _RADIAL_ORDERS), np.complex64)
    for n, k in np.ndindex(HARMONICS, _RADIAL_ORDERS):
        # (x + i y)^(n + k) (x - i y)^k, by the power of y
        coefficients = functools.reduce(np.convolve, [[1, 1j]] * (n + k) + [[1, -1j]] * k, np.ones(1))
        powers = np.arange(len(coefficients))
        table[powers, powers[::-1], n, k] = coefficients
    return table.reshape(_DEGREE**2, -1)


@functools.cache
def _blurring(size: int, blur: float, cells: int) -> np.ndarray:
    """[(value, derivative), cell of the result, cell of the source]."""
    distance = (cell_centres(cells, (WINDOW + 3 * blur) / cells)[:, None] - cell_centres(size, WINDOW / size)) / blur
    kernel = np.exp(-(distance**2) / 2) * (np.abs(distance) < 6) * WINDOW / size / (np.sqrt(2 * np.pi) * blur)
    return np.array([kernel, kernel * distance / blur], np.float32)


def _slope_modes(entropy: Array, blur: float, cells: int) -> Array:
    """Complex [event, n, weight]: means of exp(i n phi), where phi is the direction of the blurred entropy's slope.

    The fluid starts to move down these slopes, so they hold much of the non-linear response. At n = 0 is the
    logarithm of the weight's sum.
    """
    smooth, derivative = np.asarray(_blurring(entropy.shape[-1], blur, cells), like=entropy)
    along_x, across_x = (
        (entropy.reshape(-1, entropy.shape[-1]) @ k.T).reshape(len(entropy), -1, cells) for k in (smooth, derivative)
    )
    height, slope_x, slope_y = (
        (k @ part).reshape(len(entropy), -1)
        for k, part in ((smooth, along_x), (smooth, across_x), (derivative, along_x))
    )
    square = slope_x**2 + slope_y**2 + np.float32(1e-24)
    slope = np.sqrt(square)
    weights = np.stack([square, square / (height + 1e-3), slope / np.sqrt(height + 0.05)], axis=1)
    phases = np.empty_like(slope, np.complex64, shape=(HARMONICS, *slope.shape))
    phases[0] = 1
    phases[1].real, phases[1].imag = slope_x / slope, slope_y / slope
    for n in range(2, HARMONICS):
        np.multiply(phases[n - 1], phases[1], out=phases[n])
    sums = (weights @ phases.view(np.float32).reshape(*phases.shape, 2)).view(np.complex64)[..., 0]
    totals = sums[0].real
    return np.concatenate([np.log(totals / cells**2)[None], sums[1:] / totals]).swapaxes(0, 1)


def _pooled(image: Array, cells: int) -> Array:
    factor = image.shape[-1] // cells
    if factor == 1:
        return image
    pooling = np.asarray(np.eye(cells).repeat(factor, axis=1) / factor, np.float32, like=image)
    return pooling @ image @ pooling.T


def describe(energy: Array, cells: int) -> Geometry:
    """From energy densities [event, y, x] across WINDOW."""
    energy = energy.astype(np.float32, copy=False)
    events, size, _ = energy.shape
    centres = cell_centres(size, WINDOW / size).astype(np.float32)
    axis, from_monomials = (np.asarray(constant, like=energy) for constant in (centres, _from_monomials()))
    root = np.sqrt(energy + np.float32(1e-16))
    powers = {0.75: root * np.sqrt(root), 0.5: root, 1.0: energy}
    totals = {power: weight.sum(axis=(1, 2)) for power, weight in powers.items()}
    marginals = np.stack([powers[0.75].sum(axis=2), powers[0.75].sum(axis=1)]) / totals[0.75][:, None]
    offset = axis - (marginals @ axis)[..., None]  # [(y, x), event, cell]
    radius = np.sqrt((marginals * offset**2).sum(axis=(0, 2)))
    z = offset / radius[:, None]

    # A Gaussian times a monomial factorises in x and y, so each set of moments is two small matrix products.
    monomials = np.ones_like(z, np.float32, shape=(2, events, _DEGREE, size))
    for degree in range(1, _DEGREE):
        monomials[:, :, degree] = monomials[:, :, degree - 1] * z
    modes = []
    for power, width in _WEIGHTS:
        exponent = z**2 / np.float32(2 * width**2)
        in_y, in_x = monomials * (np.exp(-np.clip(exponent, 0, 20)) * (exponent < 20))[:, :, None]
        moments = in_y @ powers[power] @ in_x.swapaxes(1, 2) / totals[power][:, None, None]
        modes.append((moments.reshape(events, -1) @ from_monomials).reshape(events, HARMONICS, -1))
    modes += [_slope_modes(powers[0.75], blur, int(part * min(size, 128))) for blur, part in _BLURS]

    scales = np.log(np.stack([*(total * (WINDOW / size) ** 2 for total in totals.values()), radius], axis=1))
    return Geometry(_pooled(root, cells), scales, np.concatenate(modes, axis=2))


def grid_size(cells: int) -> int:
    """Of the grid that is pooled into an image of this many cells across."""
    return cells * -(-LEAST_CELLS // cells)
