"""The design stage: the parameter points at which the model is run."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from hicbayes.physics.parameters import Ranges
from hicbayes.physics.priors import from_unit_cube
from hicbayes.support.errors import HicbayesError


def require_inside(points: np.ndarray, ranges: Ranges) -> None:
    """Refuses points [point, variable] at which what was learnt over these ranges would have to extrapolate."""
    if np.ndim(points) != 2 or np.shape(points)[1] != len(ranges):
        raise HicbayesError(f"points must be over [point, {len(ranges)} variables], not {np.shape(points)}")
    for values, (name, (low, high)) in zip(np.transpose(points), ranges.items(), strict=True):
        for value in values[~((low - 1e-9 <= values) & (values <= high + 1e-9))]:
            raise HicbayesError(f"{name} = {value:g} is outside the range {low:g} to {high:g} that has been learnt")


def as_design(points: np.ndarray, names: Iterable[str]) -> xr.Dataset:
    return xr.Dataset({"design": (("point", "variable"), points)}, coords={"variable": list(names)})


def latin_hypercube(ranges: Ranges, points: int, seed: Sequence[int]) -> xr.Dataset:
    """Each variable has one point in each of `points` equal slices. Swaps then lower the centred discrepancy."""
    from scipy.stats import qmc  # half a second, which most users of this module need not pay

    optimization = "random-cd" if points > 2 and len(ranges) > 1 else None
    unit = qmc.LatinHypercube(len(ranges), optimization=optimization, rng=np.random.default_rng(seed)).random(points)
    return as_design(from_unit_cube(unit, ranges), ranges)


def samples_of(posterior: xr.DataTree, names: Iterable[str]) -> np.ndarray:
    """[sample, variable], with the chains joined."""
    return np.stack([np.ravel(posterior["posterior"][name]) for name in names], axis=1)


def posterior_draws(samples: np.ndarray, names: Iterable[str], seed: Sequence[int]) -> xr.Dataset:
    """The distinct samples of a posterior, shuffled: the pool from which a second round takes its points."""
    return as_design(np.random.default_rng(seed).permutation(np.unique(samples, axis=0)), names)
