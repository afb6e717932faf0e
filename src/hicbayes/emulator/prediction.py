"""Predictions from a stored emulator (Eqs. 18, 19 and 22)."""

from collections.abc import Iterator, Sequence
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
_POINTS_AT_ONCE = 256  # so that one component's kernel stays in the cache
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

    coordinates: Coordinates
    inputs: Any  # [point, coordinate]
    precision: Any  # 1/lengthscale^2
    offset: Any  # the logarithm of the covariance between the origin and the inputs
    prior_variance: Any
    weights: Any  # C^-1 z
    whitening: Any  # the inverse of the Cholesky factor of C

    def _kernels(self, x: np.ndarray, dtype: type = float) -> Iterator[tuple[slice, int, np.ndarray]]:
        """Some rows of x[sample, variable], a component, and Eq. 21 between them and the inputs."""
        # With the square multiplied out, the exponent is a single matrix product.
        right: np.ndarray = np.vstack([self.inputs.T, np.ones((2, len(self.inputs)))], dtype=dtype)
        for first in range(0, len(x), _POINTS_AT_ONCE):
            rows = slice(first, first + _POINTS_AT_ONCE)
            seen = self.coordinates.of(x[rows])
            left: np.ndarray = np.ones((len(seen), len(right)), dtype)
            squares = self.precision @ seen.T**2
            for k, precision in enumerate(self.precision):
                left[:, :-2], left[:, -2], right[-1] = seen * precision, -squares[k] / 2, self.offset[k]
                exponent = left @ right
                yield rows, k, np.exp(exponent, out=exponent)

    def mean(self, x: np.ndarray, dtype: type = float) -> np.ndarray:
        """[sample, component]. Single precision takes half the time, and adds a noise of about 1e-3."""
        mean, weights = np.empty((len(x), len(self.weights))), self.weights.astype(dtype)
        for rows, k, kernel in self._kernels(x, dtype):
            mean[rows, k] = kernel @ weights[k]
        return mean

    def variance(self, x: np.ndarray) -> np.ndarray:
        """[sample, component]."""
        explained = np.empty((len(x), len(self.weights)))
        for rows, k, kernel in self._kernels(x):
            whitened = scipy.linalg.blas.dtrmm(1, self.whitening[k].T, kernel.T, trans_a=True, overwrite_b=True)
            explained[rows, k] = np.vecdot(whitened.T, whitened.T)
        return np.maximum(self.prior_variance - explained, 1e-12)

    def only(self, components: np.ndarray) -> "Processes":
        return Processes(*self[:2], *(column[components] for column in self[2:]))

    def leave_one_out_pulls(self) -> np.ndarray:
        """Each target minus its prediction from the others, over the predicted error (Rasmussen and Williams, 5.12)."""
        return self.weights / (np.sqrt(np.einsum("kij,kij->kj", self.whitening, self.whitening)) + 1e-300)

    def correlation(self) -> np.ndarray:
        """Of the components' errors, which come from the same gaps between the same points."""
        return np.atleast_2d(np.corrcoef(self.leave_one_out_pulls()))


def space_of(emulator: xr.Dataset) -> ParameterSpace:
    return ParameterSpace.from_json(emulator.attrs["space"])


def kernel_matrix(x: np.ndarray, precision: np.ndarray, amplitude: float) -> np.ndarray:
    """Eq. 21 among the points x, without its noise."""
    half = np.log(amplitude) / 2 - x**2 @ precision / 2
    exponent = np.column_stack([x * precision, half, np.ones(len(x))]) @ np.vstack([x.T, np.ones(len(x)), half])
    return np.exp(exponent, out=exponent)


def inverse_factor(kernel: np.ndarray, noise: float) -> np.ndarray:
    """The inverse of the Cholesky factor of this matrix, with the noise on its diagonal."""
    covariance = kernel.copy()
    covariance.flat[:: len(kernel) + 1] += noise
    # LAPACK works in place on the transposes.
    factor = scipy.linalg.cholesky(covariance.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)[0].T


def processes(emulator: xr.Dataset) -> Processes:
    coordinates = Coordinates.around(emulator.inputs.values, space_of(emulator))
    x = coordinates.of(emulator.inputs.values)
    lengthscale = np.hstack([emulator.lengthscale.values, emulator.derived_lengthscale.values])
    precision, amplitude, noise = lengthscale**-2, emulator.amplitude.values, emulator.noise.values
    whitening = np.array(
        [inverse_factor(kernel_matrix(x, *own[:2]), own[2]) for own in zip(precision, amplitude, noise, strict=True)]
    )
    weights = np.vecmat(np.matvec(whitening, emulator.targets.values), whitening)
    offset = np.log(amplitude)[:, None] - precision @ x.T**2 / 2
    variance = amplitude + noise - emulator.sampling_noise.values
    return Processes(coordinates, x, precision, offset, variance, weights, whitening)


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
    matrix, correlation = to_data(emulator), gp.correlation()
    loadings = (error[:, None] * matrix for error in np.sqrt(gp.variance(x)))
    variance = np.array([(own * (correlation @ own)).sum(axis=0) for own in loadings])
    return emulator.centre.values + gp.mean(x) @ matrix, np.sqrt(variance + emulator.truncation.values**2)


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
