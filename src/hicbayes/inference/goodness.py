"""How well a posterior describes every fitted point, whatever space its likelihood compared them in."""

import numpy as np
import xarray as xr

from hicbayes.inference.analysis import Analysis
from hicbayes.inference.likelihood import Emulated, mean_covariance
from hicbayes.inference.problem import exact

DRAWS = 300


def goodness(analysis: Analysis, model: Emulated, sigma_th: float, draws: np.ndarray) -> xr.Dataset:
    """For draws [sample, variable] on the unit cube."""
    analysis = analysis.on_all_points()
    model, target = model._replace(projection=analysis.projection), analysis.target(sigma_th)
    x = draws[np.linspace(0, len(draws) - 1, DRAWS).astype(int)]
    distance, _ = exact(model, target, x)

    variance = np.diag(target.covariance + mean_covariance(model, x[::10]))
    if target.theory is not None:
        part = np.sqrt((x[:, -1] ** 2).mean())
        variance, sigma_th = variance + part**2 * np.diag(target.theory), part * analysis.settings.theory_fitted
    residual = np.median(model.mean(x), axis=0) - target.z
    assumed = np.sqrt(np.diag(analysis.assumed_covariance(analysis.points, sigma_th)))
    return xr.Dataset(
        {
            "distance": ("thinned", distance),
            "pull": ("fitted", residual / np.sqrt(variance)),
            "assumed_error": ("fitted", assumed),
        }
    )
