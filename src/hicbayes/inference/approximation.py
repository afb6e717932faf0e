"""The cheap density on which whatever moves step by step does so. Its functions run on NumPy and on JAX.

A covariance that depends on the point costs far more than the mean, so here only its size varies.
"""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from hicbayes.inference.likelihood import Emulated, diagonalise, mean_covariance
from hicbayes.inference.problem import Problem, Region, log_prior, log_share
from hicbayes.inference.sketch import fit_sketch
from hicbayes.physics.parameters import ParameterSpace

jax.tree_util.register_static(ParameterSpace)

_TYPICAL_POINTS = 64
_MODEL_DIRECTIONS, _POSITIONS_AT_ONCE = 12, 15
_LOGISTIC_PRECISION = 3 / np.pi**2  # of the prior
_DIFFERENCE = 1e-5  # of positions, for derivatives


class Accuracy(NamedTuple):
    """Of a sketch."""

    points: int  # to which it is fitted
    tolerance: float  # in d_M^2. About this part of the draws is lost to the weights


ROUGH, CLOSE = Accuracy(600, np.inf), Accuracy(2000, 0.2)


class StandIn(Protocol):
    """A model's mean, and the one factor by which its approximate covariance varies."""

    @property
    def real(self) -> Any:
        """The precision that it needs."""

    def along(self, axes: np.ndarray) -> "StandIn":
        """The same, with its mean on these axes [k, axis]."""

    def mean_and_size(self, x: Any, xp: Any) -> tuple[Any, Any]:
        """[..., k] and [..., 1], at x[..., variable]."""


class Plain(NamedTuple):
    """A model that is cheap as it is."""

    model: Any
    axes: Any = None

    @property
    def real(self) -> Any:
        return np.float32

    def along(self, axes: np.ndarray) -> "Plain":
        return self._replace(axes=axes)

    def mean_and_size(self, x: Any, xp: Any) -> tuple[Any, Any]:
        mean = self.model.mean(x, xp)
        return mean if self.axes is None else mean @ self.axes, xp.ones_like(x[..., :1])


class Sketched(NamedTuple):
    """Emulators whose processes are a Sketch."""

    model: Emulated

    @property
    def real(self) -> Any:
        return self.model.processes.intercept.dtype

    def along(self, axes: np.ndarray) -> "Sketched":
        model = self.model._replace(projection=self.model.projection @ axes)
        if not len(model.nonflow):  # then all that follows the components is one small matrix
            centre, to_points = model.centre @ model.projection, model.to_points @ model.projection
            model = model._replace(centre=centre, to_points=to_points, nonflow=(), projection=None)
        return self._replace(model=model)

    def mean_and_size(self, x: Any, xp: Any) -> tuple[Any, Any]:
        components, size = self.model.processes.mean_and_size(self.model.in_design(x, xp), xp)
        return self.model.from_components(components, x, xp), size


class Approximation(NamedTuple):
    """A covariance of the form A + size B + model_size L L^T, along axes on which the first two are diagonal.

    B is a fitted theory covariance, or else the model's.
    """

    stand_in: StandIn  # along those axes
    z: Any
    growth: Any  # of each axis's variance with the size
    log_normalisation: Any
    loadings: Any  # L[axis, direction]: where B is the theory's, the leading part of the model's covariance
    embedding: Any
    region: Region | None


def precision_of(approximation: Approximation) -> AbstractContextManager[Any]:
    """Within this, JAX computes as the stand-in needs. Single precision halves the cost, and usually serves."""
    return jax.enable_x64(approximation.stand_in.real == np.float64)


def on_device(approximation: Approximation) -> Approximation:
    with precision_of(approximation):
        return jax.device_put(jax.tree.map(np.asarray, approximation))


