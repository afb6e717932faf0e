"""Eqs. 23-24: a Gaussian likelihood, of which a model gives the mean and a part of the covariance."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from hicbayes.physics.priors import look_up
from hicbayes.support.errors import NoResult


class Target(NamedTuple):
    """The data in the space of the likelihood, and their covariance without the model's own."""

    z: Any
    covariance: Any
    theory: Any = None  # a further covariance, times the square of the last coordinate: a fitted theory uncertainty


class Emulated(NamedTuple):
    """The emulators of all systems. A point x is on the priors' unit cube: the variables, then the g_n of nonflow."""

    processes: Any  # Processes, which need NumPy, or their Sketch
    correlation: Any  # [component, component] of their errors
    centre: Any  # [fitted point], in the model space
    to_points: Any  # [component, fitted point]
    nonflow: Any  # [n, fitted point]: what is added to v_n{2}^2 at the top of the prior of g_n
    projection: Any  # [fitted point, k], or None if the two above hold it
    quantiles: Any = None  # [variable, level] of the priors, on the design's unit cube, if they are not uniform on it

    @property
    def variables(self) -> int:
        return len(self.processes.coordinates.space.variables)

    def in_design(self, x: Any, xp: Any = np) -> Any:
        own = x[..., : self.variables]
        return own if self.quantiles is None else look_up(self.quantiles, own, xp)

    def from_components(self, components: Any, x: Any, xp: Any = np) -> Any:
        """The mean, where the processes have these values."""
        y = self.centre + components @ self.to_points
        if len(self.nonflow):
            g = x[..., self.variables :][..., : len(self.nonflow)]
            y += xp.log1p(g @ self.nonflow * xp.exp(-2 * y)) / 2
        return y if self.projection is None else y @ self.projection

    def mean(self, x: np.ndarray) -> np.ndarray:
        return self.from_components(self.processes.mean(self.in_design(x)), x)

    def errors(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Independent ones, as [error, k], at each point in turn. Those of all points may not fit into memory."""
        variances, axes = np.linalg.eigh(self.correlation)
        root, loadings = (axes * np.sqrt(variances.clip(0))).T, self.to_points @ self.projection
        return ((root * error) @ loadings for error in np.sqrt(self.processes.variance(self.in_design(x))))

    def covariance(self, x: np.ndarray) -> Iterator[np.ndarray]:
        return (errors.T @ errors for errors in self.errors(x))


def mean_covariance(model: Any, x: np.ndarray) -> np.ndarray:
    """The model's own, over the points x."""
    return functools.reduce(np.add, model.covariance(x)) / len(x)


def diagonalise(fixed: np.ndarray, varying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Axes on which `fixed` is the identity, and the rising diagonal of `varying` on them."""
    diagonal, axes = scipy.linalg.eigh(varying, fixed)
    return axes, diagonal.clip(0)


def gaussian_terms(residual: np.ndarray, covariance: np.ndarray) -> tuple[Any, Any]:
    """The squared Mahalanobis distance (Eq. 24), and the log likelihood (Eq. 23), of a residual [k] or [sample, k]."""
    # SciPy's checked wrappers would take longer than a small matrix does.
    factor, failed = scipy.linalg.lapack.dpotrf(covariance.T, lower=True, clean=False)
    if failed:
        raise NoResult("the covariance of the likelihood is not positive definite: some errors of the data are 0")
    distance = (scipy.linalg.lapack.dtrtrs(factor, residual.T, lower=True)[0] ** 2).sum(axis=0)
    return distance, -distance / 2 - np.log(np.sqrt(2 * np.pi) * factor.diagonal()).sum()
