"""Predictions from a stored emulator (Eqs. 18, 19 and 22). They run on NumPy, or on JAX where gradients are needed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.special
import xarray as xr

from hicbayes.design import require_inside
from hicbayes.observables.classes import from_model_space, is_logarithmic, to_model_space
from hicbayes.physics.medium.viscosities import VISCOSITIES
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import prior_box, to_unit_cube

QUANTILES = {"median": 0.5, "q05": 0.05, "q95": 0.95}
PREDICTIVE_DRAWS = 500
_NO_COVARIANCE = -1e4  # as a logarithm


def _derived(x: Any, space: ParameterSpace, xp: Any) -> Any:
    low, high = prior_box(space.ranges)
    p = space.columns(low + x * (high - low))
    logarithms = [xp.log(p[one.name]) for one in space.parameters if one.is_factor and one.prior]
    viscosities = [VISCOSITIES[space.viscosity].features(p, xp)] if space.viscosity else []
    return xp.concatenate([x[..., :0], *logarithms, *viscosities], axis=-1)


class Coordinates(NamedTuple):
    """What the kernel sees of a point: the unit cube, and the smooth features that the parts derive from it."""

    space: ParameterSpace
    centre: Any
    weight: Any  # gives each derived coordinate the spread of a uniform one

    @classmethod
    def around(cls, inputs: np.ndarray, space: ParameterSpace) -> "Coordinates":
        derived = _derived(inputs, space, np)
        spread = np.sqrt(12) * derived.std(axis=0)
        return cls(space, derived.mean(axis=0), 1 / np.where(spread > 1e-9, spread, np.inf))

    def of(self, x: Any, xp: Any = np) -> Any:
        return xp.concatenate([x, (_derived(x, self.space, xp) - self.centre) * self.weight], axis=-1)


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
        return xp.maximum(self.prior_variance - (explained**2).sum(1).T, 1e-12)

    def leave_one_out_pulls(self) -> np.ndarray:
        """Each target minus its prediction from the others, over the predicted error (Rasmussen and Williams, 5.12)."""
        return self.weights / (np.linalg.norm(self.whitening, axis=1) + 1e-300)

    def correlation(self) -> np.ndarray:
        """Of the components' errors, which come from the same gaps between the same points."""
        return np.atleast_2d(np.corrcoef(self.leave_one_out_pulls()))


def space_of(emulator: xr.Dataset) -> ParameterSpace:
    return ParameterSpace.from_json(emulator.attrs["space"])


def processes(emulator: xr.Dataset) -> Processes:
    coordinates = Coordinates.around(emulator.inputs.values, space_of(emulator))
    x = coordinates.of(emulator.inputs.values)
    lengthscale = np.hstack([emulator.lengthscale.values, emulator.derived_lengthscale.values])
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
    variance = amplitude + noise - emulator.sampling_noise.values
    return Processes(coordinates, x, precision, offset, variance, np.array(weights), np.array(whitening))


def joint_processes(emulators: Sequence[xr.Dataset]) -> Processes:
    """The components of several systems. Where their points differ, each gives the others' points no weight."""
    parts = [processes(emulator) for emulator in emulators]
    if not all(np.array_equal(part.inputs, parts[0].inputs) for part in parts):
        inputs, ends = np.vstack([part.inputs for part in parts]), np.cumsum([len(part.inputs) for part in parts])
        for i, part in enumerate(parts):
            gaps, none = (ends[i] - len(part.inputs), ends[-1] - ends[i]), (0, 0)
            parts[i] = part._replace(
                inputs=inputs,
                offset=np.pad(part.offset, (none, gaps), constant_values=_NO_COVARIANCE),
                weights=np.pad(part.weights, (none, gaps)),
                whitening=np.pad(part.whitening, (none, gaps, gaps)),
            )
    return Processes(*parts[0][:2], *map(np.concatenate, list(zip(*parts, strict=True))[2:]))


def to_data(emulator: xr.Dataset) -> np.ndarray:
    """[component, datum], from components of unit variance to the model space (Eq. 18)."""
    return (emulator.spread * emulator.axes * emulator.scale).values


def emulate(emulator: xr.Dataset, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and error [point, datum] in the model space. The error includes that of the dropped components."""
    require_inside(points, ranges := space_of(emulator).ranges)
    gp, x = processes(emulator), to_unit_cube(points, ranges)
    chunks = np.array_split(x, -(-len(x) // 100))
    mean, variance = (np.concatenate([moment(chunk) for chunk in chunks]) for moment in (gp.mean, gp.variance))
    matrix = to_data(emulator)
    loadings = np.sqrt(variance)[..., None] * matrix
    variance = (loadings * (gp.correlation() @ loadings)).sum(axis=1) + emulator.truncation.values**2
    return emulator.centre.values + mean @ matrix, np.sqrt(variance)


def on_held_out(emulator: xr.Dataset, observables: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[point, datum] in the model space: the emulator, what it should give, and the error expected between them."""
    held = observables.isel(point=observables.held_out.values)
    mean, error = emulate(emulator, held.design.values)
    noise = np.diag(held.noise) if "noise" in held else 0
    return mean, to_model_space(held.value.values, is_logarithmic(held)), np.sqrt(error**2 + noise)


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
