"""Eqs. 23-25, in the space of the principal components."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy.linalg
import xarray as xr
from jax.scipy.linalg import solve_triangular

from hicbayes.emulator.prediction import Processes, processes
from hicbayes.observables.classes import is_logarithmic, to_model_space


class Target(NamedTuple):
    """The data of all systems as components, and their covariance without the emulator's own variance."""

    z: Any
    covariance: Any
    theory: Any = None  # a further covariance, times the square of the last coordinate: a fitted theory uncertainty


def joint_processes(emulators: Sequence[xr.Dataset]) -> Processes:
    """The components of all systems, which are emulated on the same points."""
    parts = [processes(emulator.isel(component=emulator.in_likelihood.values)) for emulator in emulators]
    return Processes(parts[0].inputs, *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]))


def data_variance(data: xr.Dataset, sigma_th: float) -> np.ndarray:
    """In the model space. Experimental and theory errors are independent from point to point."""
    value = data.value.values
    return (data.error.values**2 + (sigma_th * value) ** 2) / np.where(is_logarithmic(data), value, 1) ** 2


def project(emulator: xr.Dataset, fitted: np.ndarray, y: np.ndarray, covariance: np.ndarray) -> Target:
    """Eq. 17, for values in the model space and their covariance."""
    emulator = emulator.isel(component=emulator.in_likelihood.values, datum=fitted)
    matrix = (emulator.axes / emulator.spread / emulator.scale).values
    return Target(matrix @ (y[fitted] - emulator.centre.values), matrix @ covariance[np.ix_(fitted, fitted)] @ matrix.T)


def system_target(emulator: xr.Dataset, observables: xr.Dataset, data: xr.Dataset, sigma_th: float) -> Target:
    """With the model's numerical errors in full. To take their bias from the model is to add it to the data."""
    y = to_model_space(data.value.values, is_logarithmic(data)) + observables.bias.values.sum(axis=0)
    covariance = np.diag(data_variance(data, sigma_th)) + observables.covariance.values.sum(axis=0)
    return project(emulator, data.fitted.values, y, covariance)


def joint_target(parts: Sequence[Target]) -> Target:
    """Eq. 25: the systems are independent."""
    return Target(
        np.concatenate([part.z for part in parts]), scipy.linalg.block_diag(*(part.covariance for part in parts))
    )


def gaussian_terms(residual: Any, covariance: Any) -> tuple[Any, Any]:
    """The squared Mahalanobis distance (Eq. 24), and the log likelihood (Eq. 23)."""
    factor = jnp.linalg.cholesky(covariance)
    distance = (solve_triangular(factor, residual, lower=True) ** 2).sum()
    return distance, -distance / 2 - jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diag(factor)).sum()
