"""Eqs. 23-24: a Gaussian likelihood, of which a model gives the mean and a part of the covariance."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from hicbayes.inference.sketch import fit_sketch
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import look_up

jax.tree_util.register_static(ParameterSpace)


class Target(NamedTuple):
    """The data in the space of the likelihood, and their covariance without the model's own."""

    z: Any
    covariance: Any
    theory: Any = None  # a further covariance, times the square of the last coordinate: a fitted theory uncertainty


class Emulated(NamedTuple):
    """The emulators of all systems. A point x is on the priors' unit cube: the variables, then the g_n of nonflow."""

    processes: Any  # Processes, or their Sketch
    correlation: Any  # [component, component] of their errors
    centre: Any  # [fitted point], in the model space
    to_points: Any  # [component, fitted point]
    nonflow: Any  # [n, fitted point]: what is added to v_n{2}^2 at the top of the prior of g_n
    projection: Any  # [fitted point, k]
    quantiles: Any = None  # [variable, level] of the priors, on the design's unit cube, if they are not uniform on it

    @property
    def _variables(self) -> int:
        return len(self.processes.coordinates.space.variables)

    def _in_design(self, x: Any, xp: Any) -> Any:
        own = x[..., : self._variables]
        return own if self.quantiles is None else look_up(self.quantiles, own, xp)

    def mean(self, x: Any, xp: Any) -> Any:
        y = self.centre + self.processes.mean(self._in_design(x, xp), xp) @ self.to_points
        if len(self.nonflow):
            g = x[..., self._variables :][..., : len(self.nonflow)]
            y += xp.log1p(g @ self.nonflow * xp.exp(-2 * y)) / 2
        return y @ self.projection

    def covariance(self, x: Any, xp: Any) -> Any:
        error = xp.sqrt(self.processes.variance(self._in_design(x, xp), xp))
        loadings = error[..., None] * (self.to_points @ self.projection)
        return loadings.swapaxes(1, 2) @ (self.correlation @ loadings)

    def sketch(self, x: np.ndarray, whitening: np.ndarray, tolerance: float) -> "Emulated":
        """Close to this model at x. Points between the emulators' own keep it sane elsewhere."""
        own = self.processes.inputs[:, : self._variables]
        points = np.vstack([self._in_design(x, np), 0.75 * own + 0.25 * np.roll(own, 1, axis=0)])
        loadings = self.to_points @ self.projection @ whitening
        return self._replace(processes=fit_sketch(self.processes, points, loadings, tolerance))

    def size(self, x: Any, xp: Any) -> Any:
        """Of a sketch's covariance."""
        return self.processes.size(self._in_design(x, xp), xp)


def gaussian_terms(residual: Any, covariance: Any) -> tuple[Any, Any]:
    """The squared Mahalanobis distance (Eq. 24), and the log likelihood (Eq. 23)."""
    factor = jnp.linalg.cholesky(covariance)
    distance = (solve_triangular(factor, residual, lower=True) ** 2).sum()
    return distance, -distance / 2 - jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diag(factor)).sum()
