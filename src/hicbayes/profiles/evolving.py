"""Runs a user's profiles through the rest of the model."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.config import Campaign
from hicbayes.events.fields import fields_dataset
from hicbayes.events.simulation import matter_of, outcomes_dataset
from hicbayes.kernels.device import Device, select_device
from hicbayes.observables.classes import JACKKNIFE_GROUPS
from hicbayes.physics.collision import Event, Matter, Outcome, run_batch, run_events
from hicbayes.physics.evolution import LONGEST_LIFETIME, EventFailure
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.prehydro.starting import cropped, start
from hicbayes.profiles.profile import Profile
from hicbayes.profiles.reading import CUT_OFF, edge_over_peak
from hicbayes.support.errors import HicbayesError
from hicbayes.support.processes import in_processes
from hicbayes.support.progress import log, progress

MOST_SNAPSHOT_CELLS = 50_000_000
MOST_PROFILES = 200_000
_CELLS_PER_TASK = {"cpu": 300_000, "gpu": 10_000_000}


def matter_for(campaign: Campaign, device: Device) -> Matter:
    return matter_of(campaign.point_in(campaign.systems[0]), campaign.model, device)


def _event(profile: Profile, matter: Matter) -> Event:
    xp = matter.device.xp
    if profile.holds == "tau_energy":
        return start(xp.asarray(profile.density[None]), profile.holds, matter)[0]
    return Event(matter, xp.asarray(profile.density), None if profile.motion is None else xp.asarray(profile.motion))


def survey(profiles: Iterable[Profile], matter: Matter) -> int:
    """Reads them all before any is run, and says what they hold. Returns how many there are."""
    model, rows = matter.model, []
    for profile in itertools.islice(profiles, MOST_PROFILES + 1):
        event = _event(profile, matter)
        state, gamma = matter.eos.at_energy_density(event.energy_density), 1.0
        if event.motion is not None:
            gamma = np.sqrt(1 + event.motion[0] ** 2 + event.motion[1] ** 2)
        entropy = (state.entropy_density * gamma)[event.energy_density > 0].sum() * event.start * model.dx**2
        rows.append(
            (profile.name, event.start, entropy, 1000 * state.temperature.max(), edge_over_peak(profile.density))
        )
    table = pd.DataFrame(rows, columns=["name", "start", "entropy", "peak", "edge"])
    hot = table.peak > 1000 * model.t_freeze_out
    if len(table) > MOST_PROFILES:
        raise HicbayesError(f"the limit is {MOST_PROFILES} profiles")
    if not hot.any():
        unit = "GeV/fm^2" if matter.chain.streams else "GeV/fm^3"
        raise HicbayesError(f"{table.name[0]} is nowhere hotter than model.t_freeze_out: check that its unit is {unit}")
    tau, entropy, peak = (
        " to ".join(dict.fromkeys(f"{end:.4g}" for end in (own.min(), own.max())))
        for own in (table.start, table.entropy, table.peak)
    )
    log.info(
        f"{len(table)} {'profile' if len(table) == 1 else 'profiles'} at dx = {model.dx:g} fm "
        f"and tau = {tau} fm, with dS/d eta = {entropy} and a peak temperature of {peak} MeV"
    )
    if len(cut := table[(table.edge > CUT_OFF) & hot]):
        worst = cut.loc[cut.edge.idxmax()]
        log.warning(
            f"Matter is cut off at the edge of {len(cut)} of them, which loses entropy and distorts the flow. In "
            f"{worst['name']} the energy density there is {worst.edge:.0%} of the peak: make the grid larger"
        )
    return len(table)


def _dataset(outcomes: Sequence[Outcome], profiles: list[Profile], matter: Matter) -> xr.Dataset:
    events = outcomes_dataset(outcomes, [matter.parameters] * len(outcomes), matter.hadrons)
    return events.assign(profile=("event", [profile.name for profile in profiles]))


def _evolve(profiles: list[Profile], campaign: Campaign) -> xr.Dataset:
    matter = matter_for(campaign, select_device(campaign.device))
    order = np.argsort([-profile.density.sum() for profile in profiles], kind="stable")  # a batch fits its largest
    events = (next(cropped([_event(profiles[i], matter)])) for i in order)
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


def evolve_in_parts(profiles: Iterable[Profile], count: int, campaign: Campaign, cores: int) -> Iterator[xr.Dataset]:
    device, work = select_device(campaign.device).name, functools.partial(_evolve, campaign=campaign)
    tasks, done = _tasks(profiles, _CELLS_PER_TASK[device]), 0
    first = list(itertools.islice(tasks, cores))
    with progress(f"events on the {device.upper()}", count) as bar:
        for part in in_processes(work, itertools.chain(first, tasks), len(first) if device == "cpu" else 1):
            size = part.sizes["event"]
            yield part.assign(block=("event", np.arange(done, done + size) % JACKKNIFE_GROUPS))
            done += size
            bar.update(size)


def evolve_with_snapshots(profile: Profile, times: list[float], campaign: Campaign) -> tuple[xr.Dataset, xr.Dataset]:
    """The event, and its fields on the profile's own grid."""
    if len(times) * profile.density.size > MOST_SNAPSHOT_CELLS:
        raise HicbayesError(f"--snapshots may hold {MOST_SNAPSHOT_CELLS:.0e} cells in all: ask for fewer")
    event = _event(profile, matter := matter_for(campaign, select_device(campaign.device)))
    if not all(event.start - 1e-6 <= time <= LONGEST_LIFETIME for time in times):
        name = "tau_fs" if matter.chain.streams else "model.tau_0"
        raise HicbayesError(f"--snapshots must lie between {name} = {event.start:.7g} and {LONGEST_LIFETIME:g} fm")
    (outcome,) = run_batch([event], times)
    margin, (ny, nx) = (len(event.energy_density) - len(profile.density)) // 2, profile.density.shape
    own_grid = [
        State(*(field[margin : margin + ny, margin : margin + nx] for field in one)) for one in outcome.snapshots
    ]
    return _dataset([outcome], [profile], matter), fields_dataset(own_grid, times, matter)
