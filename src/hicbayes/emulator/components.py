"""Principal components (Eqs. 15-17)."""

import numpy as np
import xarray as xr

from hicbayes.errors import NoResult
from hicbayes.observables.classes import is_logarithmic, to_model_space


def training_values(observables: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised values [point, datum] in the model space, and the centre and scale that undo it."""
    y = to_model_space(observables.value.values[~observables.held_out.values], is_logarithmic(observables))
    for datum in np.flatnonzero(~np.isfinite(y).all(axis=0)):
        name, low = observables.observable.values[datum], observables.centrality_low.values[datum]
        raise NoResult(f"{name} from {low:g}% is not usable at some points: raise observables.events")
    centre, scale = y.mean(axis=0), y.std(axis=0) + 1e-9
    return (y - centre) / scale, centre, scale


def principal_axes(standardised: np.ndarray, variance: float) -> np.ndarray:
    """V_k of Eq. 17, transposed: the fewest components that hold this part of the variance."""
    _, singular, axes = np.linalg.svd(standardised, full_matrices=False)
    return axes[: np.searchsorted(np.cumsum(singular**2), variance * (singular**2).sum()) + 1]
