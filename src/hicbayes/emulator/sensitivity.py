"""Sobol indices of the emulator's mean: which parameter drives which observable."""

import numpy as np
import scipy.stats
import xarray as xr
from scipy.stats import qmc

from hicbayes.emulator.prediction import processes, space_of, to_data
from hicbayes.physics.priors import Priors, from_unit_cube, to_unit_cube

_PARTS = 16


def _means(emulator: xr.Dataset, x: np.ndarray) -> np.ndarray:
    """[..., datum] at x[..., variable], less the centre."""
    z = processes(emulator).mean(x.reshape(-1, x.shape[-1]))
    return z.reshape(*x.shape[:-1], -1) @ to_data(emulator)


def sobol_indices(emulator: xr.Dataset, samples: int = 512, priors: Priors | None = None) -> xr.Dataset:
    """`first` and `total` over (variable, datum), in the model space and over the prior, with their standard errors.

    They are 0 for a fixed parameter, and NaN for a datum that does not vary. The errors are from the scatter between
    parts of the sequence, which the whole mostly improves on. A sample costs a prediction per parameter, and two more.
    """
    ranges = space_of(emulator).ranges
    halves = np.hsplit(qmc.Sobol(2 * len(ranges), rng=0).random(samples), 2)
    a, b = (to_unit_cube(from_unit_cube(half, priors or ranges), ranges) for half in halves)
    # The j-th of these is `a` with its j-th variable taken from `b`.
    a_b = np.where(np.eye(len(ranges), dtype=bool)[:, None], b, a)
    f = _means(emulator, np.array([a, b, *a_b])).swapaxes(1, 2)
    varies = np.where(np.ptp(f[0], axis=1) > 0, 1, np.nan)

    def indices(f: np.ndarray) -> np.ndarray:
        found = scipy.stats.sobol_indices(
            func={"f_A": f[0].copy(), "f_B": f[1].copy(), "f_AB": f[2:].copy()}, n=f.shape[2]
        )
        return np.reshape([found.first_order, found.total_order], (2, len(varies), -1)).swapaxes(1, 2) * varies

    errors = np.std(list(map(indices, np.split(f, _PARTS, axis=2))), axis=0, ddof=1) / np.sqrt(_PARTS)
    columns = zip(("first", "total", "first_error", "total_error"), (*indices(f), *errors), strict=True)
    coordinates = {**emulator.centre.coords, "variable": emulator["variable"]}
    return xr.Dataset({name: (("variable", "datum"), values) for name, values in columns}, coordinates)
