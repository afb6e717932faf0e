"""The time loop: evolves a batch of events until each has frozen out."""

from collections.abc import Callable, Sequence
from enum import Enum
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.program import STRIP_HEIGHT
from hicbayes.physics.freezeout.decoupling import Reader, Slices
from hicbayes.physics.freezeout.surface import Surface, SurfaceFinder
from hicbayes.physics.hydro.fluid import THIN, Fluid, Move
from hicbayes.physics.hydro.layout import Spans, overlap
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.hydro.spacing import next_spacings
from hicbayes.support.errors import HicbayesError

STEPS_PER_SLICE = 3
LONGEST_LIFETIME = 100.0  # fm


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
    snapshots: list[State]  # on the grid of the initial profile


def joined(evolutions: Sequence[Evolution], events: Sequence[np.ndarray]) -> Evolution:
    """As if they had been one batch, in which each had these events."""
    surfaces = (
        one.surface._replace(event=np.asarray(own, np.int32, like=one.surface.event).take(one.surface.event))
        for one, own in zip(evolutions, events, strict=True)
    )
    history = np.concatenate([one.history for one in evolutions], axis=1)[:, np.argsort(np.concatenate(events))]
    return Evolution(Surface(*map(np.concatenate, zip(*surfaces, strict=True))), History(*history), [])


class _Tally(NamedTuple):
    """What the host needs to know of some slices."""

    cells: np.ndarray  # [slice, row]: how many are coupled
    entropy: np.ndarray  # [slice, row]: of those
    regulated_entropy: np.ndarray
    needed: Spans


def _tally(slices: Slices, fluid: Fluid, thinnest: float | None) -> _Tally:
    """The cells that are or may be coupled are needed, and any with more than the `thinnest` energy density."""
    needed = slices.coupled[-1]
    if fluid.model.freeze_out == "dynamical":
        needed = needed | slices.may_couple_again()
    if thinnest:
        needed = needed | (fluid.field(fluid.now, "energy") > thinnest)
    xp, (rows, _, nx) = fluid.device.xp, needed.shape
    bands = needed.reshape(rows, -1, STRIP_HEIGHT, nx).any(axis=2)
    parts = [
        fluid.now.sum(axis=(1, 2, 3))[None],
        slices.coupled.sum(axis=(2, 3), dtype=np.int32),
        *(slices.fields[-2:] * slices.coupled).sum(axis=(3, 4)),  # the two entropies
        *(own.T for own in (bands.any(axis=2), bands.argmax(axis=2), bands[:, :, ::-1].argmax(axis=2))),
    ]
    together = fluid.device.to_host(xp.concatenate(parts, dtype=float))  # in one transfer
    (total,), cells, entropy, regulated, used, left, right = np.split(
        together, np.cumsum([len(own) for own in parts[:-1]])
    )
    if not (finite := np.isfinite(total)).all():
        raise EventFailure(fluid.events[~finite].min(), Failure.NOT_FINITE)
    spans = Spans((used * (left - nx // 2)).T, (used * (nx // 2 - right)).T)
    return _Tally(cells, entropy * fluid.dx**2, regulated * fluid.dx**2, spans)


def _snapshot(fluid: Fluid, tau: float, shape: tuple[int, ...]) -> State:
    back = float((fluid.tau[0] - tau) / fluid.lag[0])
    (grid,) = fluid.device.to_host(fluid.now + back * (fluid.before - fluid.now))
    window = np.tile(grid[:1, :, :1], (shape[0], 1, shape[1]))  # the border is vacuum
    window[overlap(shape, fluid.shape)] = grid[overlap(fluid.shape, shape)]
    return State(*window.swapaxes(0, 1))


def _run_grid(fluid: Fluid, after_step: Callable[[], None]) -> Slices:
    """Takes all the steps on one grid."""
    plan, read = fluid.plan(), np.s_[0, STEPS_PER_SLICE - 1 :: STEPS_PER_SLICE]
    reader = Reader(fluid, plan.tau_after[read], plan.dt[read])
    for step in fluid.steps(plan):
        if step % STEPS_PER_SLICE == 0:
            reader.read(step // STEPS_PER_SLICE - 1)
        after_step()
    return reader.slices()


def evolve(fluid: Fluid, snapshot_times: Sequence[float] = (), shape: tuple[int, ...] | None = None) -> Evolution:
    """Given the `shape` of one event's profile, all its matter is evolved, coupled or not, and its spacing stays."""
    assert shape is None or len(fluid.events) == 1
    finder, starts = SurfaceFinder(fluid), fluid.tau
    lifetime, coupled_entropy, regulated_entropy = np.zeros((3, len(starts)))
    pending, snapshots = sorted(snapshot_times), []

    def take_snapshots() -> None:
        while shape and pending and pending[0] <= fluid.tau[0]:
            snapshots.append(_snapshot(fluid, pending.pop(0), shape))

    reader = Reader(fluid, fluid.tau[None], fluid.lag[None])
    reader.read(0)
    slices, moves = reader.slices(), list[Move]()
    tally = _tally(slices, fluid, THIN / 10 if shape else THIN)
    initial_entropy = fluid.device.to_host(slices.cells.entropy[0].sum(axis=(1, 2), dtype=float)) * fluid.dx**2
    decoupled_fraction = 1 - tally.entropy[0] / np.maximum(initial_entropy, 1e-30)
    radius = fluid.dx * np.sqrt(tally.cells[0] / np.pi)
    while True:
        finder.add(slices, moves)
        events, alive = fluid.events, tally.cells[-1] > 0
        lifetime[events] = np.maximum(lifetime[events], (slices.tau * (tally.cells > 0)).max(axis=0))
        if not alive.any() and not pending:
            break
        if (overdue := alive & (fluid.tau > LONGEST_LIFETIME)).any():
            raise EventFailure(events[overdue].min(), Failure.TIME_LIMIT)

        ratios = next_spacings(alive, fluid.dx, fluid.tau - starts[events], radius[events], fluid.model)
        moves = fluid.regrid(tally.needed, {Fraction(1): np.array([0])} if shape else ratios)
        last_tau = np.concatenate([slices.tau[-1, move.old_rows] for move in moves])
        slices = _run_grid(fluid, take_snapshots)
        tally = _tally(slices, fluid, THIN / 10 if shape else None)
        duration = np.diff(slices.tau, axis=0, prepend=last_tau[None])
        coupled_entropy[fluid.events] += (duration * tally.entropy).sum(axis=0)
        regulated_entropy[fluid.events] += (duration * tally.regulated_entropy).sum(axis=0)

    regulated_fraction = regulated_entropy / np.maximum(coupled_entropy, 1e-30)
    history = History(lifetime, initial_entropy, decoupled_fraction, regulated_fraction)
    return Evolution(finder.surface(), history, snapshots)
