"""Principal components (Eqs. 15-17)."""

import numpy as np
import xarray as xr

from hicbayes.observables.classes import is_logarithmic, to_model_space
from hicbayes.support.errors import NoResult

# Noise alone gives some component nearly this many times its own variance.
LEAST_SIGNAL, MOST_NOISY_COMPONENTS = 3, 30


def training_values(observables: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised values [point, datum] in the model space, and the centre and scale that undo it."""
    y = to_model_space(observables.value.values[~observables.held_out.values], is_logarithmic(observables))
    for datum in np.flatnonzero(~np.isfinite(y).all(axis=0)):
        name, low = observables.observable.values[datum], observables.centrality_low.values[datum]
        raise NoResult(
            f"{name} from {low:g}% has no usable value at some points: raise the number of events at each, or if those "
            "have no hadrons, end its classes earlier under `series`. The events are kept"
        )
    centre, scale = y.mean(axis=0), y.std(axis=0) + 1e-9
    return (y - centre) / scale, centre, scale


def clear_axes(standardised: np.ndarray, noise: np.ndarray, variance: float) -> np.ndarray:
    """As `principal_axes`, without those that hold little but this noise [datum, datum]."""
    axes = principal_axes(standardised, variance)
    signal = (standardised @ axes.T).var(axis=0) / (np.einsum("ki,ij,kj->k", axes, noise, axes) + 1e-30)
    return axes[(signal > LEAST_SIGNAL) | (np.arange(len(axes)) == 0)][:MOST_NOISY_COMPONENTS]


def principal_axes(standardised: np.ndarray, variance: float) -> np.ndarray:
    """V_k of Eq. 17, transposed: the fewest components that hold this part of the variance."""
    _, singular, axes = np.linalg.svd(standardised, full_matrices=False)
    return axes[: np.searchsorted(np.cumsum(singular**2), variance * (singular**2).sum()) + 1]
