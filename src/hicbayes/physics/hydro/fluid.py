"""A batch of events on a grid that grows with them, of which only the tiles that matter are evolved."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.kernels.program import TILE_HEIGHT, TILE_WIDTH, Kernel
from hicbayes.physics.hydro.clock import Clock
from hicbayes.physics.hydro.medium import FreezeOut, Medium, table_position
from hicbayes.physics.hydro.scheme import VACUUM, State, Step, heun_stage, regulate
from hicbayes.physics.hydro.tensors import Flow, Traceless, boost
from hicbayes.physics.model import Model, Regulator

THIN = 2e-3  # GeV/fm^3: the grid starts around what is denser than this
_FASTEST_START = 10.0  # of u, which is within the scheme's own bound. Only dilute tails come near it
BLOCK = TILE_HEIGHT  # the region to evolve is tracked in squares of this many cells
_BLOCKS_PER_TILE = TILE_WIDTH // BLOCK
_EMPTY = State(VACUUM, 0, 0, 0.1, 0, 0, 0, 0, 0, 0, 0)  # any positive P/e will do: the first step replaces it
_GROWTH = (2 * BLOCK, TILE_WIDTH)  # cells added to a side, in y and x


def stage_kernel(phi_7_scale: str, regulator: Regulator) -> Kernel:
    function = functools.partial(heun_stage, phi_7_scale=phi_7_scale, regulator=regulator)
    return Kernel("heun_stage", function, State, Medium, Step)


@functools.cache
def compiled(build: Callable[[Kernel], Any], kernel: Callable[..., Kernel], *settings: Any) -> Callable[..., None]:
    return build(kernel(*settings))


def at_rest(energy_density: Array, table: np.ndarray, tau: float) -> State:
    """A fluid without flow or viscous stress."""
    energy = np.maximum(energy_density, VACUUM)
    rows, column = np.asarray([np.arange(table.shape[1]), Medium(*table).pressure], like=energy)
    pressure = np.interp(table_position(energy), rows, column)
    return State(energy, 0, 0, pressure, 0, 0, 0, 0, tau * energy, 0, 0)


def set_in_motion(resting: State, motion: Array, tau: float, regulator: Regulator) -> State:
    """With motion[(u^x, u^y, pi^xx, pi^xy, pi^yy in the rest frame, Pi), y, x], within the regulator's bounds."""
    energy, flow, stresses = resting.energy, Flow(*motion[:2]), motion[2:] / resting.energy
    slowed = (energy > VACUUM) * np.minimum(1, _FASTEST_START / (np.hypot(*flow) + 1e-30))
    flow = Flow(slowed * flow.x, slowed * flow.y)
    bulk, shear = regulate(stresses[3], Traceless(*stresses[:3]), energy, regulator)
    tensor = boost(flow, tau * energy, tau * energy * (resting.pressure + bulk), tau * energy * shear)
    return State(energy, *flow, resting.pressure, bulk, shear.xx, shear.xy, shear.yy, tensor.tt, tensor.tx, tensor.ty)


