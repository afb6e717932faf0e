"""Sobol indices of the emulator's mean: which parameter drives which observable."""

import numpy as np
import xarray as xr
from scipy.stats import qmc

from hicbayes.emulator.prediction import processes, to_data

_POINTS_AT_ONCE = 16  # so that their kernel stays in the cache


def _means(emulator: xr.Dataset, x: np.ndarray) -> np.ndarray:
    """[..., datum] at x[..., variable], less the centre."""
    points = x.reshape(-1, x.shape[-1])
    gp = processes(emulator)
    z = np.vstack([gp.mean(chunk) for chunk in np.array_split(points, -(-len(points) // _POINTS_AT_ONCE))])
    return z.reshape(*x.shape[:-1], -1) @ to_data(emulator)


def sobol_indices(emulator: xr.Dataset, samples: int = 512) -> xr.Dataset:
    """`first` and `total` over (variable, datum), in the model space and over the prior, with their standard errors.

    They are 0 for a fixed parameter, and NaN for a datum that does not vary. The errors are those of independent
    points, which the Sobol sequence mostly improves on. Each sample costs a prediction per parameter, and two more.
    """
    free = np.ptp(emulator.prior.values, axis=0) > 0
    a, b = (half * free for half in np.hsplit(qmc.Sobol(2 * len(free), rng=0).random(samples), 2))
    # The j-th of these is `a` with its j-th variable taken from `b`.
    a_b = np.where(np.eye(len(free), dtype=bool)[:, None], b, a)
    f = _means(emulator, np.array([a, b, *a_b]))
    f -= f[:2].mean(axis=(0, 1))
    f_a, f_b, f_ab = f[0], f[1], f[2:]

    # The mean of each over the samples is a variance: the whole, Saltelli's first-order part and Jansen's total part.
    whole, parts = (f_a**2 + f_b**2) / 2, {"first": f_b * (f_ab - f_a), "total": (f_ab - f_a) ** 2 / 2}
    variance = np.where(whole.any(axis=0), whole.mean(axis=0), np.nan)
    indices = xr.Dataset(coords={**emulator.centre.coords, "variable": emulator["variable"]})
    for name, part in parts.items():
        index = part.mean(axis=1) / variance
        error = (part - index[:, None] * whole).std(axis=1, ddof=1) / variance / np.sqrt(samples)
        indices[name], indices[f"{name}_error"] = (("variable", "datum"), index), (("variable", "datum"), error)
    return indices
