"""Where the fluid is still coupled (Eqs. 12-13)."""

import functools
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.kernels.program import Kernel, Stencil, Table
from hicbayes.kernels.symbols import Real
from hicbayes.physics.hydro.equations import flow_gradients, shear_relaxation_time
from hicbayes.physics.hydro.fluid import Fluid, by_row
from hicbayes.physics.hydro.medium import Medium, coefficients_in, freeze_out_in, table_position
from hicbayes.physics.hydro.scheme import State, stress_bounds
from hicbayes.physics.hydro.tensors import Flow
from hicbayes.physics.model import Regulator

_WARM, _LUMP = 0.09, 0.4  # GeV, and the R in fm of a region that is more than a ripple at the edge of the strips


class Reading(NamedTuple):
    """What freeze-out needs to know of a cell. Vacuum that is not evolved reads as all zeros, and is decoupled."""

    temperature: Real  # GeV
    knudsen_room: Real  # C_Kn/Kn
    size_room: Real  # C_R/(gamma tau_pi), 1/fm: times R, it exceeds 1 in a large enough region
    u_x: Real
    u_y: Real
    bulk: Real  # this and the rest-frame shear stress are in units of e + P
    shear_xx: Real
    shear_xy: Real
    shear_yy: Real
    entropy: Real  # tau s u^tau, fm^-2
    regulated_entropy: Real  # the same where a stress is at the regulator's bound, and 0 elsewhere


class Interval(NamedTuple):
    tau: Real  # midway between the two states
    lag: Real
    dx: Real


def read_cell(
    now: Stencil[State],
    before: Stencil[State],
    table: Table[Medium],
    interval: Interval,
    *,
    phi_7_scale: str,
    regulator: Regulator,
) -> Reading:
    """Midway between the last two states, where their difference is a centred time derivative."""

    def midway(x: int, y: int) -> State:
        return State(*(0.5 * (a + b) for a, b in zip(now(x, y), before(x, y), strict=True)))

    def derivative(ahead: State, behind: State, distance: Real) -> State:
        return State(*((a - b) / distance for a, b in zip(ahead, behind, strict=True)))

    def along(x: int, y: int) -> State:  # to fourth order: a flattened gradient would delay the freeze-out
        near, far = (derivative(midway(n * x, n * y), midway(-n * x, -n * y), 2 * n * interval.dx) for n in (1, 2))
        return State(*((4 * a - b) / 3 for a, b in zip(near, far, strict=True)))

    here = midway(0, 0)
    d_tau = derivative(now(0, 0), before(0, 0), interval.lag)
    d_x, d_y = along(1, 0), along(0, 1)
    u: Flow = here.flow
    medium = table.interpolate(table_position(here.energy))
    constants, coefficients = freeze_out_in(table), coefficients_in(table, phi_7_scale)

    expansion = flow_gradients(u, d_tau.flow, d_x.flow, d_y.flow, interval.tau).expansion
    de_x, de_y = u.rest_frame_gradient(d_tau.energy, d_x.energy, d_y.energy)
    tau_pi = shear_relaxation_time(medium.eta, here.pressure, coefficients) + 1e-9  # finite even in an ideal fluid
    knudsen = tau_pi * np.maximum(np.sqrt(de_x**2 + de_y**2) / here.energy + 1e-9, expansion)

    bulk_bound, shear_bound = stress_bounds(here.energy, regulator)
    strain = np.maximum(np.abs(here.bulk) / bulk_bound, np.sqrt(here.shear.contract(here.shear)) / shear_bound)
    at_bound = np.trunc(np.minimum(1.01 * strain, 1))
    entropy = interval.tau * medium.entropy * here.energy * u.gamma
    stresses = (stress / (1 + here.pressure) for stress in (here.bulk, here.shear_xx, here.shear_xy, here.shear_yy))
    rooms = constants.c_kn / knudsen, constants.c_r / (u.gamma * tau_pi)
    return Reading(medium.temperature, *rooms, *u, *stresses, entropy, at_bound * entropy)  # type: ignore[call-arg]


def reading_kernel(phi_7_scale: str, regulator: Regulator) -> Kernel:
    function = functools.partial(read_cell, phi_7_scale=phi_7_scale, regulator=regulator)
    return Kernel("read_cell", function, State, Medium, Interval)


class Slices(NamedTuple):
    """The batch at a few times, on one grid."""

    events: np.ndarray  # [row], on the host
    dx: np.ndarray  # [row], on the host
    tau: np.ndarray  # [slice, row], on the host
    fields: (
        Array  # [field, slice, row, y, x]: R in fm of the region with Kn < C_Kn that holds the cell, then the Reading
    )
    coupled: Array  # [slice, row, y, x]

    @property
    def cells(self) -> Reading:
        return Reading(*self.fields[1:])

    def may_couple_again(self) -> Array:
        """[row, y, x] at the last time. By Eq. 13, a lump that is too small couples again when it meets a larger."""
        return (self.cells.temperature[-1] > _WARM) | (self.fields[0, -1] > _LUMP)


def _region_cells(inside: Array, device: Device) -> Array:
    """The square root of the number of cells in each cell's region. They connect through their sides."""
    xp = device.xp
    labels, count = device.ndimage.label(inside.reshape(-1, inside.shape[-1]))  # a border parts all planes
    sizes = xp.sqrt(xp.bincount(labels.ravel(), minlength=count + 1), dtype=device.real)
    sizes[0] = 0
    return sizes.take(labels).reshape(inside.shape)


class Reader:
    """Reads the fluid after some of its steps, and then finds where it was coupled at all those times at once."""

    def __init__(self, fluid: Fluid, tau: np.ndarray, lag: np.ndarray):
        """The time after each of those steps and its length, as [slice, row]. Before the first step that is 0."""
        self._fluid, self._tau, (ny, nx) = fluid, tau - lag / 2, fluid.shape
        limits = fluid.freeze_out.t_freeze_out[fluid.events], fluid.freeze_out.t_floor[fluid.events]
        self._intervals, self._limits = fluid.device.upload(
            by_row(Interval(self._tau, np.where(lag > 0, lag, 1), fluid.dx)),
            np.array([*limits, fluid.dx / np.sqrt(np.pi)])[:, :, None, None],
        )
        self._fields = fluid.device.xp.zeros((1 + len(Reading._fields), *tau.shape, ny, nx), fluid.device.real)

    def read(self, index: int) -> None:
        fluid, out = self._fluid, self._fields[1:, index].transpose(1, 2, 0, 3)
        fluid.kernel(reading_kernel)(fluid.now, fluid.before, fluid.tables, out, fluid.strips, self._intervals[index])

    def slices(self) -> Slices:
        fluid, radius, cells = self._fluid, self._fields[0], Reading(*self._fields[1:])
        ceiling, floor, unit_radius = self._limits
        coupled = cells.temperature > ceiling
        if fluid.model.freeze_out == "dynamical":
            np.multiply(_region_cells(cells.knudsen_room > 1, fluid.device), unit_radius, out=radius)
            coupled |= (radius * cells.size_room > 1) & (cells.temperature > floor)
        return Slices(fluid.events, fluid.dx, self._tau, self._fields, coupled)
