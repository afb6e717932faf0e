"""The posterior on a grid, by the trapezoid rule."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.integrate import cumulative_trapezoid

from hicbayes.flow_benchmark.response import PRIORS, PairModel
from hicbayes.inference.likelihood import Target, gaussian_terms

NODES = (97, 65)
REFINED_NODES = (193, 129)


def grid_posterior(model: PairModel, target: Target, nodes: tuple[int, int] = NODES) -> xr.Dataset:
    """The normalised `density` and the squared `distance` over both parameters, and the `log_evidence`."""
    x = np.stack(np.meshgrid(*(np.linspace(0, 1, count) for count in nodes), indexing="ij"), axis=-1)
    terms = gaussian_terms(model.mean(x.reshape(-1, 2)) - target.z, target.covariance)
    axes = {name: np.linspace(*ends, count) for (name, ends), count in zip(PRIORS.items(), nodes, strict=True)}
    distance, log_likelihood = (xr.DataArray(term.reshape(nodes), axes) for term in terms)
    likelihood = xr.ufuncs.exp(log_likelihood - log_likelihood.max())
    integral, prior_area = likelihood.integrate(list(PRIORS)), np.ptp(list(PRIORS.values()), axis=1).prod()
    log_evidence = log_likelihood.max() + np.log(integral / prior_area)
    return xr.Dataset({"density": likelihood / integral, "distance": distance, "log_evidence": log_evidence})


def marginal(posterior: xr.Dataset, parameter: str) -> xr.DataArray:
    return posterior.density.integrate([name for name in PRIORS if name != parameter])


def intervals(posterior: xr.Dataset) -> pd.DataFrame:
    """The mean and the central 90% interval of each parameter."""
    rows = []
    for name in PRIORS:
        values, density = posterior[name].values, marginal(posterior, name).values
        ends = np.interp([0.05, 0.95], cumulative_trapezoid(density, values, initial=0), values)
        rows.append([np.trapezoid(values * density, values), *ends])
    return pd.DataFrame(rows, pd.Index(PRIORS, name="parameter"), ["mean", "q05", "q95"])