class Typical(NamedTuple):
    """Some positions that stand for many, and the model's mean covariance there."""

    positions: np.ndarray
    covariance: np.ndarray

    @classmethod
    def among(cls, problem: Problem, positions: np.ndarray) -> "Typical":
        few = positions[:: -(-len(positions) // _TYPICAL_POINTS)]
        return cls(few, mean_covariance(problem.model, problem.point(few)))


def approximate(problem: Problem, stand_in: StandIn, typical: Typical) -> Approximation:
    target, x, own = problem.target, problem.point(typical.positions), typical.covariance
    size, loadings = stand_in.mean_and_size(x, np)[1].mean(), None
    if target.theory is None:
        whitening, growth = diagonalise(target.covariance, own / size)
    else:  # at a small theory uncertainty, how the model's own error varies matters too
        others = target.covariance + (x[:, -1] ** 2).mean() * target.theory
        axes, variances = (part[..., -_MODEL_DIRECTIONS:] for part in diagonalise(others, own))
        leading = others @ axes * np.sqrt(variances)
        whitening, growth = diagonalise(target.covariance + own - leading @ leading.T, target.theory)
        loadings = whitening.T @ leading / np.sqrt(size)
    log_normalisation = np.linalg.slogdet(whitening)[1] - len(growth) * np.log(2 * np.pi) / 2
    along, z = stand_in.along(whitening), target.z @ whitening
    return Approximation(along, z, growth, log_normalisation, loadings, problem.embedding, problem.region)


def _pulls(approximation: Approximation, position: Any, xp: Any) -> tuple[Any, Any]:
    """Numbers whose squares add up to d_M^2, and errors whose product is the root of the determinant."""
    x = (1 + xp.tanh(position / 2)) / 2 @ approximation.embedding
    mean, model_size = approximation.stand_in.mean_and_size(x, xp)
    error = xp.sqrt(1 + approximation.growth * (model_size if approximation.loadings is None else x[..., -1:] ** 2))
    pulls = (mean - approximation.z) / error
    if approximation.loadings is None:
        return pulls, error
    # Woodbury's identity: each direction is a nuisance with a standard normal prior, here at its best value.
    loadings = approximation.loadings * (xp.sqrt(model_size) / error)[..., None]
    precision = xp.eye(loadings.shape[-1]) + loadings.mT @ loadings
    nuisance = xp.linalg.solve(precision, loadings.mT @ pulls[..., None])
    rest, factor = pulls - (loadings @ nuisance)[..., 0], xp.linalg.cholesky(precision)
    return xp.concatenate([rest, nuisance[..., 0]], -1), xp.concatenate([error, xp.linalg.diagonal(factor)], -1)


def _log_likelihood(approximation: Approximation, position: Any, pulls: Any, error: Any, xp: Any) -> Any:
    share = log_share(approximation.region, position, xp)
    return approximation.log_normalisation - (pulls**2 / 2 + xp.log(error)).sum(axis=-1) + share


def log_likelihood(approximation: Approximation, position: Any, xp: Any = jnp) -> Any:
    """The approximate one, times the region's share."""
    return _log_likelihood(approximation, position, *_pulls(approximation, position, xp), xp)


def log_density(approximation: Approximation, position: Any, xp: Any = jnp) -> Any:
    return log_prior(position, xp) + log_likelihood(approximation, position, xp)


def slope_and_fisher(approximation: Approximation, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each position, the gradient of the log density and the Fisher information, with that of the prior.

    Differences in double precision serve a search and a mass matrix, and take less time than to compile derivatives.
    """
    count, slopes, fishers = positions.shape[1], [], []
    for few in np.array_split(positions, -(-len(positions) // _POSITIONS_AT_ONCE)):
        places = np.concatenate(few[:, None] + _DIFFERENCE * np.eye(count + 1, count, -1))
        pulls, error = _pulls(approximation, places, np)
        heights = log_prior(places) + _log_likelihood(approximation, places, pulls, error, np)
        values = np.column_stack([heights, pulls]).reshape(len(few), count + 1, -1)
        derivatives = (values[:, 1:] - values[:, :1]) / _DIFFERENCE
        slopes.append(derivatives[..., 0])
        fishers.append(derivatives[..., 1:] @ derivatives[..., 1:].mT)
    return np.concatenate(slopes), np.concatenate(fishers) + _LOGISTIC_PRECISION * np.eye(count)


def inverse_fisher(approximation: Approximation, typical: np.ndarray) -> np.ndarray:
    """The covariance that the mean Fisher information of these positions implies."""
    return np.linalg.inv(slope_and_fisher(approximation, typical)[1].mean(axis=0))


def stand_in_near(
    problem: Problem, positions: np.ndarray, accuracy: Accuracy, rng: np.random.Generator
) -> tuple[StandIn, Typical]:
    """One that holds at these positions and somewhat beyond."""
    model, target, typical = problem.model, problem.target, Typical.among(problem, rng.permutation(positions))
    if not isinstance(model, Emulated):
        return Plain(model), typical
    covariance = target.covariance + typical.covariance
    if target.theory is not None:  # the sketch must also hold where that is small
        covariance += (problem.point(typical.positions)[:, -1] ** 2).min() * target.theory
    a, b, c = rng.choice(positions, (3, accuracy.points))
    around = problem.point(a + rng.uniform(0, 0.7, (accuracy.points, 1)) * (b - c))
    sketch = fit_sketch(model, around, np.linalg.inv(np.linalg.cholesky(covariance)).T, accuracy.tolerance)
    return Sketched(model._replace(processes=sketch, correlation=None)), typical