class Fluid:
    """Grids are [event, y, field, x], with a border of one block that is never evolved.

    A tile, once started, stays in use. The others hold vacuum, which absorbs what flows into it. The lattice of tiles
    is tied to each event's own profile, so that an event's result does not depend on the rest of its batch.
    """

    def __init__(
        self,
        initial: Sequence[State],
        tables: np.ndarray,
        table_of: np.ndarray,
        model: Model,
        device: Device,
        start: np.ndarray | None = None,
    ):
        """`start` has each event's time in fm, if that is not model.tau_0."""
        self.model, self.device, xp = model, device, device.xp
        self.clock = Clock(np.full(len(initial), model.tau_0) if start is None else start, model, device)
        self.events = np.arange(len(initial))  # the number of each row, by which the clock and `freeze_out` know it
        self.numbers = xp.asarray(self.events, np.int32)
        constants = np.asarray(tables)[table_of, Medium._fields.index("constant"), : len(FreezeOut._fields)]
        self.freeze_out = FreezeOut(*xp.asarray(constants.T, device.real))
        self.tables, self._table_of = xp.asarray(tables, device.real), xp.asarray(table_of, np.int32)
        self._stage = compiled(device.build, stage_kernel, model.coefficients.phi_7_scale, model.regulator)
        self._vacuum: np.ndarray = np.array(_EMPTY, device.real)[:, None]

        tile = np.array([TILE_HEIGHT, TILE_WIDTH])
        shapes = np.array([state.energy.shape for state in initial])
        own_tiles = -(-(shapes + 2 * self._reach * BLOCK) // tile)
        tiles = own_tiles.max(axis=0)
        # [event, (y, x)]: the cell at which each event's profile starts
        self.corner = BLOCK + (own_tiles * tile - shapes) // 2 + (tiles - own_tiles) // 2 * tile
        ny, nx = tiles * tile + 2 * BLOCK
        self.now = self.before = self._trial = self._empty_grid(len(initial), ny, nx)
        for grid, state, (y, x), (height, width) in zip(self.now, initial, self.corner, shapes, strict=True):
            window = grid[y : y + height, :, x : x + width]
            for field, values in enumerate(state):
                window[:, field] = values if np.isscalar(values) else xp.asarray(values)
        self._active = xp.zeros((len(initial), *tiles), bool)
        self._running = xp.ones((len(initial), 1, 1), bool)
        self.cover(self.field(self.now, "energy") > THIN)
        # What lies outside would otherwise stand still, and feed its neighbours for ever.
        inside = xp.pad(self._active.repeat(TILE_HEIGHT, 1).repeat(TILE_WIDTH, 2), ((0, 0), (BLOCK,) * 2, (BLOCK,) * 2))
        self.now = xp.where(inside[:, :, None, :], self.now, xp.asarray(self._vacuum))
        self.before, self._trial = self.now.copy(), self.now.copy()

    @property
    def _reach(self) -> int:
        """The margin, in blocks."""
        return int(np.ceil(self.model.margin / (BLOCK * self.model.dx)))

    @staticmethod
    def field(grid: Array, name: str) -> Array:
        return grid[:, :, State._fields.index(name)]

    @property
    def tau(self) -> np.ndarray:
        """Of each row, in fm."""
        return self.clock.tau[self.events]

    def step(self) -> None:
        stages = self.clock.tick()
        self._stage(self.now, self.before, self.tables, self._trial, self.tiles, stages[0])
        self._stage(self._trial, self.now, self.tables, self.before, self.tiles, stages[1])
        self.now, self.before = self.before, self.now

    def cover(self, cells: Array) -> tuple[tuple[int, int], ...]:
        """Start every tile within the margin of these cells. Returns by how many cells the grid grew at each side."""
        xp, reach = self.device.xp, self._reach
        # Four booleans in a row are one 32-bit integer.
        blocks = cells.view(np.uint32).reshape(len(cells), -1, BLOCK, cells.shape[2] // BLOCK).max(axis=2) > 0
        blocks &= self._running
        growth = []
        for axis, stride in zip((1, 2), _GROWTH, strict=True):
            used = np.flatnonzero(self.device.to_host(blocks.any(axis=(0, 3 - axis))))
            gaps = (used[0], blocks.shape[axis] - 1 - used[-1]) if len(used) else (reach + 1, reach + 1)
            low, high = (int(max(0, -(-(reach + 1 - gap) * BLOCK // stride)) * stride) for gap in gaps)
            growth.append((low, high))
        if np.any(growth):
            self._grow(*growth)
            blocks = xp.pad(blocks, [(0, 0), *((low // BLOCK, high // BLOCK) for low, high in growth)])
        near = self.device.ndimage.maximum_filter(blocks.view(np.uint8), (1, 2 * reach + 1, 2 * reach + 1))
        wanted = near[:, 1:-1, 1:-1].reshape(*self._active.shape, _BLOCKS_PER_TILE).any(axis=3)
        self._active |= wanted
        self._list_tiles()
        return tuple(growth)

    def stop(self, chosen: np.ndarray) -> None:
        """From the next `cover` on, these events are not evolved, and read as vacuum."""
        self._running &= self.device.xp.asarray(~chosen[:, None, None])
        self._active &= self._running

    def keep(self, chosen: np.ndarray) -> None:
        """Drop the other events of the batch."""
        rows = self.device.xp.asarray(np.flatnonzero(chosen))
        self.events, self.corner = self.events[chosen], self.corner[chosen]
        self.now, self.before, self._trial = self.now[rows], self.before[rows], self._trial[rows]
        self._active, self._running, self._table_of = self._active[rows], self._running[rows], self._table_of[rows]
        self.numbers = self.numbers[rows]
        self._list_tiles()

    def _empty_grid(self, events: int, ny: int, nx: int) -> Array:
        xp = self.device.xp
        row = xp.asarray(self._vacuum.repeat(nx, axis=1))
        return xp.broadcast_to(row, (events, ny, *row.shape)).copy()

    def _grow(self, in_y: tuple[int, int], in_x: tuple[int, int]) -> None:
        xp = self.device.xp
        events, ny, _, nx = self.now.shape

        def grown(grid: Array) -> Array:
            larger = self._empty_grid(events, ny + sum(in_y), nx + sum(in_x))
            larger[:, in_y[0] : in_y[0] + ny, :, in_x[0] : in_x[0] + nx] = grid
            return larger

        self.now, self.before = grown(self.now), grown(self.before)
        self._trial = self._empty_grid(events, ny + sum(in_y), nx + sum(in_x))  # a step writes it before reading it
        in_tiles = [tuple(n // TILE_HEIGHT for n in in_y), tuple(n // TILE_WIDTH for n in in_x)]
        self._active = xp.pad(self._active, [(0, 0), *in_tiles])
        self.corner = self.corner + (in_y[0], in_x[0])

    def _list_tiles(self) -> None:
        event, y, x = self.device.xp.nonzero(self._active)
        self.tiles = self.device.xp.empty((len(event), 4), np.int32)
        self.tiles[:, 0] = event * self.now.shape[1] + BLOCK + y * TILE_HEIGHT
        self.tiles[:, 1] = BLOCK + x * TILE_WIDTH
        self.tiles[:, 2] = self._table_of[event]
        self.tiles[:, 3] = self.numbers[event]
