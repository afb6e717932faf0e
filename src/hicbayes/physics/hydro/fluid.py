"""A batch of events, each with its own clock and grid spacing, of which only the cells that matter are evolved."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hicbayes.kernels.device import Array, Device
from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT, Kernel, Strip
from hicbayes.physics.hydro.clock import plan_steps
from hicbayes.physics.hydro.layout import BORDER, Spans, overlap, resampled, spans_around
from hicbayes.physics.hydro.medium import FreezeOut, Medium
from hicbayes.physics.hydro.scheme import EMPTY, VACUUM, State, Step, heun_stage, settle
from hicbayes.physics.model import Model, Regulator

THIN = 2e-3  # GeV/fm^3: the grid starts around what is denser than this
STEPS_PER_GRID = 12
_LEAST_MARGIN = 6.5  # cells: what light crosses on one grid, and what a gradient needs beyond
_GIVEN = State._fields.index("q_tau")  # `settle` needs no field from this one on


def stage_kernel(phi_7_scale: str, regulator: Regulator) -> Kernel:
    function = functools.partial(heun_stage, phi_7_scale=phi_7_scale, regulator=regulator)
    return Kernel("heun_stage", function, State, Medium, Step)


def settling_kernel(phi_7_scale: str, regulator: Regulator) -> Kernel:
    return Kernel("settle", functools.partial(settle, regulator=regulator), State, Medium, Step)


@functools.cache
def _compiled(build: Callable[[Kernel], Any], kernel: Callable[..., Kernel], *settings: Any) -> Callable[..., None]:
    return build(kernel(*settings))


def by_row(scalars: Iterable[Any]) -> np.ndarray:
    """From fields [..., row] to the [..., row, field] that a kernel reads."""
    return np.stack(np.broadcast_arrays(*scalars), axis=-1)


class Start(NamedTuple):
    """An event as hydrodynamics takes it over. Its grid has the spacing model.dx."""

    energy: Array  # [y, x], GeV/fm^3
    tau: float  # fm
    motion: Array | None = None  # [(u^x, u^y, pi^xx, pi^xy, pi^yy in the rest frame, Pi), y, x], in GeV/fm^3


class Move(NamedTuple):
    """Events that passed to a new grid, whose spacing is `ratio` times the old."""

    ratio: Fraction
    old_rows: np.ndarray
    new_rows: slice


class Fluid:
    """Grids are [row, y, field, x], with one row for each event that is still evolved.

    Cells outside the strips hold vacuum, which absorbs what flows into it. `events`, `tau`, `lag` and `dx` are on the
    host, and have an entry for each row.
    """

    shape: tuple[int, int]  # (ny, nx)
    strips: Array
    _newest: int  # which of the first two levels is `now`. The third is Heun's trial

    def __init__(self, starts: Sequence[Start], tables: np.ndarray, table_of: ArrayLike, model: Model, device: Device):
        self.model, self.device, xp = model, device, device.xp
        self.events, self._table_of = np.arange(len(starts)), np.asarray(table_of)
        self.tau, self.dx = np.array([start.tau for start in starts], float), np.full(len(starts), model.dx)
        self.lag = np.zeros(len(starts))  # how much older `before` is than `now`
        constants = np.asarray(tables)[self._table_of, Medium._fields.index("constant"), : len(FreezeOut._fields)]
        self.freeze_out = FreezeOut(*constants.T)  # by event
        self.tables, self._vacuum = device.upload(tables, np.array(EMPTY)[:, None])

        height, width = np.max([start.energy.shape for start in starts], axis=0)
        bands, length = 2 * -(-height // (2 * STRIP_HEIGHT)), STRIP_UNIT * -(-width // STRIP_UNIT)
        ends = np.tile(np.pad(np.full(bands, length // 2), BORDER // STRIP_HEIGHT), (len(starts), 1))
        self.strips, times = device.upload(self._lay(Spans(-ends, ends)), self._times())
        given = xp.zeros(self._grid_shape(), device.real)
        for grid, start in zip(given, starts, strict=True):
            window = grid[overlap(self.shape, start.energy.shape)]
            window[:, 0] = xp.asarray(start.energy)
            if start.motion is not None:
                motion = xp.asarray(start.motion).swapaxes(0, 1)
                window[:, 1:3], window[:, 5:8], window[:, 4] = motion[:, :2], motion[:, 2:5], motion[:, 5]
        if any(start.motion is not None for start in starts):
            given[:, :, 4:8] /= xp.maximum(given[:, :, :1], VACUUM)
        self._levels = self._empty_grids(1)
        self.kernel(settling_kernel)(given, given, self.tables, self._levels[0], self.strips, times[0])
        self._levels = xp.broadcast_to(self._levels, (2, *given.shape))

    @property
    def now(self) -> Array:
        return self._levels[self._newest]

    @property
    def before(self) -> Array:
        return self._levels[1 - self._newest]

    @staticmethod
    def field(grid: Array, name: str) -> Array:
        return grid[..., State._fields.index(name), :]

    def kernel(self, kernel: Callable[..., Kernel]) -> Callable[..., None]:
        return _compiled(self.device.build, kernel, self.model.coefficients.phi_7_scale, self.model.regulator)

    def plan(self) -> Step:
        """The steps on this grid."""
        lag = np.where(self.lag > 0, self.lag, 1)  # at first both time levels are equal, so any lag will do
        return plan_steps(self.tau, lag, self.dx, self.model.courant, STEPS_PER_GRID)

    def steps(self, plan: Step) -> Iterator[int]:
        """Takes them, and after each gives their number so far."""
        stage, (scalars,) = self.kernel(stage_kernel), self.device.upload(by_row(plan))
        for step in range(STEPS_PER_GRID):
            now, before, trial = self.now, self.before, self._levels[2]
            stage(now, before, self.tables, trial, self.strips, scalars[0, step])
            stage(trial, now, self.tables, before, self.strips, scalars[1, step])
            self._newest, self.tau, self.lag = 1 - self._newest, plan.tau_after[0, step], plan.dt[0, step]
            yield step + 1

    def regrid(self, needed: Spans, ratios: dict[Fraction, np.ndarray]) -> list[Move]:
        """Lays new strips around the needed cells, for the rows of each ratio of spacings. Other rows are dropped."""
        xp, old, old_shape = self.device.xp, self._levels[:2], self.shape
        assert self._newest == 0
        rows = np.concatenate(list(ratios.values()))
        ratio = np.repeat([float(one) for one in ratios], [len(own) for own in ratios.values()])
        self.events, self.tau, self.lag = self.events[rows], self.tau[rows], self.lag[rows]
        self.dx = ratio * self.dx[rows]
        reach = np.maximum(self.model.margin / self.dx, _LEAST_MARGIN)
        spans = spans_around(Spans(needed.left[rows], needed.right[rows]), ratio, reach)
        strips = self._lay(spans)
        self.strips, origins, covered, times = self.device.upload(strips, rows, spans.covered(), self._times())
        self._levels, moves, done = self._empty_grids(3), [], 0
        for one, old_rows in ratios.items():
            own = slice(done, done := done + len(old_rows))
            moves.append(Move(one, old_rows, own))
            source = old if len(old_rows) == old.shape[1] else old.take(origins[own], axis=1)
            if one == 1:
                here, there = overlap(self.shape, old_shape), overlap(old_shape, self.shape)
                kept = covered[own, :, None].repeat(STRIP_HEIGHT, axis=1)
                xp.copyto(self._levels[:2, own][here], source[there], where=kept[here])
            else:
                given = xp.empty((2, *self._grid_shape()), self.device.real)
                given[:, own, :, :_GIVEN] = resampled(source[..., :_GIVEN, :], self.shape, one, self.device)
                first, last = np.searchsorted(Strip(*strips.T).event, [own.start, own.stop]).tolist()
                for grid, out, time in zip(given, self._levels, times, strict=False):
                    self.kernel(settling_kernel)(grid, grid, self.tables, out, self.strips[first:last], time)
        return moves

    def _times(self) -> np.ndarray:
        """The scalars with which `now` and `before` are settled."""
        return by_row(Step(np.array([self.tau, self.tau - self.lag]), 0, 0, 0, 0, 0))

    def _grid_shape(self) -> tuple[int, ...]:
        return len(self.events), self.shape[0], len(State._fields), self.shape[1]

    def _empty_grids(self, count: int) -> Array:
        grids = self.device.xp.empty((count, *self._grid_shape()), self.device.real)
        grids[...] = self._vacuum.repeat(self.shape[1], axis=1)
        return grids

    def _lay(self, spans: Spans) -> np.ndarray:
        """Takes their shape, and returns their strips."""
        self.shape, self._newest = spans.shape, 0
        (row, band), (ny, nx) = np.nonzero(spans.used), self.shape
        left, right = (end[row, band] + nx // 2 for end in spans)
        strips = Strip(row * ny + band * STRIP_HEIGHT, left, right, self._table_of[self.events[row]], row)
        return by_row(strips).astype(np.int32)
