"""Where the fluid is still coupled, at one time (Eqs. 12-13)."""

import functools
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.kernels.program import Kernel, Stencil, Table
from hicbayes.kernels.symbols import Real
from hicbayes.physics.hydro.equations import flow_gradients, shear_relaxation_time
from hicbayes.physics.hydro.fluid import Fluid, compiled
from hicbayes.physics.hydro.medium import Medium, coefficients_in, freeze_out_in, table_position
from hicbayes.physics.hydro.scheme import State, stress_bounds
from hicbayes.physics.hydro.tensors import Flow
from hicbayes.physics.model import Regulator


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


class Slice(NamedTuple):
    """The batch at one time. Arrays are [event, y, x], and `readings` is [event, y, field, x]."""

    tau: np.ndarray  # on the host, by the number of the event
    readings: Array
    radius: Array  # R in fm of the connected region with Kn < C_Kn that holds the cell, or 0
    coupled: Array

    def field(self, name: str) -> Array:
        return self.readings[:, :, Reading._fields.index(name)]


# Cells connect through their sides, and never to another event.
_NEIGHBOURS = np.zeros((3, 3, 3), bool)
_NEIGHBOURS[1, 1, :] = _NEIGHBOURS[1, :, 1] = True


def region_radius(inside: Array, dx: float, fluid: Fluid) -> Array:
    xp = fluid.device.xp
    labels, _ = fluid.device.ndimage.label(inside, _NEIGHBOURS)
    radii = xp.sqrt(xp.bincount(labels.ravel()) * (dx**2 / np.pi)).astype(fluid.device.real)
    radii[0] = 0
    return radii.take(labels)


def take_slice(fluid: Fluid) -> Slice:
    model, xp = fluid.model, fluid.device.xp
    clock = fluid.clock
    tau = clock.tau - clock.lag / 2 if clock.steps else clock.tau
    intervals = xp.asarray(np.array(Interval(tau, clock.lag, np.full_like(tau, model.dx))).T.copy(), fluid.device.real)
    events, ny, _, nx = fluid.now.shape
    readings = xp.zeros((events, ny, len(Reading._fields), nx), fluid.device.real)
    read = compiled(fluid.device.build, reading_kernel, model.coefficients.phi_7_scale, model.regulator)
    read(fluid.now, fluid.before, fluid.tables, readings, fluid.tiles, intervals)
    cells = Reading(*readings.transpose(2, 0, 1, 3))
    ceiling, floor = (
        own[fluid.numbers, None, None] for own in (fluid.freeze_out.t_freeze_out, fluid.freeze_out.t_floor)
    )
    hot = cells.temperature > ceiling
    if model.freeze_out == "isothermal":
        return Slice(tau, readings, xp.zeros(hot.shape, fluid.device.real), hot)
    radius = region_radius(cells.knudsen_room > 1, model.dx, fluid)
    return Slice(tau, readings, radius, hot | ((radius * cells.size_room > 1) & (cells.temperature > floor)))
