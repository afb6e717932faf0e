"""hicbayes evolve"""

import argparse
import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.commands import settings_of
from hicbayes.commands.outputs import set_aside, write_observables
from hicbayes.config import Campaign
from hicbayes.delimited import as_text
from hicbayes.errors import HicbayesError
from hicbayes.events import in_processes, matter_of, outcomes_dataset
from hicbayes.fields import fields_dataset
from hicbayes.kernels.device import CPU, select_device
from hicbayes.observables.catalogue import CHARGED, Cut, Quantity
from hicbayes.observables.classes import JACKKNIFE_GROUPS
from hicbayes.observables.cuts import measure
from hicbayes.physics.collision import Event, Matter, cropped, run_batch, run_events
from hicbayes.physics.evolution import LONGEST_LIFETIME, EventFailure
from hicbayes.profiles.files import read_profiles
from hicbayes.profiles.profile import Profile
from hicbayes.profiles.reading import CUT_OFF, Reading, as_energy, edge_over_peak
from hicbayes.progress import log, progress
from hicbayes.store import schemas
from hicbayes.store.atomic import move, scratch_for
from hicbayes.store.files import read_parts, write, write_parts, write_table

MOST_SNAPSHOT_CELLS = 50_000_000
MOST_PROFILES = 200_000
FLOW_CUT = Cut(0.2, 3, 0.8)
_CELLS_PER_TASK = {"cpu": 300_000, "gpu": 10_000_000}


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
    if first.tau and "tau_0" not in settings_of(options).model.model_fields_set:
        changes.append(f"model.tau_0={first.tau}")
    return settings_of(options, *changes)


def _survey(profiles: Iterable[Profile], matter: Matter) -> int:
    """Reads them all before any is run, and says what they hold. Returns how many there are."""
    model, rows = matter.model, []
    for profile in itertools.islice(profiles, MOST_PROFILES + 1):
        state, gamma = matter.eos.at_energy_density(profile.density), 1.0
        if profile.motion is not None:
            gamma = np.sqrt(1 + profile.motion[0] ** 2 + profile.motion[1] ** 2)
        entropy = (state.entropy_density * gamma)[profile.density > 0].sum() * model.tau_0 * model.dx**2
        rows.append((profile.name, entropy, state.temperature.max(), edge_over_peak(profile.density)))
    table = pd.DataFrame(rows, columns=["name", "entropy", "peak", "edge"])
    if len(table) > MOST_PROFILES:
        raise HicbayesError(f"the limit is {MOST_PROFILES} profiles")
    if table.peak.max() <= model.t_freeze_out:
        raise HicbayesError(
            f"{table.name[0]} is nowhere hotter than model.t_freeze_out: check that its unit is GeV/fm^3"
        )
    entropy, peak = (
        " to ".join(dict.fromkeys(f"{end:.4g}" for end in (own.min(), own.max())))
        for own in (table.entropy, 1000 * table.peak)
    )
    log.info(
        f"{len(table)} {'profile' if len(table) == 1 else 'profiles'} at dx = {model.dx:g} fm "
        f"and tau = {model.tau_0:g} fm, with dS/d eta = {entropy} and a peak temperature of {peak} MeV"
    )
    if len(cut := table[(table.edge > CUT_OFF) & (table.peak > model.t_freeze_out)]):
        worst = cut.loc[cut.edge.idxmax()]
        log.warning(
            f"Matter is cut off at the edge of {len(cut)} of them, which loses entropy and distorts the flow. In "
            f"{worst['name']} the energy density there is {worst.edge:.0%} of the peak: make the grid larger"
        )
    return len(table)


def _dataset(outcomes: list, profiles: list[Profile], matter: Matter) -> xr.Dataset:
    events = outcomes_dataset(outcomes, [matter.parameters] * len(outcomes), matter.hadrons)
    return events.assign(profile=("event", [profile.name for profile in profiles]))


