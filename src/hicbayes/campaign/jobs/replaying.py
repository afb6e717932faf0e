"""Runs some stored events again, with the present code, and compares them."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.events import EventSet, range_of
from hicbayes.campaign.jobs.hydro import hypercube_design, run_set, runs_of
from hicbayes.campaign.plan import Plan
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Point
from hicbayes.store import schemas
from hicbayes.store.files import read

TOLERANCE = 1e-3
_EXTREMES = ("initial_entropy", "lifetime", "regulated_fraction", "floor_fraction", "decoupled_fraction")
_STORES = 2  # that are read, of each set


def telling_events(events: xr.Dataset, count: int) -> np.ndarray:
    """The extreme ones, and then others from all over."""
    extremes = [pick(events[name].values) for name in _EXTREMES for pick in (np.argmax, np.argmin)]
    others = np.random.default_rng(0).permutation(events.sizes["event"])
    return np.sort(list(dict.fromkeys([*extremes[: count * 2 // 3], *others]))[:count])


def difference(stored: xr.Dataset, again: xr.Dataset) -> str:
    """The first thing in which some event differs by more than the tolerance, or nothing."""
    if set(stored.variables) - set(again.variables) or not stored.coords.equals(again.coords):
        return "it gives other arrays, species or nodes"

    def size(values: xr.DataArray) -> xr.DataArray:
        """Of each event, and of each species where there are some."""
        return (abs(values) ** 2).sum([dim for dim in values.dims if dim not in ("event", "species")]) ** 0.5

    spectra = [f"{name}{end}" for name in ("spectrum", "flow_vector") for end in ("", "_tail")]
    for name in ["parameters", "block", "nucleons", "impact_parameter", "initial_entropy", *spectra, "final_entropy"]:
        scale = size(stored.spectrum.fillna(stored.spectrum_tail) if name in spectra else stored[name])
        if stored[name].shape != again[name].shape:
            return f"`{name}` has another shape"
        miss = float((size(again[name].fillna(0) - stored[name].fillna(0)) / (scale + 1e-30)).max())
        if not miss <= TOLERANCE:
            return f"run again, `{name}` differs by up to {miss:.2g} of its size, where {TOLERANCE:g} is allowed"
    return ""


def departure(plan: Plan, system: System, chosen: EventSet, stores: list[Path], count: int) -> str:
    design = None
    if chosen.hypercube is not None:
        design = hypercube_design(plan.campaign, chosen.hypercube, chosen.points).design.values
    stores = [stores[i] for i in np.unique(np.linspace(0, len(stores) - 1, _STORES).astype(int))]
    for store in stores:
        stored, runs = read(schemas.EVENTS, store), runs_of(plan, system, chosen, range_of(store), design)
        origins = [(run, place) for run in runs for place in run.places]
        if len(origins) != stored.sizes["event"]:
            return "it cuts them into other blocks"
        rows, again = telling_events(stored, -(-count // len(stores))), []
        for run in dict.fromkeys(origins[row][0] for row in rows):
            own_rows = [row for row in rows if origins[row][0] is run]
            if chosen.design is not None and design is None:  # points of a posterior, which stay once drawn
                run = run._replace(parameters=Point(stored.parameters[own_rows[0]].to_series().items()))
            again.append(run._replace(only=tuple(origins[row][1] for row in own_rows)))
        if found := difference(stored.isel(event=rows), run_set(plan, chosen, again, "cpu")):
            return found
    return ""
