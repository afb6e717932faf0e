"""Whole events: from the fluid's first state to hadron spectra."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.chain import chain_of
from hicbayes.physics.evolution import EventFailure, Failure, History, evolve
from hicbayes.physics.freezeout.surface import Surface
from hicbayes.physics.hadronic.response import Response
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.hydro.fluid import Fluid, Start
from hicbayes.physics.hydro.medium import medium_table
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.model import Model
from hicbayes.physics.numbers import model_at
from hicbayes.physics.parameters import Point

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

    def entropy_outflow(self, surface: Surface, events: int) -> np.ndarray:
        """[event, (all of it, the part that leaves at the floor of the temperature)]."""
        if not len(surface.event):
            return np.zeros((events, 2))
        xp, eos = self.device.xp, self.eos
        gamma = xp.sqrt(1 + surface.u_x**2 + surface.u_y**2)
        flux = gamma * surface.normal_tau + surface.u_x * surface.normal_x + surface.u_y * surface.normal_y
        density = xp.interp(surface.temperature, xp.asarray(eos.temperature), xp.asarray(eos.entropy_density))
        parts = density * flux, density * flux * (surface.temperature < 1.0001 * self.model.t_floor)
        return self.device.to_host(xp.stack([xp.bincount(surface.event, part, events) for part in parts], axis=1))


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


def run_batch(events: Sequence[Event], snapshot_times: Sequence[float] | None = None) -> list[Outcome]:
    """Evolve events side by side. Snapshot times, even none, are for one event, of which all matter is then evolved at model.dx."""
    matters = list(dict.fromkeys(event.matter for event in events))
    matter_of = np.array([matters.index(event.matter) for event in events])
    model, device = matters[0].model, matters[0].device
    tables = np.array([matter.table for matter in matters])
    fluid = Fluid([event.for_hydrodynamics for event in events], tables, matter_of, model, device)
    shape = None if snapshot_times is None else events[0].energy_density.shape
    surface, history, snapshots = evolve(fluid, snapshot_times or (), shape)

    outcomes = {}
    for index, matter in enumerate(matters):
        members = np.flatnonzero(matter_of == index).tolist()
        own = surface
        if len(matters) > 1:
            own = surface.take(device.xp.flatnonzero(device.xp.asarray(matter_of == index)[surface.event]))
            own = own._replace(event=device.xp.searchsorted(device.xp.asarray(members), own.event))
        try:
            spectra = matter.response.spectra(own, len(members))
        except EventFailure as error:
            raise EventFailure(members[error.event], error.failure) from None
        if index < len(matters) - 1:
            del matter.response  # each is 100 MB, and only the last one's events can go on in the next batch
        for event, viscous, ideal, (entropy, at_floor) in zip(
            members, *spectra, matter.entropy_outflow(own, len(members)), strict=True
        ):
            record = History(*(column[event] for column in history))
            coupled = record.initial_entropy * (1 - record.decoupled_fraction)
            if record.lifetime and entropy < _LEAST_ENTROPY_KEPT * coupled - _ENTROPY_OF_A_HADRON:
                raise EventFailure(event, Failure.ENTROPY_LOST)
            outcomes[event] = Outcome(viscous, ideal, record, entropy, at_floor / max(entropy, 1e-30), snapshots)
    return [outcomes[event] for event in range(len(events))]


def _batches(events: Iterator[Event]) -> Iterator[list[Event]]:
    batch: list[Event] = []
    largest = np.zeros(2, int)
    for event in events:
        device, shape = event.matter.device, np.array(event.energy_density.shape)
        largest = np.maximum(largest, shape)
        # On a CPU, mixing points gains nothing, and keeping them apart makes results the same bit for bit.
        new_point = device.name != "gpu" and batch and event.matter is not batch[-1].matter
        if batch and (new_point or largest.prod() * (len(batch) + 1) > device.batch_cells):
            yield batch
            batch, largest = [], shape
        batch.append(event)
    if batch:
        yield batch


def run_events(events: Iterator[Event]) -> Iterator[Outcome]:
    """Outcomes in the order of the events. Neighbours of similar size run fastest. Memory is that of one batch."""
    done = 0
    for batch in _batches(events):
        try:
            yield from run_batch(batch)
        except EventFailure as error:
            raise EventFailure(done + error.event, error.failure) from None
        done += len(batch)