def _evolve(profiles: list[Profile], campaign: Campaign) -> xr.Dataset:
    matter = matter_of(campaign.parameters, campaign.model, select_device(campaign.device))
    order = np.argsort([-profile.density.sum() for profile in profiles], kind="stable")  # a batch fits its largest
    events = (cropped(Event(matter, profiles[i].density, profiles[i].motion)) for i in order)
    try:
        with threadpool_limits(1):
            outcomes = list(run_events(events))
    except EventFailure as error:
        raise HicbayesError(f"{profiles[order[error.event]].name} failed\n{error}") from None
    return _dataset([outcomes[place] for place in np.argsort(order)], profiles, matter)


def _tasks(profiles: Iterable[Profile], cells: int) -> Iterator[list[Profile]]:
    task: list[Profile] = []
    for profile in profiles:
        task.append(profile)
        if sum(one.density.size for one in task) >= cells:
            yield task
            task = []
    if task:
        yield task


def _write_events(profiles: Iterable[Profile], count: int, campaign: Campaign, cores: int, store: Path) -> None:
    device, work = select_device(campaign.device).name, functools.partial(_evolve, campaign=campaign)
    tasks = _tasks(profiles, _CELLS_PER_TASK[device])
    first = list(itertools.islice(tasks, cores))

    def parts() -> Iterator[xr.Dataset]:
        done = 0
        with progress(f"events on the {device.upper()}", count) as bar:
            for part in in_processes(work, itertools.chain(first, tasks), len(first) if device == "cpu" else 1):
                size = part.sizes["event"]
                yield part.assign(block=("event", np.arange(done, done + size) % JACKKNIFE_GROUPS))
                done += size
                bar.update(size)

    write_parts(parts(), "event", schemas.EVENTS, store, campaign)


def _write_with_snapshots(profile: Profile, times: list[float], campaign: Campaign, folder: Path) -> None:
    model = campaign.model
    if not all(model.tau_0 <= time <= LONGEST_LIFETIME for time in times):
        raise HicbayesError(f"--snapshots must lie between model.tau_0 = {model.tau_0:g} and {LONGEST_LIFETIME:g} fm")
    if len(times) * profile.density.size > MOST_SNAPSHOT_CELLS:
        raise HicbayesError(f"--snapshots may hold {MOST_SNAPSHOT_CELLS:.0e} cells in all: ask for fewer")
    matter = matter_of(campaign.parameters, model, select_device(campaign.device))
    (outcome,) = run_batch([Event(matter, profile.density, profile.motion)], times)
    write(_dataset([outcome], [profile], matter), schemas.EVENTS, folder / "events.zarr", campaign)
    write(fields_dataset(outcome.snapshots, times, matter), schemas.FIELDS, folder / "fields.zarr", campaign)


def run(options: argparse.Namespace) -> None:
    reading, out = Reading(options.entropy, options.energy, options.order == "xy"), options.out
    if not all(0 < number < np.inf for number in (*reading[:2], options.cores) if number is not None):
        raise HicbayesError("--entropy, --energy and --cores must be positive numbers")
    if any(path.resolve() == out.resolve() for path in options.profiles):
        raise HicbayesError("--out must not be the folder of the profiles, or its tables would be taken for some")
    campaign = _settings(options)
    matter = matter_of(campaign.parameters, campaign.model, CPU)

    def profiles() -> Iterator[Profile]:
        return (as_energy(one, reading, matter.eos, campaign.model) for one in read_profiles(options.profiles))

    count = _survey(profiles(), matter)
    if options.snapshots and count > 1:
        raise HicbayesError(f"--snapshots takes one profile, not {count}")
    with scratch_for(out / "events.zarr") as scratch:
        if options.snapshots:
            _write_with_snapshots(next(profiles()), options.snapshots, campaign, scratch)
        else:
            _write_events(profiles(), count, campaign, options.cores, scratch / "events.zarr")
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
