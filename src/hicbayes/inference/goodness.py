"""How well a posterior describes every fitted point, whatever space its likelihood compared them in."""

import jax
import numpy as np
import xarray as xr

from hicbayes.inference.analysis import Analysis
from hicbayes.inference.likelihood import Emulated
from hicbayes.inference.problem import Problem, exact, on_device

DRAWS = 300


def goodness(analysis: Analysis, model: Emulated, sigma_th: float, draws: np.ndarray) -> xr.Dataset:
    """For draws [sample, variable] on the unit cube."""
    analysis = analysis.on_all_points()
    model, target = model._replace(projection=analysis.projection), analysis.target(sigma_th)
    x = draws[np.linspace(0, len(draws) - 1, DRAWS).astype(int)]
    problem = on_device(Problem(model, target, np.eye(x.shape[1])))
    with jax.enable_x64():
        distance, _ = exact(problem, problem.position(x))

    variance = np.diag(target.covariance + model.covariance(x[::10], np).mean(axis=0))
    if target.theory is not None:
        part = np.sqrt((x[:, -1] ** 2).mean())
        variance, sigma_th = variance + part**2 * np.diag(target.theory), part * analysis.settings.theory_fitted
    residual = np.median(np.concatenate([model.mean(few, np) for few in np.array_split(x, 10)]), axis=0) - target.z
    assumed = np.sqrt(np.diag(analysis.assumed_covariance(analysis.points, sigma_th)))
    return xr.Dataset(
        {
            "distance": ("thinned", distance),
            "pull": ("fitted", residual / np.sqrt(variance)),
            "assumed_error": ("fitted", assumed),
        }
    )
