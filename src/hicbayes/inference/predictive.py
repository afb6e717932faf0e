"""The groups of a posterior that ArviZ compares: the fitted data, and their replicas at each draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from hicbayes.inference.analysis import Analysis
from hicbayes.inference.likelihood import Emulated, mean_covariance
from hicbayes.observables.classes import from_model_space, to_model_space

_LABELS = ("system", "observable", "centrality_low", "centrality_high")
_TYPICAL_DRAWS = 30


def predictive_groups(
    analysis: Analysis, model: Emulated, sigma_th: float, draws: np.ndarray, coords: Any, seed: Sequence[int]
) -> dict[str, xr.Dataset]:
    """For `draws` [sample, variable] on the unit cube. A replica has every error of the likelihood on all points."""
    analysis, rng = analysis.on_all_points(), np.random.default_rng(seed)
    model, target, points = model._replace(projection=analysis.projection), analysis.target(sigma_th), analysis.points

    def noise(covariance: np.ndarray) -> np.ndarray:
        return rng.multivariate_normal(0 * target.z, covariance, len(draws), "ignore", method="eigh")

    y = model.mean(draws)
    y += noise(target.covariance + mean_covariance(model, rng.choice(draws, _TYPICAL_DRAWS)))
    if target.theory is not None:
        y += draws[:, -1:] * noise(target.theory)
    data, logarithmic = points.value.to_numpy(), points.logarithmic.to_numpy()
    replicas = from_model_space(
        y - (target.z - to_model_space(data, logarithmic)), logarithmic
    )  # less the known biases
    labels = {name: ("datum", points[name].tolist()) for name in _LABELS}
    shape = len(coords["chain"]), len(coords["draw"]), -1
    return {
        "observed_data": xr.Dataset({"value": ("datum", data)}, labels),
        "posterior_predictive": xr.Dataset(
            {"value": (("chain", "draw", "datum"), replicas.reshape(shape).astype(np.float32))}, {**labels, **coords}
        ),
    }
