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


def _integral(events: xr.Dataset, values: xr.DataArray, quantity: Quantity, power: int = 0) -> np.ndarray:
    charged = quantity.species == CHARGED
    counted = 2.0 * np.ones(events.sizes["species"]) if charged else events.species.values == quantity.species
    weights = [integration_weights(events.pt.values, mass, quantity.cut, charged, power) for mass in events.mass.values]
    return values.values.reshape(len(values), -1) @ (counted[:, None] * weights).ravel()


def measure(events: xr.Dataset, quantities: list[Quantity]) -> dict[Quantity, np.ndarray]:
    """Flow vectors are complex. An event without hadrons has zero for everything."""
    results = {}
    for quantity in quantities:
        count = _integral(events, events.spectrum, quantity)
        if quantity.kind == "yield":
            results[quantity] = count
            continue
        if quantity.kind == "mean_pt":
            total = _integral(events, events.spectrum, quantity, power=1)
        else:
            total = _integral(events, events.flow_vector.sel(harmonic=quantity.harmonic), quantity)
        results[quantity] = total / np.where(count != 0, count, 1)
    return results


def sample_of(events: xr.Dataset, series: list[Series]) -> Sample:
    return Sample(measure(events, quantities_of(series)), scatter={})
