"""The events stage: full simulations, as a dataset."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.kernels.device import Device, select_device
from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import averages_with_errors
from hicbayes.observables.cuts import sample_of
from hicbayes.physics.chain import Chain, chain_of
from hicbayes.physics.collision import Event, Matter, Outcome, run_events
from hicbayes.physics.evolution import EventFailure, History
from hicbayes.physics.hadronic.boost import HARMONICS, PT
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.hadronic.validity import is_valid
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.collisions import ARRAYS, Collisions, join
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import system_at
from hicbayes.physics.parameters import Point
from hicbayes.physics.prehydro.starting import events_of
from hicbayes.physics.seeds import Block
from hicbayes.store.files import join_events
from hicbayes.support.errors import HicbayesError
from hicbayes.support.processes import in_processes
from hicbayes.support.progress import progress

_GPU_EVENTS_PER_TASK = 1000  # enough to fill several batches, each with events of like size


class Run(NamedTuple):
    """A stratified block of events at one parameter point."""

    block: Block
    parameters: Point  # narrowed to the block's system
    only: tuple[int, ...] | None = None  # the places in the block of the events to run, if not all

    @property
    def places(self) -> list[int]:
        return list(range(self.block.events) if self.only is None else self.only)


def outcomes_dataset(outcomes: Sequence[Outcome], parameters: Sequence[Point], hadrons: HadronTable) -> xr.Dataset:
    spectra, final = np.array([outcome.spectra for outcome in outcomes], np.complex64), hadrons.final_charged
    valid = is_valid(spectra, np.array([outcome.ideal_spectrum for outcome in outcomes]))[:, :, None]
    parts = {"": np.where(valid, spectra, np.nan), "_tail": np.where(valid, 0, spectra)}
    history = zip(History._fields, np.array([outcome.history for outcome in outcomes]).T, strict=True)
    return xr.Dataset(
        {
            **{f"spectrum{end}": (("event", "species", "pt"), part[:, :, 0].real) for end, part in parts.items()},
            **{
                f"flow_vector{end}": (("event", "species", "harmonic", "pt"), part[:, :, 1:])
                for end, part in parts.items()
            },
            "parameters": (("event", "parameter"), [list(point.values()) for point in parameters]),
            "status": ("event", [outcome.status for outcome in outcomes]),
            "final_entropy": ("event", [outcome.final_entropy for outcome in outcomes]),
            "floor_fraction": ("event", [outcome.floor_fraction for outcome in outcomes]),
            **{name: ("event", column) for name, column in history},
        },
        coords={
            "species": hadrons.ids[final],
            "mass": ("species", hadrons.mass[final]),
            "harmonic": HARMONICS[1:],
            "pt": PT,
            "parameter": list(parameters[0]),
        },
    )


@functools.lru_cache(maxsize=1)
def _matter(parameters: Point, chain: Chain, device: Device) -> Matter:
    return Matter(parameters, chain.model, load_hadrons(chain.model.hadrons), device)


def matter_of(parameters: Point, model: Model, device: Device) -> Matter:
    return _matter(parameters, chain_of(model), device)


def with_collisions(events: xr.Dataset, collisions: Collisions, block: Sequence[int]) -> xr.Dataset:
    return events.assign(
        block=("event", list(block)),
        impact_parameter=("event", collisions.impact_parameter),
        nucleons=(("event", "nucleus", "nucleon", "axis"), collisions.nucleons),
        participants=(("event", "nucleus", "nucleon"), collisions.participants),
        seed=("event", collisions.seed),
    ).assign_coords(axis=["x", "y"])


def collisions_in(events: xr.Dataset, system: System) -> Collisions:
    """Those that stored events were made from."""
    return Collisions(system, *(events[name].values for name in ARRAYS))


def _simulate(runs: Sequence[Run], model: Model, device_name: str) -> xr.Dataset:
    device, chain = select_device(device_name), chain_of(model)
    collisions = join(
        [
            chain.collisions(run.block.system, run.parameters, run.block.events, run.block.seed).take(
                np.array(run.places)
            )
            for run in runs
        ]
    )
    origin = [(run, i) for run in runs for i in run.places]
    # The blocks of one point are merged, by centrality, so that a group holds events of like size.
    points = list(dict.fromkeys(run.parameters for run in runs))
    point = np.repeat([points.index(run.parameters) for run in runs], [len(run.places) for run in runs])
    order = np.lexsort((np.array([i / run.block.events for run, i in origin]), point))

    def initial_states() -> Iterator[Event]:
        for parameters, members in zip(points, np.split(order, np.bincount(point).cumsum()[:-1]), strict=True):
            own = replace(collisions.take(members), system=system_at(runs[0].block.system, parameters))
            yield from events_of(own, _matter(parameters, chain, device))

    try:
        with threadpool_limits(1):  # cores are used by processes, and sums then come out the same on any number
            found = list(run_events(initial_states()))
    except EventFailure as error:
        (block, parameters, _), index = origin[order[error.event]]
        where = f"event {index} of {block.events} in the {block.system.name} block with seed {list(block.seed)}"
        raise HicbayesError(f"{where} failed, at {parameters}\n{error}") from None
    outcomes = [found[place] for place in np.argsort(order)]
    dataset = outcomes_dataset(outcomes, [run.parameters for run, _ in origin], load_hadrons(model.hadrons))
    return with_collisions(dataset, collisions, [run.block.number for run, _ in origin])


def simulate_in_parts(
    runs: Sequence[Run], model: Model, device: str = "auto", processes: int = 1
) -> Iterator[xr.Dataset]:
    """The events of all these runs, which are of one system, in order. Each part holds whole runs."""
    on_gpu = select_device(device).name == "gpu"
    # On a CPU, small tasks balance the cores and keep the progress moving.
    size = max(1, _GPU_EVENTS_PER_TASK // max(run.block.events for run in runs)) if on_gpu else 1
    tasks = [runs[start : start + size] for start in range(0, len(runs), size)]
    work = functools.partial(_simulate, model=model, device_name=device)
    processes = 1 if on_gpu else min(processes, len(tasks))
    with progress(f"{runs[0].block.system.name} events", sum(len(run.places) for run in runs)) as bar:
        for part in in_processes(work, tasks, processes):
            bar.update(part.sizes["event"])
            yield part


def simulate(runs: Sequence[Run], model: Model, device: str = "auto", processes: int = 1) -> xr.Dataset:
    """The events of all these runs, which are of one system, in order."""
    return join_events(simulate_in_parts(runs, model, device, processes))


def observables_of(events: xr.Dataset, series: list[Series]) -> xr.Dataset:
    """Class averages of full events at one parameter point, with their sampling errors."""
    return averages_with_errors(sample_of(events, series), events.block.values, series)
