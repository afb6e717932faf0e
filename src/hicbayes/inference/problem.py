"""A Gaussian likelihood on the unit cube whose covariance depends on the point, exactly and approximately.

That covariance costs far more than the mean, unless it is found for many points at once. Whatever moves step by step
therefore uses an approximation in which only its size varies. Positions are the logit of the unit cube.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve

from hicbayes.inference.likelihood import Target, gaussian_terms

TYPICAL_POINTS, SKETCH_POINTS = 64, 3000
SKETCH_TOLERANCE = 0.05  # in d_M^2
_POINTS_AT_ONCE = 100
_MODEL_DIRECTIONS = 12
_LOGISTIC_PRECISION = 3 / np.pi**2  # of the prior
_REGION_DEGREES = 5  # of freedom: heavy tails give the regions soft borders


class Region(NamedTuple):
    """One mode's share of the space. At every position the shares of all modes add up to 1."""

    centres: Any  # [mode, free variable]
    whitenings: Any  # [mode, free variable, axis]
    log_heights: Any  # [mode]
    own: Any  # which mode this is

    @classmethod
    def around(cls, centres: Any, covariances: Any, log_weights: Any, own: int) -> "Region":
        whitenings = np.linalg.cholesky(np.linalg.inv(covariances))
        return cls(np.array(centres), whitenings, log_weights + np.linalg.slogdet(whitenings)[1], own)

    def log_share(self, position: Any) -> Any:
        """That of its own Student's t among those of all modes."""
        whitened = jnp.einsum("...mi,mij->...mj", position[..., None, :] - self.centres, self.whitenings)
        power = (_REGION_DEGREES + position.shape[-1]) / 2
        log_densities = self.log_heights - power * jnp.log1p((whitened**2).sum(-1) / _REGION_DEGREES)
        return jax.nn.log_softmax(log_densities)[..., self.own]


class Problem(NamedTuple):
    model: Any  # has mean(x, xp), and covariance(x[sample], xp), and may be able to sketch itself
    target: Target
    embedding: Any  # [free variable, variable], which leaves a fixed one at 0
    sketch: Any = None  # has mean(x, xp), and size(x, xp) of the covariance
    region: Region | None = None  # to which it is confined

    def point(self, position: Any) -> Any:
        return jax.nn.sigmoid(position) @ self.embedding

    def position(self, point: np.ndarray) -> np.ndarray:
        free = (point @ np.asarray(self.embedding).T).clip(1e-12, 1 - 1e-12)
        return np.log(free / (1 - free))

    def residual(self, position: Any) -> Any:
        """Of the sketch, if there is one."""
        return (self.model if self.sketch is None else self.sketch).mean(self.point(position), jnp) - self.target.z

    def model_size(self, position: Any) -> Any:
        """[..., 1]: the one factor by which the model's approximate covariance varies."""
        point = self.point(position)
        return jnp.ones_like(point[..., :1]) if self.sketch is None else self.sketch.size(point, jnp)

    def size(self, position: Any) -> Any:
        """[..., 1]: that of a fitted theory covariance, or else that of the model's."""
        return self.model_size(position) if self.target.theory is None else self.point(position)[..., -1:] ** 2

    def log_share(self, position: Any) -> Any:
        return 0.0 if self.region is None else self.region.log_share(position)


class Approximation(NamedTuple):
    """A covariance of the form A + size B + model_size L L^T, along axes on which the first two are diagonal."""

    whitening: Any  # [k, axis]
    growth: Any  # of each axis's variance with the size
    log_normalisation: Any
    loadings: Any  # L[axis, direction]: where B is the theory's, the leading part of the model's covariance


def on_device(model: Any) -> Any:
    """Lets several calls share one copy of a large model."""
    with jax.enable_x64():
        return jax.tree.map(jnp.asarray, model)


def _diagonalise(fixed: Any, varying: Any) -> tuple[Any, Any]:
    """Axes on which `fixed` is the identity, and the rising diagonal of `varying` on them."""
    whitening = jnp.linalg.inv(jnp.linalg.cholesky(fixed)).T
    diagonal, axes = jnp.linalg.eigh(whitening.T @ varying @ whitening)
    return whitening @ axes, diagonal.clip(0)


