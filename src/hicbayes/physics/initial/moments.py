"""The size and the eccentricities of profiles, as TRENTo defines them."""

from math import comb

import numpy as np

from hicbayes.kernels.device import Array

HARMONICS = (2, 3, 4, 5)


def eccentricities(profile: Array, axis: Array) -> Array:
    """[event, harmonic]: |<r^n exp(i n phi)>|/<r^n> about the centroid of each profile [event, y, x]."""
    total = profile.sum(axis=(1, 2)) + np.float32(1e-30)
    x, y = (axis - (profile.sum(axis=over) @ axis / total)[:, None] for over in (1, 2))
    in_x, in_y = (np.stack([np.ones_like(z), z, z * z, z * z * z, (z * z) ** 2, z * (z * z) ** 2], 1) for z in (x, y))
    # r^n exp(i n phi) and the even powers of r are polynomials, whose means are two matrix products.
    times_r = profile * np.sqrt(in_x[:, 2, None, :] + in_y[:, 2, :, None])
    plain, odd = (in_y @ weight @ in_x.swapaxes(1, 2) for weight in (profile, times_r))
    found = []
    for n in HARMONICS:
        mode = sum(comb(n, k) * 1j**k * plain[:, k, n - k] for k in range(n + 1))
        even, moments = n // 2, odd if n % 2 else plain
        size = sum(comb(even, k) * moments[:, 2 * k, 2 * (even - k)] for k in range(even + 1))
        found.append(abs(mode) / (size + 1e-30))
    return np.stack(found, axis=1)
