"""Predictions from a stored emulator (Eqs. 18, 19 and 22). They run on NumPy, or on JAX where gradients are needed."""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import xarray as xr

from hicbayes.design import Priors, to_unit_cube
from hicbayes.observables.classes import from_model_space, is_logarithmic


class Processes(NamedTuple):
    """Gaussian processes on the same points of the unit cube. Arrays have the component as their first axis."""

    inputs: Any  # [point, variable], common to all
    precision: Any  # 1/lengthscale^2
    offset: Any  # the logarithm of the covariance between the origin and the inputs
    prior_variance: Any
    weights: Any  # C^-1 z
    whitening: Any  # the inverse of the Cholesky factor of C

    def kernel(self, x: Any, xp: Any = np) -> Any:
        """Eq. 21 between x[..., variable] and the inputs, as [..., component, point]."""
        # With the square multiplied out, all components and samples share one matrix product.
        scaled = x[..., None, :] * self.precision
        return xp.exp(scaled @ self.inputs.T + self.offset - (scaled * x[..., None, :]).sum(-1, keepdims=True) / 2)

    def mean(self, x: Any, xp: Any = np) -> Any:
        return (self.kernel(x, xp) * self.weights).sum(-1)

    def variance(self, x: Any, xp: Any = np) -> Any:
        """For x[sample, variable]."""
        explained = self.whitening @ xp.moveaxis(self.kernel(x, xp), 0, -1)
        return self.prior_variance - (explained**2).sum(1).T

    def covariance(self, x: Any, xp: Any = np) -> Any:
        return self.variance(x, xp)[..., None] * xp.eye(len(self.weights))

    def leave_one_out_pulls(self) -> np.ndarray:
        """Each target minus its prediction from the others, over the predicted error (Rasmussen and Williams, 5.12)."""
        return self.weights / np.linalg.norm(self.whitening, axis=1)


def processes(emulator: xr.Dataset) -> Processes:
    x = emulator.inputs.values
    precision, amplitude, noise = emulator.lengthscale.values**-2, emulator.amplitude.values, emulator.noise.values
    weights, whitening = [], []
    for k, z in enumerate(emulator.targets.values):
        scaled = x * np.sqrt(precision[k])
        squares = (scaled**2).sum(axis=1)
        covariance = amplitude[k] * np.exp(scaled @ scaled.T - (squares[:, None] + squares) / 2) + noise[k] * np.eye(
            len(x)
        )
        inverse, _ = scipy.linalg.lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)
        whitening.append(inverse)
        weights.append(inverse.T @ (inverse @ z))
    offset = np.log(amplitude)[:, None] - precision @ x.T**2 / 2
    return Processes(x, precision, offset, amplitude + noise, np.array(weights), np.array(whitening))


def priors_of(emulator: xr.Dataset) -> Priors:
    return dict(zip(emulator["variable"].values, map(tuple, emulator.prior.values.T), strict=True))


def emulate(emulator: xr.Dataset, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and error [point, datum] in the model space. The error includes that of the dropped components."""
    gp, x = processes(emulator), to_unit_cube(points, priors_of(emulator))
    chunks = np.array_split(x, -(-len(x) // 100))
    mean, variance = (np.concatenate([moment(chunk) for chunk in chunks]) for moment in (gp.mean, gp.variance))
    to_data = (emulator.spread * emulator.axes * emulator.scale).values
    return emulator.centre.values + mean @ to_data, np.sqrt(variance @ to_data**2 + emulator.truncation.values**2)


def predict(emulator: xr.Dataset, observables: xr.Dataset, points: np.ndarray) -> xr.Dataset:
    """The model's observables, less its measured biases, with the emulator's error and all the numerical ones."""
    mean, error = emulate(emulator, points)
    error = np.sqrt(error**2 + np.einsum("sii->i", observables.covariance.values))
    logarithmic = is_logarithmic(emulator)
    value = from_model_space(mean - observables.bias.values.sum(axis=0), logarithmic)
    dims = ("point", "datum")
    return xr.Dataset(
        {"value": (dims, value), "error": (dims, error * np.where(logarithmic, value, 1))}, emulator.centre.coords
    )
