"""Whole events: from the fluid's first state to hadron spectra."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.chain import chain_of
from hicbayes.physics.evolution import EventFailure, Evolution, Failure, History, evolve, joined
from hicbayes.physics.freezeout.surface import Surface
from hicbayes.physics.hadronic.moments import entropy_outflow, surface_moments
from hicbayes.physics.hadronic.response import Response, Spectra, spectra_of
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.hydro.fluid import Fluid, Start
from hicbayes.physics.hydro.medium import medium_table
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.model import Model
from hicbayes.physics.numbers import model_at
from hicbayes.physics.parameters import Point

_LEAST_SIDE = 32  # cells that even the smallest event takes up, with its margin
_BATCHES_PER_GROUP = {
    "cpu": 5,
    "reference": 5,
    "gpu": 2,
}  # on a CPU, to read the response costs as much as a small event
_LEAST_ENTROPY_KEPT = 0.7  # viscosity only adds entropy; the rest is room for a coarse grid
_ENTROPY_OF_A_HADRON = 4  # a droplet of a few cells can lose this much, and no centrality class holds one


class Matter:
    """The tables of one parameter point."""

    def __init__(self, parameters: Point, model: Model, hadrons: HadronTable, device: Device):
        self.parameters, self.hadrons, self.device = parameters, hadrons, device
        self.chain, self.model = chain_of(model), model_at(model, parameters)
        self.eos = self.chain.equation_of_state(hadrons, parameters)
        self.table = medium_table(self.eos, self.chain.viscosity, parameters, self.model)

    @functools.cached_property
    def response(self) -> Response:
        return Response(self.hadrons, self.eos, self.model, self.device)


class Event(NamedTuple):
    matter: Matter
    energy_density: Array  # [y, x] at its start, GeV/fm^3
    motion: Array | None = None  # the flow and the stresses, as in `Start`
    streamed_until: float | None = None  # fm

    @property
    def start(self) -> float:
        return self.streamed_until or self.matter.model.tau_0

    @property
    def for_hydrodynamics(self) -> Start:
        return Start(self.energy_density, self.start, self.motion)

    def within(self, rows: np.ndarray, columns: np.ndarray) -> "Event":
        """Cut to the rectangle that holds the marked rows and columns."""
        window = (..., *(slice(used[0], used[-1] + 1) for used in map(np.flatnonzero, (rows, columns))))
        motion = None if self.motion is None else self.motion[window]
        return self._replace(energy_density=self.energy_density[window], motion=motion)


class Outcome(NamedTuple):
    spectra: np.ndarray  # complex [species, harmonic, p_T]: dN/(dy dp_T) <exp(i n phi)>, 1/GeV
    ideal_spectrum: np.ndarray  # [species, p_T]: dN/(dy dp_T) without delta f
    history: History
    final_entropy: float  # dS/d eta_s through the surface
    floor_fraction: float  # the part of it that was still coupled at model.t_floor
    snapshots: list[State]

    @property
    def status(self) -> str:
        if self.history.lifetime == 0:
            return "never_coupled"
        return "reached_floor" if self.floor_fraction > 0.01 else "frozen_out"


def _matters(events: Sequence[Event]) -> tuple[list[Matter], np.ndarray]:
    """The distinct ones, and which of them each event has."""
    places = {matter: place for place, matter in enumerate(dict.fromkeys(event.matter for event in events))}
    return list(places), np.array([places[event.matter] for event in events])


def _evolved(events: Sequence[Event], snapshot_times: Sequence[float] | None = None) -> Evolution:
    matters, matter_of = _matters(events)
    starts, tables = [event.for_hydrodynamics for event in events], np.array([matter.table for matter in matters])
    fluid = Fluid(starts, tables, matter_of, matters[0].model, matters[0].device)
    return evolve(fluid, snapshot_times or (), None if snapshot_times is None else events[0].energy_density.shape)


def emit(surface: Surface, events: Sequence[Event]) -> tuple[Spectra, np.ndarray]:
    """The hadrons of these events, and their entropy as `entropy_outflow` gives it."""
    matters, matter_of = _matters(events)
    device, products = matters[0].device, []
    moments = surface_moments(surface, [matter.response.cooling for matter in matters], matter_of, device)
    for start, end in itertools.pairwise(np.r_[0, 1 + np.flatnonzero(np.diff(matter_of)), len(events)]):
        products.append((matter := events[start].matter).response.products(moments[start:end]))
        if matter is not events[-1].matter:  # only the last one's events can go on in the next batch
            matter.response.release()
    return spectra_of(device.to_host(device.xp.concatenate(products))), device.to_host(entropy_outflow(moments))


def _outcomes(events: Sequence[Event], evolution: Evolution) -> list[Outcome]:
    spectra, outflow = emit(evolution.surface, events)
    outcomes = []
    for event, (viscous, ideal, (entropy, at_floor)) in enumerate(zip(*spectra, outflow, strict=True)):
        record = History(*(column[event] for column in evolution.history))
        coupled = record.initial_entropy * (1 - record.decoupled_fraction)
        if record.lifetime and entropy < _LEAST_ENTROPY_KEPT * coupled - _ENTROPY_OF_A_HADRON:
            raise EventFailure(event, Failure.ENTROPY_LOST)
        outcomes.append(Outcome(viscous, ideal, record, entropy, at_floor / max(entropy, 1e-30), evolution.snapshots))
    return outcomes


def run_batch(events: Sequence[Event], snapshot_times: Sequence[float] | None = None) -> list[Outcome]:
    """Evolve events side by side. Snapshot times, even none, are for one event, evolved whole at model.dx."""
    return _outcomes(events, _evolved(events, snapshot_times))


def _shape(event: Event) -> np.ndarray:
    return np.maximum(event.energy_density.shape, _LEAST_SIDE)


def _groups(events: Iterable[Event]) -> Iterator[list[Event]]:
    """Events whose hadrons are emitted together."""
    group, cells = list[Event](), 0
    for event in events:
        device = event.matter.device
        # On a CPU, mixing points gains nothing, and keeping them apart makes results the same bit for bit.
        new_point = device.name != "gpu" and group and event.matter is not group[-1].matter
        if new_point or cells > _BATCHES_PER_GROUP[device.name] * device.batch_cells:
            yield group
            group, cells = [], 0
        group.append(event)
        cells += _shape(event).prod()
    if group:
        yield group


def _batches(events: Sequence[Event]) -> Iterator[np.ndarray]:
    """The places of events of like size, since a batch's grid fits its largest and lasts as long."""
    shapes = np.array([_shape(event) for event in events])
    left = np.argsort(-shapes.prod(axis=1), kind="stable")
    while len(left):
        cells = np.maximum.accumulate(shapes[left]).prod(axis=1) * np.arange(1, len(left) + 1)
        batch, left = np.split(left, [max(1, (cells <= events[0].matter.device.batch_cells).sum())])
        yield batch


def run_events(events: Iterable[Event]) -> Iterator[Outcome]:
    """Outcomes in the order of the events. Memory is that of a few batches."""
    done = 0
    for group in _groups(events):
        batches, evolutions = list(_batches(group)), []
        for batch in batches:
            with _numbered(done + batch):
                evolutions.append(_evolved([group[place] for place in batch]))
        with _numbered(done + np.arange(len(group))):
            outcomes = _outcomes(group, joined(evolutions, batches))
        yield from outcomes
        done += len(group)


@contextlib.contextmanager
def _numbered(numbers: np.ndarray) -> Iterator[None]:
    """Gives a failed event its number among all."""
    try:
        yield
    except EventFailure as error:
        raise EventFailure(int(numbers[error.event]), error.failure) from None
