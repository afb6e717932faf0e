"""A Gaussian likelihood on the unit cube, whose covariance depends on the point. Positions are the cube's logit."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from hicbayes.inference.likelihood import Emulated, Target, diagonalise, gaussian_terms
from hicbayes.physics.priors import Priors, prior_box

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


def log_share(region: Region | None, position: Any, xp: Any = np) -> Any:
    """That of the region's own Student's t among those of all modes."""
    if region is None:
        return 0.0
    whitened = xp.einsum("...mi,mij->...mj", position[..., None, :] - region.centres, region.whitenings)
    power = (_REGION_DEGREES + position.shape[-1]) / 2
    log_densities = region.log_heights - power * xp.log1p((whitened**2).sum(-1) / _REGION_DEGREES)
    log_densities -= log_densities.max(-1, keepdims=True)
    return log_densities[..., region.own] - xp.log(xp.exp(log_densities).sum(-1))


def log_prior(position: Any, xp: Any = np) -> Any:
    """Uniform on the unit cube."""
    return -(xp.abs(position) + 2 * xp.log1p(xp.exp(-xp.abs(position)))).sum(axis=-1)


class Problem(NamedTuple):
    model: Any  # Emulated, or anything with mean(x, xp=np) and covariance(x), which gives a matrix for each sample
    target: Target
    embedding: np.ndarray  # [free variable, variable], which leaves a fixed one at 0
    region: Region | None = None  # to which it is confined

    @classmethod
    def of(cls, model: Any, target: Target, priors: Priors) -> "Problem":
        low, high = prior_box(priors)
        return cls(model, target, np.eye(len(low))[high > low])

    def point(self, position: np.ndarray) -> np.ndarray:
        return expit(position) @ self.embedding

    def position(self, point: np.ndarray) -> np.ndarray:
        free = (point @ self.embedding.T).clip(1e-12, 1 - 1e-12)
        return np.log(free / (1 - free))


def _in_the_space_of_the_errors(model: Emulated, target: Target, x: np.ndarray) -> np.ndarray:
    """As `exact`, by Woodbury's identity, which factors a matrix of the components' size in place of the data's."""
    axes, growth = diagonalise(target.covariance, 0 * target.covariance if target.theory is None else target.theory)
    model, terms, count = model._replace(projection=model.projection @ axes), [], len(model.correlation)
    constant = np.linalg.slogdet(axes)[1] - (len(growth) - count) * np.log(2 * np.pi) / 2
    for point, residual, errors in zip(x, model.mean(x) - target.z @ axes, model.errors(x), strict=True):
        weight = (1 + growth * point[-1] ** 2) ** -0.5
        pulls, errors = residual * weight, errors * weight
        explained, inner = gaussian_terms(errors @ pulls, np.eye(count) + errors @ errors.T)
        distance = pulls @ pulls - explained
        terms.append((distance, constant + np.log(weight).sum() + inner + (explained - distance) / 2))
    return np.transpose(terms)


def exact(model: Any, target: Target, x: np.ndarray) -> np.ndarray:
    """The squared distance and the log likelihood, as [2, sample], at points x[sample, variable] of the unit cube."""
    if isinstance(model, Emulated) and len(model.correlation) < len(target.z):
        return _in_the_space_of_the_errors(model, target, x)
    terms = []
    for point, mean, own in zip(x, model.mean(x), model.covariance(x), strict=True):
        covariance = target.covariance + own
        if target.theory is not None:
            covariance += point[-1] ** 2 * target.theory
        terms.append(gaussian_terms(mean - target.z, covariance))
    return np.transpose(terms)
