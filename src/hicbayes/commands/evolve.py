"""hicbayes evolve"""

import argparse

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.commands import settings_of
from hicbayes.commands.outputs import set_aside
from hicbayes.errors import HicbayesError
from hicbayes.events import outcomes_dataset
from hicbayes.fields import fields_dataset
from hicbayes.kernels.device import select_device
from hicbayes.observables.catalogue import CHARGED, Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics.collision import Event, Matter, run_batch
from hicbayes.physics.evolution import LONGEST_LIFETIME
from hicbayes.physics.hydro.medium import LARGEST_ENERGY_DENSITY
from hicbayes.profiles import read_profile
from hicbayes.progress import log
from hicbayes.store import schemas
from hicbayes.store.files import write, write_table
from hicbayes.tables import load_hadrons

MOST_SNAPSHOT_CELLS = 50_000_000
FLOW_CUT = Cut(0.2, 3, 0.8)


def hadrons_table(event: xr.Dataset) -> pd.DataFrame:
    """One row for each species, and one for all charged particles."""
    rows = []
    for species in [CHARGED, *event.species.values]:
        quantities = [Quantity("yield", species, 0, Cut()), Quantity("mean_pt", species, 0, Cut())]
        quantities += [Quantity("flow", species, n, FLOW_CUT) for n in event.harmonic.values]
        count, mean_pt, *flows = (values[0] for values in measure(event, quantities).values())
        row = {"species": species or "charged", "yield": count, "mean_pt": mean_pt}
        for n, flow in zip(event.harmonic.values, flows, strict=True):
            row |= {f"v{n}": abs(flow), f"psi{n}": np.angle(flow) / n}
        rows.append(row)
    return pd.DataFrame(rows)


def run(options: argparse.Namespace) -> None:
    campaign = settings_of(options, f"model.dx={options.dx}")
    model, times, profile = campaign.model, options.snapshots, read_profile(options.profile)
    if not all(model.tau_0 <= time <= LONGEST_LIFETIME for time in times):
        raise HicbayesError(f"--snapshots must lie between model.tau_0 = {model.tau_0:g} and {LONGEST_LIFETIME:g} fm")
    if len(times) * profile.size > MOST_SNAPSHOT_CELLS:
        raise HicbayesError(f"--snapshots may hold {MOST_SNAPSHOT_CELLS:.0e} cells in all: ask for fewer")
    matter = Matter(campaign.parameters, model, load_hadrons(model.hadrons), select_device(campaign.device))
    if options.entropy is not None:
        if not 0 < options.entropy < np.inf:
            raise HicbayesError("--entropy must be a positive number")
        profile = matter.eos.energy_at_entropy(options.entropy * profile / model.tau_0)
    if profile.max() > LARGEST_ENERGY_DENSITY:
        raise HicbayesError(
            f"{options.profile} exceeds {LARGEST_ENERGY_DENSITY:g} GeV/fm^3, the end of the tables: check its unit"
        )
    if profile.max() <= matter.eos.at_temperature(np.array(model.t_freeze_out)).energy_density:
        raise HicbayesError(
            f"{options.profile} is nowhere hotter than model.t_freeze_out: check that its unit is GeV/fm^3"
        )

    options.out.mkdir(parents=True, exist_ok=True)
    log.info(f"Evolving {profile.shape[1]} x {profile.shape[0]} cells on the {matter.device.name.upper()}")
    (outcome,) = run_batch([Event(matter, profile)], times)
    event = outcomes_dataset([outcome], [campaign.parameters], matter.hadrons)
    set_aside(options.out)
    write(event, schemas.EVENTS, options.out / "events.zarr", campaign)
    write_table(hadrons_table(event), options.out / "hadrons.csv")
    if times:
        write(fields_dataset(outcome.snapshots, times, matter), schemas.FIELDS, options.out / "fields.zarr", campaign)
    log.info(f"Status {outcome.status}, at {outcome.history.lifetime:.2f} fm. Wrote {options.out}")
