"""The design stage: the parameter points at which the model is run."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import xarray as xr

from hicbayes.errors import HicbayesError
from hicbayes.physics.parameters import VARIABLES

type Priors = Mapping[str, tuple[float, float]]


def prior_box(priors: Priors) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends. They are equal for a fixed parameter."""
    low, high = np.array(list(priors.values())).T
    return low, high


def require_inside(points: np.ndarray, priors: Priors) -> None:
    """Refuses points [point, variable] at which something that was learnt over the prior would have to extrapolate."""
    if np.ndim(points) != 2 or np.shape(points)[1] != len(priors):
        raise HicbayesError(f"points must be over [point, {len(priors)} variables], not {np.shape(points)}")
    for values, (name, (low, high)) in zip(np.transpose(points), priors.items(), strict=True):
        for value in values[~((low - 1e-9 <= values) & (values <= high + 1e-9))]:
            raise HicbayesError(f"{name} = {value:g} is outside the range {low:g} to {high:g} that has been learnt")


def as_design(points: np.ndarray) -> xr.Dataset:
    return xr.Dataset({"design": (("point", "variable"), points)}, coords={"variable": list(VARIABLES)})


def latin_hypercube(priors: Priors, points: int, seed: Sequence[int]) -> xr.Dataset:
    """Each variable has one point in each of `points` equal slices. Swaps then lower the centred discrepancy."""
    from scipy.stats import qmc  # half a second, which most users of this module need not pay

    low, high = prior_box(priors)
    optimization = "random-cd" if points > 2 else None
    unit = qmc.LatinHypercube(len(low), optimization=optimization, rng=np.random.default_rng(seed)).random(points)
    return as_design(low + unit * (high - low))


def to_unit_cube(points: np.ndarray, priors: Priors) -> np.ndarray:
    """A fixed parameter is at 0."""
    low, high = prior_box(priors)
    return (points - low) / np.where(high > low, high - low, np.inf)


def samples_of(posterior: xr.DataTree, names: Iterable[str] = VARIABLES) -> np.ndarray:
    """[sample, variable], with the chains joined."""
    return np.stack([np.ravel(posterior["posterior"][name]) for name in names], axis=1)


def posterior_draws(samples: np.ndarray, seed: Sequence[int]) -> xr.Dataset:
    """The distinct samples of a posterior, shuffled: the pool from which a second round takes its points."""
    return as_design(np.random.default_rng(seed).permutation(np.unique(samples, axis=0)))
