"""Predictions from a stored emulator (Eqs. 18, 19 and 22). They run on NumPy, or on JAX where gradients are needed."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.special
import xarray as xr

from hicbayes.design import Priors, require_inside, to_unit_cube
from hicbayes.features import transport_features
from hicbayes.observables.classes import from_model_space, is_logarithmic, to_model_space
from hicbayes.physics.parameters import RATIOS, VARIABLES

QUANTILES = {"median": 0.5, "q05": 0.05, "q95": 0.95}
PREDICTIVE_DRAWS = 500


def _derived(x: Any, prior: Any, xp: Any) -> Any:
    values = prior[0] + x * (prior[1] - prior[0])
    p = SimpleNamespace(**{name: values[..., i, None] for i, name in enumerate(VARIABLES)})
    p = SimpleNamespace(**vars(p), **{name: getattr(p, ratio) * p.eta_over_s_min for name, ratio in RATIOS.items()})
    return xp.concatenate([xp.log(p.k_sat), transport_features(p, xp)], axis=-1)


class Coordinates(NamedTuple):
    """What the kernel sees of a point: the unit cube, and the viscosities that it stands for.

    Observables have kinks in the parameters, as at T_H, but are smooth in the viscosities.
    """

    prior: Any  # [(low, high), variable]
    centre: Any
    weight: Any  # gives each derived coordinate the spread of a uniform one

    @classmethod
    def around(cls, inputs: np.ndarray, prior: np.ndarray) -> "Coordinates":
        derived = _derived(inputs, prior, np)
        spread = np.sqrt(12) * derived.std(axis=0)
        return cls(prior, derived.mean(axis=0), 1 / np.where(spread > 1e-9, spread, np.inf))

    def of(self, x: Any, xp: Any = np) -> Any:
        return xp.concatenate([x, (_derived(x, self.prior, xp) - self.centre) * self.weight], axis=-1)


class Processes(NamedTuple):
    """Gaussian processes on the same points. After the first two, arrays have the component as their first axis."""

    coordinates: Coordinates | None  # None for the unit cube alone
    inputs: Any  # [point, coordinate]
    precision: Any  # 1/lengthscale^2
    offset: Any  # the logarithm of the covariance between the origin and the inputs
    prior_variance: Any
    weights: Any  # C^-1 z
    whitening: Any  # the inverse of the Cholesky factor of C

    def kernel(self, x: Any, xp: Any = np) -> Any:
        """Eq. 21 between x[..., variable] and the inputs, as [..., component, point]."""
        x = (self.coordinates.of(x, xp) if self.coordinates else x)[..., None, :]
        # With the square multiplied out, all components and samples share one matrix product.
        scaled = x * self.precision
        return xp.exp(scaled @ self.inputs.T + self.offset - (scaled * x).sum(-1, keepdims=True) / 2)

    def mean(self, x: Any, xp: Any = np) -> Any:
        return (self.kernel(x, xp) * self.weights).sum(-1)

    def variance(self, x: Any, xp: Any = np) -> Any:
        """For x[sample, variable]."""
        explained = self.whitening @ xp.moveaxis(self.kernel(x, xp), 0, -1)
        return self.prior_variance - (explained**2).sum(1).T

    def leave_one_out_pulls(self) -> np.ndarray:
        """Each target minus its prediction from the others, over the predicted error (Rasmussen and Williams, 5.12)."""
        return self.weights / np.linalg.norm(self.whitening, axis=1)

    def correlation(self) -> np.ndarray:
        """Of the components' errors, which come from the same gaps between the same points."""
        return np.atleast_2d(np.corrcoef(self.leave_one_out_pulls()))


def processes(emulator: xr.Dataset) -> Processes:
    x, lengthscale, coordinates = emulator.inputs.values, emulator.lengthscale.values, None
    if "derived_lengthscale" in emulator:
        coordinates = Coordinates.around(x, emulator.prior.values)
        x, lengthscale = coordinates.of(x), np.hstack([lengthscale, emulator.derived_lengthscale.values])
    precision, amplitude, noise = lengthscale**-2, emulator.amplitude.values, emulator.noise.values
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
    return Processes(coordinates, x, precision, offset, amplitude + noise, np.array(weights), np.array(whitening))


def joint_processes(emulators: Sequence[xr.Dataset]) -> Processes:
    """The components of several systems, which are emulated on the same points."""
    parts = [processes(emulator) for emulator in emulators]
    return Processes(*parts[0][:2], *map(np.concatenate, list(zip(*parts, strict=True))[2:]))


def to_data(emulator: xr.Dataset) -> np.ndarray:
    """[component, datum], from components of unit variance to the model space (Eq. 18)."""
    return (emulator.spread * emulator.axes * emulator.scale).values


def priors_of(emulator: xr.Dataset) -> Priors:
    return dict(zip(emulator["variable"].values, map(tuple, emulator.prior.values.T), strict=True))


def emulate(emulator: xr.Dataset, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and error [point, datum] in the model space. The error includes that of the dropped components."""
    require_inside(points, priors_of(emulator))
    gp, x = processes(emulator), to_unit_cube(points, priors_of(emulator))
    chunks = np.array_split(x, -(-len(x) // 100))
    mean, variance = (np.concatenate([moment(chunk) for chunk in chunks]) for moment in (gp.mean, gp.variance))
    matrix = to_data(emulator)
    loadings = np.sqrt(variance)[..., None] * matrix
    variance = (loadings * (gp.correlation() @ loadings)).sum(axis=1) + emulator.truncation.values**2
    return emulator.centre.values + mean @ matrix, np.sqrt(variance)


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


def thinned(samples: np.ndarray) -> np.ndarray:
    """Enough of a posterior's draws for its predictions."""
    return samples[np.linspace(0, len(samples) - 1, PREDICTIVE_DRAWS).astype(int)]


def summarise(predictions: xr.Dataset) -> xr.Dataset:
    """The median, standard deviation and 90% interval over the points of `predict` and over their errors together.

    Errors are Gaussian in the model space, so that a positive observable stays positive.
    """
    logarithmic, value, error = is_logarithmic(predictions), predictions.value.values, predictions.error.values
    mean, width = to_model_space(value, logarithmic), error / np.where(logarithmic, value, 1)
    levels = np.array(list(QUANTILES.values()))[:, None]
    low, high = (mean - 2 * width).min(axis=0), (mean + 2 * width).max(axis=0)
    for _ in range(45):  # bisection, on the distribution function of the mixture
        middle = (low + high) / 2
        below = scipy.special.ndtr((middle[..., None, :] - mean) / width).mean(axis=-2) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    median, q05, q95 = from_model_space(middle, logarithmic)
    columns = {"value": median, "error": np.sqrt(value.var(axis=0) + (error**2).mean(axis=0)), "q05": q05, "q95": q95}
    return xr.Dataset({name: ("datum", column) for name, column in columns.items()}, predictions.observable.coords)
