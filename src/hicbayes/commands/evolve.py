"""hicbayes evolve"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.commands import settings_of
from hicbayes.commands.earlier import set_aside
from hicbayes.commands.outputs import write_observables
from hicbayes.config import Campaign
from hicbayes.kernels.device import CPU
from hicbayes.observables.catalogue import CHARGED, Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.profiles.evolving import evolve_in_parts, evolve_with_snapshots, matter_for, survey
from hicbayes.profiles.files import read_profiles
from hicbayes.profiles.profile import Profile
from hicbayes.profiles.reading import Reading, as_energy
from hicbayes.store import schemas
from hicbayes.store.atomic import move, scratch_for
from hicbayes.store.files import read_parts, write, write_parts, write_table
from hicbayes.support.delimited import as_text
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log

FLOW_CUT = Cut(0.2, 3, 0.8)


def hadrons_table(events: xr.Dataset) -> pd.DataFrame:
    """For each event, one row for all charged particles and one for each species."""
    tables, harmonics = [], events.harmonic.values
    for species in [CHARGED, *events.species.values]:
        quantities = [Quantity("yield", species, 0, Cut()), Quantity("mean_pt", species, 0, Cut())]
        quantities += [Quantity("flow", species, n, FLOW_CUT) for n in harmonics]
        count, mean_pt, *flows = measure(events, quantities).values()
        columns = {"species": species or "charged", "yield": count, "mean_pt": mean_pt}
        for n, flow in zip(harmonics, flows, strict=True):
            columns |= {f"v{n}": abs(flow), f"psi{n}": np.angle(flow) / n}
        tables.append(pd.DataFrame(columns | {"profile": list(map(as_text, events.profile.values))}))
    return pd.concat(tables).sort_index(kind="stable")


def _settings(options: argparse.Namespace) -> Campaign:
    """With the first profile's spacing and time, unless the user gives them."""
    first = next(read_profiles(options.profiles), None)
    if first is None:
        raise HicbayesError(f"{options.profiles[0]} holds no profile")
    if (dx := options.dx or first.dx) is None:
        raise HicbayesError(f"{first.name} does not say its spacing: give --dx")
    changes = [f"model.dx={dx}", *([f"systems={options.system}"] if options.system else [])]
    given = settings_of(options)
    if first.tau and "tau_0" not in {*given.model.model_fields_set, *given.parameters}:
        changes.append(f"model.tau_0={first.tau}")
    return settings_of(options, *changes)


def run(options: argparse.Namespace) -> None:
    reading, out = Reading(options.entropy, options.energy, options.order == "xy"), options.out
    if not all(0 < number < np.inf for number in (*reading[:2], options.cores) if number is not None):
        raise HicbayesError("--entropy, --energy and --cores must be positive numbers")
    if any(path.resolve() == out.resolve() for path in options.profiles):
        raise HicbayesError("--out must not be the folder of the profiles, or its tables would be taken for some")
    campaign = _settings(options)
    matter = matter_for(campaign, CPU)

    def profiles() -> Iterator[Profile]:
        return (as_energy(one, reading, matter) for one in read_profiles(options.profiles))

    count = survey(profiles(), matter)
    if options.snapshots and count > 1:
        raise HicbayesError(f"--snapshots takes one profile, not {count}")
    with scratch_for(out / "events.zarr") as scratch:
        if options.snapshots:
            events, fields = evolve_with_snapshots(next(profiles()), options.snapshots, campaign)
            write(events, schemas.EVENTS, scratch / "events.zarr", campaign)
            write(fields, schemas.FIELDS, scratch / "fields.zarr", campaign)
        else:
            finished = evolve_in_parts(profiles(), count, campaign, options.cores)
            write_parts(finished, "event", schemas.EVENTS, scratch / "events.zarr", campaign)
        parts = read_parts(schemas.EVENTS, scratch / "events.zarr", "event")
        write_table(pd.concat(map(hadrons_table, parts)), scratch / "hadrons.csv")
        set_aside(out)
        for path in sorted(scratch.glob("[!.]*")):
            move(path, out / path.name)
    if count > 1:
        write_observables(out / "events.zarr", campaign)
    else:
        (event,) = read_parts(schemas.EVENTS, out / "events.zarr", "event")
        log.info(f"Status {event.status.item()}, at {event.lifetime.item():.2f} fm. Wrote {out}")
