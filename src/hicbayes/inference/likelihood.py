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


def joint_processes(emulators: Sequence[xr.Dataset]) -> Processes:
    """The components of all systems, which are emulated on the same points."""
    parts = [processes(emulator.isel(component=emulator.in_likelihood.values)) for emulator in emulators]
    return Processes(parts[0].inputs, *(np.concatenate(column) for column in list(zip(*parts, strict=True))[1:]))


def system_target(emulator: xr.Dataset, observables: xr.Dataset, data: xr.Dataset, sigma_th: float) -> Target:
    """Experimental and theory errors are independent from point to point. The model's numerical errors are not."""
    fitted = data.fitted.values
    emulator = emulator.isel(component=emulator.in_likelihood.values, datum=fitted)
    value, error, logarithmic = data.value.values[fitted], data.error.values[fitted], is_logarithmic(emulator)
    variance = (error**2 + (sigma_th * value) ** 2) / np.where(logarithmic, value, 1) ** 2
    covariance = np.diag(variance) + observables.covariance.values.sum(axis=0)[np.ix_(fitted, fitted)]
    # To take a bias from the model is to add it to the data.
    y = to_model_space(value, logarithmic) + observables.bias.values.sum(axis=0)[fitted]
    to_components = (emulator.axes / emulator.spread / emulator.scale).values
    return Target(to_components @ (y - emulator.centre.values), to_components @ covariance @ to_components.T)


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