@jax.jit
def approximate(problem: Problem, typical: Any) -> Approximation:
    """With the mean covariance of the `typical` positions."""
    target, own = problem.target, problem.model.covariance(problem.point(typical), jnp).mean(axis=0)
    size, loadings = problem.model_size(typical).mean(), None
    if target.theory is None:
        whitening, growth = _diagonalise(target.covariance, own / size)
    else:  # at a small theory uncertainty, how the model's own error varies matters too
        others = target.covariance + problem.size(typical).mean() * target.theory
        axes, variances = (part[..., -_MODEL_DIRECTIONS:] for part in _diagonalise(others, own))
        leading = others @ axes * jnp.sqrt(variances)
        whitening, growth = _diagonalise(target.covariance + own - leading @ leading.T, target.theory)
        loadings = whitening.T @ leading / jnp.sqrt(size)
    log_normalisation = jnp.linalg.slogdet(whitening)[1] - len(growth) * jnp.log(2 * jnp.pi) / 2
    return Approximation(whitening, growth, log_normalisation, loadings)


def _pulls(problem: Problem, approximation: Approximation, position: Any) -> tuple[Any, Any]:
    """Numbers whose squares add up to d_M^2, and errors whose product is the root of the determinant."""
    error = jnp.sqrt(1 + approximation.growth * problem.size(position))
    pulls = problem.residual(position) @ approximation.whitening / error
    if approximation.loadings is None:
        return pulls, error
    # Woodbury's identity: each direction is a nuisance with a standard normal prior, here at its best value.
    loadings = approximation.loadings * (jnp.sqrt(problem.model_size(position)) / error)[..., None]
    factor = jnp.linalg.cholesky(jnp.eye(loadings.shape[-1]) + loadings.mT @ loadings)
    nuisance = cho_solve((factor, True), loadings.mT @ pulls[..., None])
    rest = pulls - (loadings @ nuisance)[..., 0]
    return jnp.concatenate([rest, nuisance[..., 0]], -1), jnp.concatenate([error, jnp.linalg.diagonal(factor)], -1)


def log_likelihood(problem: Problem, approximation: Approximation, position: Any) -> Any:
    """The approximate one, times the region's share."""
    pulls, error = _pulls(problem, approximation, position)
    return approximation.log_normalisation - (pulls**2 / 2 + jnp.log(error)).sum(axis=-1) + problem.log_share(position)


def log_prior(position: Any) -> Any:
    """Uniform on the unit cube."""
    return (jax.nn.log_sigmoid(position) + jax.nn.log_sigmoid(-position)).sum(axis=-1)


def log_density(problem: Problem, approximation: Approximation, position: Any) -> Any:
    return log_prior(position) + log_likelihood(problem, approximation, position)


def inverse_fisher(problem: Problem, approximation: Approximation, typical: Any) -> Any:
    """The covariance that the mean Fisher information of these positions implies, with that of the prior."""
    jacobians = jax.lax.map(jax.jacfwd(lambda position: _pulls(problem, approximation, position)[0]), typical)
    fisher = jnp.einsum("ski,skj->ij", jacobians, jacobians) / len(jacobians)
    return jnp.linalg.inv(fisher + _LOGISTIC_PRECISION * jnp.eye(len(fisher)))


@jax.jit
def _exact_group(problem: Problem, positions: Any) -> tuple[Any, Any]:
    point, target = problem.point(positions), problem.target
    covariance = target.covariance + problem.model.covariance(point, jnp)
    if target.theory is not None:
        covariance += point[:, -1, None, None] ** 2 * target.theory
    return jax.vmap(gaussian_terms)(problem.model.mean(point, jnp) - target.z, covariance)


def exact(problem: Problem, positions: Any) -> list[np.ndarray]:
    """The squared distance and the log likelihood of each position. Groups of one size compile only once."""
    groups = np.resize(positions, (-(-len(positions) // _POINTS_AT_ONCE), _POINTS_AT_ONCE, positions.shape[-1]))
    plain = problem._replace(sketch=None, region=None)
    columns = zip(*(jax.device_get(_exact_group(plain, group)) for group in groups), strict=True)
    return [np.concatenate(column)[: len(positions)] for column in columns]


def sketched(
    problem: Problem, positions: np.ndarray, rng: np.random.Generator, tolerance: float = SKETCH_TOLERANCE
) -> Problem:
    """With a sketch that holds at these positions and somewhat beyond."""
    if not hasattr(problem.model, "sketch"):
        return problem
    plain = problem._replace(sketch=None, region=None)
    approximation = approximate(plain, rng.choice(positions, TYPICAL_POINTS))
    a, b, c = rng.choice(positions, (3, SKETCH_POINTS))
    around = a + rng.uniform(0, 0.7, (SKETCH_POINTS, 1)) * (b - c)
    whitening = approximation.whitening / jnp.sqrt(1 + approximation.growth * plain.size(a).mean())
    model, x, whitening = jax.device_get((problem.model, problem.point(around), whitening))
    return problem._replace(sketch=jax.tree.map(jnp.asarray, model.sketch(x, whitening, tolerance)))
