"""The events stage: full simulations, as a dataset."""

import collections
import functools
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.errors import HicbayesError
from hicbayes.kernels.device import Device, select_device
from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import averages_with_errors
from hicbayes.observables.cuts import sample_of
from hicbayes.physics.collision import Event, Matter, Outcome, ekrt_events, run_events
from hicbayes.physics.evolution import EventFailure, History
from hicbayes.physics.hadrons import HadronTable
from hicbayes.physics.model import Model
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.physics.spectra.boost import HARMONICS, PT
from hicbayes.physics.spectra.validity import is_valid
from hicbayes.progress import progress
from hicbayes.seeds import Block
from hicbayes.store.files import join_events
from hicbayes.tables import load_hadrons

_GPU_EVENTS_PER_TASK = 1000  # enough to fill several batches, each with events of like size


class Run(NamedTuple):
    """A stratified block of events at one parameter point."""

    block: Block
    parameters: Parameters
    only: tuple[int, ...] | None = None  # the places in the block of the events to run, if not all

    @property
    def places(self) -> list[int]:
        return list(range(self.block.events) if self.only is None else self.only)


def outcomes_dataset(outcomes: Sequence[Outcome], parameters: Sequence[Parameters], hadrons: HadronTable) -> xr.Dataset:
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
            "parameters": (("event", "parameter"), [list(point.model_dump().values()) for point in parameters]),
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
            "parameter": list(Parameters.model_fields),
        },
    )


@functools.lru_cache(maxsize=1)
def matter_of(parameters: Parameters, model: Model, device: Device) -> Matter:
    return Matter(parameters, model, load_hadrons(model.hadrons), device)


def _simulate(runs: Sequence[Run], model: Model, device_name: str) -> xr.Dataset:
    device = select_device(device_name)
    collisions = [
        stratified_collisions(run.block.system, run.block.events, run.block.seed).take(np.array(run.places))
        for run in runs
    ]
    origin = [(run, i) for run in runs for i in run.places]
    nucleons = np.concatenate([sample.nucleons for sample in collisions])
    # A batch's grid fits its largest event. So the blocks of one point are merged, by centrality.
    points = list(dict.fromkeys(run.parameters for run in runs))
    point = np.repeat([points.index(run.parameters) for run in runs], [len(run.places) for run in runs])
    order = np.lexsort((np.array([i / run.block.events for run, i in origin]), point))

    def initial_states() -> Iterator[Event]:
        for parameters, members in zip(points, np.split(order, np.bincount(point).cumsum()[:-1]), strict=True):
            yield from ekrt_events(runs[0].block.system, nucleons[members], matter_of(parameters, model, device))

    try:
        with threadpool_limits(1):  # cores are used by processes, and sums then come out the same on any number
            found = list(run_events(initial_states()))
    except EventFailure as error:
        (block, parameters, _), index = origin[order[error.event]]
        where = f"event {index} of {block.events} in the {block.system.name} block with seed {list(block.seed)}"
        raise HicbayesError(f"{where} failed, at {parameters}\n{error}") from None
    outcomes = [found[place] for place in np.argsort(order)]
    dataset = outcomes_dataset(outcomes, [run.parameters for run, _ in origin], load_hadrons(model.hadrons))
    return dataset.assign(
        block=("event", [run.block.number for run, _ in origin]),
        impact_parameter=("event", np.concatenate([sample.impact_parameter for sample in collisions])),
        nucleons=(("event", "nucleus", "nucleon", "axis"), nucleons),
    ).assign_coords(axis=["x", "y"])


def in_processes[Task](
    work: Callable[[Task], xr.Dataset], tasks: Iterable[Task], processes: int
) -> Iterator[xr.Dataset]:
    """In order. Only a few tasks wait at a time, so that finished events never pile up."""
    if processes == 1:
        yield from map(work, tasks)
        return
    pending: collections.deque[Future[xr.Dataset]] = collections.deque()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) >= 2 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _end_with_parent() -> None:
    """A worker of a killed command would otherwise wait for its next task for ever."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, args=(multiprocessing.parent_process(),), daemon=True).start()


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
