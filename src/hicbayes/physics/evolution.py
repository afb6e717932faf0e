"""The time loop: evolves a batch of events until each has frozen out."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.freezeout.decoupling import Slice, take_slice
from hicbayes.physics.freezeout.surface import Surface, SurfaceFinder
from hicbayes.physics.hydro.fluid import THIN, Fluid
from hicbayes.physics.hydro.scheme import State
from hicbayes.support.errors import HicbayesError

STEPS_PER_SLICE = 4
LONGEST_LIFETIME = 100.0  # fm
_LEAST_ALIVE = 0.7  # of a batch. To drop an event is to copy all others, so several go together


class Failure(Enum):
    NOT_FINITE = "the fields are no longer finite: lower model.courant, or the bounds in model.regulator"
    TIME_LIMIT = f"the fluid is still coupled at {LONGEST_LIFETIME:.0f} fm: raise model.t_floor, or lower c_kn or c_r"
    TOO_FAST = "the flow at freeze-out is beyond the hadron tables: lower c_kn or c_r"
    ENTROPY_LOST = "much less entropy leaves the fluid than it started with: lower model.dx or model.courant"


class EventFailure(HicbayesError):
    def __init__(self, event: int, failure: Failure):
        super().__init__(f"{failure.name.lower()}: {failure.value}")
        self.event, self.failure = event, failure


class History(NamedTuple):
    """One entry per event."""

    lifetime: np.ndarray  # when the last fluid decoupled, fm; 0 if none was ever coupled
    initial_entropy: np.ndarray  # dS/d eta_s at tau_0
    decoupled_fraction: np.ndarray  # the part of that which is outside the surface at tau_0, and emits nothing
    regulated_fraction: np.ndarray  # the part of the coupled entropy at a bound of the regulator, averaged over time


class Evolution(NamedTuple):
    surface: Surface
    history: History
    snapshots: list[list[State]]  # [time][event], on the grid of the event's initial profile


def _coupled_entropies(now: Slice, fluid: Fluid) -> np.ndarray:
    """[(all, at a bound of the regulator), event]."""
    sums = [(now.field(name) * now.coupled).sum(axis=(1, 2)) for name in ("entropy", "regulated_entropy")]
    return fluid.device.to_host(fluid.device.xp.stack(sums)) * fluid.model.dx**2


def _snapshot(fluid: Fluid, tau: float, shapes: Sequence[tuple[int, ...]]) -> list[State]:
    grids = fluid.device.to_host(
        fluid.now + float((tau - fluid.tau[0]) / fluid.clock.lag[0]) * (fluid.now - fluid.before)
    )
    windows = zip(grids, fluid.corner, shapes, strict=True)
    return [State(*grid[y : y + ny, :, x : x + nx].swapaxes(0, 1)) for grid, (y, x), (ny, nx) in windows]


def _padded(now: Slice, growth: tuple[tuple[int, int], ...], fluid: Fluid) -> Slice:
    if not np.any(growth):
        return now
    pad, (in_y, in_x), none = fluid.device.xp.pad, growth, (0, 0)
    readings = pad(now.readings, (none, in_y, none, in_x))
    return Slice(now.tau, readings, pad(now.radius, (none, in_y, in_x)), pad(now.coupled, (none, in_y, in_x)))


def _check_finite(fluid: Fluid) -> None:
    finite = fluid.device.to_host(fluid.device.xp.isfinite(fluid.now).all(axis=(1, 2, 3)))
    if not finite.all():
        raise EventFailure(fluid.events[~finite][0], Failure.NOT_FINITE)


def evolve(fluid: Fluid, snapshot_times: Sequence[float] = (), shapes: Sequence[tuple[int, ...]] = ()) -> Evolution:
    """Given the `shapes` of the profiles, all their matter is evolved, however long ago it decoupled."""
    assert not (snapshot_times and np.ptp(fluid.tau)), "snapshots need events that start together"
    to_host, count = fluid.device.to_host, len(fluid.events)
    finder = SurfaceFinder(fluid)
    lifetime, coupled_entropy, regulated_entropy = np.zeros((3, count))
    pending, snapshots = sorted(snapshot_times), []

    earlier, now = None, take_slice(fluid)
    initial_entropy = to_host(now.field("entropy").sum(axis=(1, 2))) * fluid.model.dx**2
    entropy, regulated = _coupled_entropies(now, fluid)
    decoupled_fraction = 1 - entropy / np.maximum(initial_entropy, 1e-30)
    while True:
        finder.add(earlier, now, fluid.numbers)
        tau = now.tau[fluid.events]
        duration = tau - earlier.tau[fluid.events] if earlier else 0.0
        coupled_entropy[fluid.events] += duration * entropy
        regulated_entropy[fluid.events] += duration * regulated
        alive = entropy > 0
        lifetime[fluid.events[alive]] = tau[alive]
        thinned = alive.mean() < _LEAST_ALIVE
        if thinned:  # a NaN is never cleared, so it is enough to look before an event is dropped
            _check_finite(fluid)
        if not alive.any() and not pending:
            break
        if (overdue := alive & (tau > LONGEST_LIFETIME)).any():
            raise EventFailure(fluid.events[overdue][0], Failure.TIME_LIMIT)
        if thinned and not pending:
            fluid.keep(alive)
            rows: Array = fluid.device.xp.asarray(np.flatnonzero(alive))
            now = Slice(now.tau, now.readings[rows], now.radius[rows], now.coupled[rows])
        elif not alive.all() and not pending:
            fluid.stop(~alive)

        needed = now.coupled | (fluid.field(fluid.now, "energy") > THIN / 10) if shapes else now.coupled
        earlier = _padded(now, fluid.cover(needed), fluid)
        for _ in range(STEPS_PER_SLICE):
            fluid.step()
            while pending and pending[0] <= fluid.tau[0]:
                snapshots.append(_snapshot(fluid, pending.pop(0), shapes))
        now = take_slice(fluid)
        entropy, regulated = _coupled_entropies(now, fluid)

    regulated_fraction = regulated_entropy / np.maximum(coupled_entropy, 1e-30)
    return Evolution(
        finder.surface(), History(lifetime, initial_entropy, decoupled_fraction, regulated_fraction), snapshots
    )
