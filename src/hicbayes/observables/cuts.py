"""Single-event quantities, from the stored spectra and an experiment's cuts."""

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline

from hicbayes.observables.catalogue import CHARGED, Cut, Quantity, Series, quantities_of
from hicbayes.observables.classes import Sample

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)


def integration_weights(pt: np.ndarray, mass: float, cut: Cut, in_pseudorapidity: bool, power: int = 0) -> np.ndarray:
    """w such that w @ dN/(dy dp_T) is the integral of p_T^power over the cut, per unit of (pseudo)rapidity."""

    def stretch(values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / 0.25)

    low, high = stretch(np.clip([cut.pt_min, cut.pt_max], 0, pt[-1]))
    s = low + (high - low) * (_NODES + 1) / 2
    fine = 0.25 * np.sinh(s)
    weights = _WEIGHTS * (high - low) / 2 * 0.25 * np.cosh(s) * fine**power
    if in_pseudorapidity:  # the spectrum is flat in y, so the cut in eta only sets the width in y
        weights *= np.arcsinh(fine * np.sinh(cut.eta_max) / np.hypot(mass, fine)) / cut.eta_max
    # Every spectrum vanishes at p_T = 0.
    return weights @ CubicSpline(stretch(np.r_[0, pt]), np.eye(len(pt) + 1)[:, 1:])(s)


def _weights(events: xr.Dataset, quantity: Quantity, power: int = 0) -> np.ndarray:
    """[(species, p_T)]."""
    charged = quantity.species == CHARGED
    counted = 2.0 * np.ones(events.sizes["species"]) if charged else events.species.values == quantity.species
    weights = [integration_weights(events.pt.values, mass, quantity.cut, charged, power) for mass in events.mass.values]
    return (counted[:, None] * weights).ravel()


def _whole(events: xr.Dataset, name: str, **selection: int) -> np.ndarray:
    """[event, (species, p_T)], with the tail: only all of delta f together conserves the energy and the numbers."""
    valid, tail = (events.get(key, events[name]).sel(selection).values for key in (name, f"{name}_tail"))
    return np.where(np.isnan(valid), tail, valid).reshape(len(valid), -1)


def measure(events: xr.Dataset, quantities: list[Quantity]) -> dict[Quantity, np.ndarray]:
    """Flow vectors are complex. An event without hadrons has zero for everything.

    A value is NaN if most of its particles lie where delta f is no correction, or if no particles could have it.
    """
    spectrum, results = _whole(events, "spectrum"), {}
    # Positive where the spectrum is valid, and negative in its tail.
    votes = np.abs(spectrum) * np.where(events.spectrum.isnull().values.reshape(spectrum.shape), -1, 1)
    for quantity in quantities:
        weights = _weights(events, quantity)
        count = spectrum @ weights
        known, divisor = (count >= 0) & (votes @ weights >= 0), np.where(count != 0, count, 1)
        if quantity.kind == "yield":
            value = count
        elif quantity.kind == "mean_pt":
            value = spectrum @ _weights(events, quantity, power=1) / divisor
            known &= value >= 0
        else:
            value = _whole(events, "flow_vector", harmonic=quantity.harmonic) @ weights / divisor
            known &= np.abs(value) <= 1
        results[quantity] = np.where(known, value, np.nan)
    return results


def sample_of(events: xr.Dataset, series: list[Series]) -> Sample:
    return Sample(measure(events, quantities_of(series)), scatter={})


def beyond_delta_f(system: str, series: Series, classes: np.ndarray) -> str:
    """The message for a series that is missing in the marked classes."""
    where = ", ".join(f"{low:g}-{high:g}%" for low, high in np.array(series.classes)[classes])
    return (
        f"{system} {series.observable} at {where}: the range from {series.cut.pt_min:g} to {series.cut.pt_max:g} GeV "
        "lies mostly where delta f is no longer a correction. Under series, lower its pt_min or drop those classes"
    )
