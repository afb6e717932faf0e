"""Eqs. 23-24: a Gaussian likelihood, of which a model gives the mean and a part of the covariance."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular

from hicbayes.emulator.prediction import Processes
from hicbayes.physics.parameters import VARIABLES


class Target(NamedTuple):
    """The data in the space of the likelihood, and their covariance without the model's own."""

    z: Any
    covariance: Any
    theory: Any = None  # a further covariance, times the square of the last coordinate: a fitted theory uncertainty


class Emulated(NamedTuple):
    """The emulators of all systems. A point x holds VARIABLES, and then the g_n of a nonflow term."""

    processes: Processes
    correlation: Any  # [component, component] of their errors
    centre: Any  # [fitted point], in the model space
    to_points: Any  # [component, fitted point]
    nonflow: Any  # [n, fitted point]: what is added to v_n{2}^2 at the top of the prior of g_n
    projection: Any  # [fitted point, k]

    def mean(self, x: Any, xp: Any) -> Any:
        physical, g = x[..., : len(VARIABLES)], x[..., len(VARIABLES) :][..., : len(self.nonflow)]
        y = self.centre + self.processes.mean(physical, xp) @ self.to_points
        if len(self.nonflow):
            y += xp.log1p(g @ self.nonflow * xp.exp(-2 * y)) / 2
        return y @ self.projection

    def covariance(self, x: Any, xp: Any) -> Any:
        error = xp.sqrt(self.processes.variance(x[:, : len(VARIABLES)], xp))
        loadings = error[..., None] * (self.to_points @ self.projection)
        return loadings.swapaxes(1, 2) @ (self.correlation @ loadings)


def gaussian_terms(residual: Any, covariance: Any) -> tuple[Any, Any]:
    """The squared Mahalanobis distance (Eq. 24), and the log likelihood (Eq. 23)."""
    factor = jnp.linalg.cholesky(covariance)
    distance = (solve_triangular(factor, residual, lower=True) ** 2).sum()
    return distance, -distance / 2 - jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diag(factor)).sum()
