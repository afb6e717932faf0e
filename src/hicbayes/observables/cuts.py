"""Single-event quantities, from the stored spectra and an experiment's cuts."""

import functools
from typing import assert_never

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline

from hicbayes.observables.catalogue import CHARGED, Cut, Quantity, Series, quantities_of
from hicbayes.observables.classes import Sample
from hicbayes.support.errors import HicbayesError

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


@functools.lru_cache(maxsize=4096)
def _species_weights(pt: tuple[float, ...], mass: float, cut: Cut, charged: bool, power: int) -> np.ndarray:
    """Every store of a campaign asks for the same ones."""
    return integration_weights(np.array(pt), mass, cut, charged, power)


def _weights(events: xr.Dataset, quantity: Quantity, power: int = 0) -> np.ndarray:
    """[(species, p_T)]."""
    charged, pt = quantity.species == CHARGED, tuple(events.pt.values.tolist())
    counted = 2.0 * np.ones(events.sizes["species"]) if charged else events.species.values == quantity.species
    weights = [_species_weights(pt, mass, quantity.cut, charged, power) for mass in events.mass.values.tolist()]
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
        if quantity.kind == "own":
            results[quantity] = _own_values(events, quantity)
            continue
        weights = _weights(events, quantity)
        count = spectrum @ weights
        known, divisor = (count >= 0) & (votes @ weights >= 0), np.where(count != 0, count, 1)
        if quantity.kind == "yield":
            value = count
        elif quantity.kind == "mean_pt":
            value = spectrum @ _weights(events, quantity, power=1) / divisor
            known &= value >= 0
        elif quantity.kind == "flow":
            value = _whole(events, "flow_vector", harmonic=quantity.harmonic) @ weights / divisor
            known &= np.abs(value) <= 1
        else:
            assert_never(quantity.kind)
        results[quantity] = np.where(known, value, np.nan)
    return results


class Events:
    """Many events, as a user's observable gets them. Each method returns one number for each event.

    `species` is a PDG id, such as 211, for dN/dy of one charge state, or 0 for dN/d eta of all charged particles.
    A cut that is left out is that of the observable's series.
    """

    def __init__(self, dataset: xr.Dataset, cut: Cut):
        self.dataset, self._cut = dataset, cut
        self.lacking = np.zeros(dataset.sizes["event"], bool)  # whether something that was asked for has no value

    def _measure(self, quantity: Quantity, cuts: dict[str, float]) -> np.ndarray:
        if quantity.species not in (CHARGED, *(known := self.dataset.species.values.tolist())):
            raise HicbayesError(f"the species {quantity.species!r}: choose 0 or one of {known}")
        (values,) = measure(self.dataset, [quantity._replace(cut=self._cut._replace(**cuts))]).values()
        self.lacking |= np.isnan(values)
        return values

    def multiplicity(self, species: int = CHARGED, **cuts: float) -> np.ndarray:
        return self._measure(Quantity("yield", species, 0, self._cut), cuts)

    def mean_pt(self, species: int = CHARGED, **cuts: float) -> np.ndarray:
        """In GeV."""
        return self._measure(Quantity("mean_pt", species, 0, self._cut), cuts)

    def flow(self, n: int, species: int = CHARGED, **cuts: float) -> np.ndarray:
        """The complex V_n = v_n exp(i n psi_n)."""
        if n not in (known := self.dataset.harmonic.values.tolist()):
            raise HicbayesError(f"the harmonic {n!r}: choose one of {known}")
        return self._measure(Quantity("flow", species, n, self._cut), cuts)


def _own_values(dataset: xr.Dataset, quantity: Quantity) -> np.ndarray:
    """[event, ...]. An event without hadrons is not passed to the user's code, and has no value."""
    plugin = quantity.plugin
    assert plugin
    filled, function = (dataset.spectrum > 0).any(["species", "pt"]).values, plugin.load()
    events = Events(dataset.isel(event=filled), quantity.cut)
    with plugin.running(), np.errstate(all="ignore"):
        found = np.asarray(function(events))
    shape = (filled.sum().item(), *(found.shape[1:] if hasattr(function, "average") else ()))
    if found.shape != shape:
        raise HicbayesError(
            f"{plugin} must return the shape {shape} for {shape[0]} events, not {found.shape}. "
            "Several numbers for each event need a method `average`"
        )
    known = plugin.checked(found[~events.lacking], found[~events.lacking].shape, "an event")
    values = np.full((len(filled), *shape[1:]), np.nan)
    values[np.flatnonzero(filled)[~events.lacking]] = known
    return values


def sample_of(events: xr.Dataset, series: list[Series]) -> Sample:
    return Sample(measure(events, quantities_of(series)), scatter={})


def beyond_delta_f(system: str, series: Series, classes: np.ndarray) -> str:
    """The message for a series that is missing in the marked classes."""
    where = ", ".join(f"{low:g}-{high:g}%" for low, high in np.array(series.classes)[classes])
    return (
        f"{system} {series.observable} at {where}: the range from {series.cut.pt_min:g} to {series.cut.pt_max:g} GeV "
        "lies mostly where delta f is no longer a correction. Under series, lower its pt_min or drop those classes"
    )
