"""The discretisation, for one cell: Kurganov-Tadmor fluxes, upwind transport of the stresses, and Heun's method."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.program import Stencil, Table, once, then
from hicbayes.kernels.symbols import Real
from hicbayes.physics.hydro.equations import Cell, flow_gradients, stress_rates
from hicbayes.physics.hydro.medium import Medium, coefficients_in, table_position
from hicbayes.physics.hydro.tensors import EnergyMomentum, Flow, Traceless, boost
from hicbayes.physics.model import Regulator

VACUUM = 1e-7  # GeV/fm^3
FASTEST = 0.998  # bound on |T^{tau i}|/T^{tau tau}, which holds gamma near 10 where matter meets vacuum
_FASTEST_START = 10.0  # of u, which is within that bound. Only dilute tails come near it
_LARGEST_CURVATURE = 0.2  # in units of the lesser e, so that correcting a flux for it cannot empty a cell
SIGNAL_SPEED = 0.6  # a little above the sound speed of the plasma


class State(NamedTuple):
    energy: Real  # e, GeV/fm^3
    u_x: Real
    u_y: Real
    pressure: Real  # this and the stresses are in units of e
    bulk: Real
    shear_xx: Real  # in the rest frame
    shear_xy: Real
    shear_yy: Real
    q_tau: Real  # the conserved densities tau T^{tau mu}, GeV/fm^2
    q_x: Real
    q_y: Real

    @property
    def flow(self) -> Flow:
        return Flow(self.u_x, self.u_y)

    @property
    def shear(self) -> Traceless:
        return Traceless(self.shear_xx, self.shear_xy, self.shear_yy)

    def energy_momentum_over_e(self) -> EnergyMomentum:
        return boost(self.flow, 1.0, self.pressure + self.bulk, self.shear)


EMPTY = State(VACUUM, 0, 0, 0.1, 0, 0, 0, 0, 0, 0, 0)  # any positive P/e will do: the first step replaces it


class Step(NamedTuple):
    tau: Real  # of the state `now`; all times and lengths in fm
    lag: Real  # how much older the state `before` is
    dt: Real
    dx: Real
    tau_after: Real
    mix: Real  # 0 in Heun's first stage, 1/2 in the second


# A face's value less its cell's, from the differences between neighbours, in order towards and beyond that face.
_THIRD_ORDER, _FIFTH_ORDER = (1 / 6, 2 / 6), (-2 / 60, 11 / 60, 24 / 60, -3 / 60)
_SHARPEST = ("energy", "u_x", "u_y")  # the fields whose numerical diffusion shows in the observables


def face_values(*row: Real) -> tuple[Real, Real]:
    """At the lower and upper face of the middle one of three or five cells, with Koren's limiter."""
    middle, steps = len(row) // 2, [b - a for a, b in itertools.pairwise(row)]
    left, right = steps[middle - 1 : middle + 1]
    low, high = np.minimum(np.maximum(left, right), 0), np.maximum(np.minimum(left, right), 0)

    def limited(towards: list[Real]) -> Real:
        weights = _FIFTH_ORDER if len(row) == 5 else _THIRD_ORDER
        return np.minimum(np.maximum(functools.reduce(np.add, map(np.multiply, weights, towards)), low), high)

    return row[middle] - limited(steps[::-1]), row[middle] + limited(steps)


class Faces(NamedTuple):
    """The state on each side of the cell's lower and upper faces along one axis."""

    below_lower: State
    above_lower: State
    below_upper: State
    above_upper: State

    def flow_difference(self) -> Flow:
        return Flow(*(0.5 * ((c - a) + (d - b)) for a, b, c, d in zip(*(side.flow for side in self), strict=True)))

    def transport(self, velocity: Real) -> State:
        """velocity * dx * d(state)/dx, from upstream."""
        forward, backward = np.maximum(velocity, 0), np.minimum(velocity, 0)
        return State(*(forward * (c - a) + backward * (d - b) for a, b, c, d in zip(*self, strict=True)))


def flux_curvature(one: State, other: State, axis: int) -> list[Real]:
    """dx^2/24 times the second derivative of the flux of an ideal fluid, along the line between two states.

    Faces are reconstructed as if the flux were linear in the state, and this is the error of that. It would raise v_4
    by several percent on a coarse grid.
    """

    def flux(energy: Real, u_x: Real, u_y: Real, pressure: Real) -> tuple[Real, Real, Real]:
        carried = energy * (1 + pressure) * (u_x, u_y)[axis]
        momentum = [carried * u_x, carried * u_y]
        momentum[axis] = momentum[axis] + energy * pressure
        return carried * Flow(u_x, u_y).gamma, *momentum

    ends = [(side.energy, side.u_x, side.u_y, side.pressure + side.bulk) for side in (one, other)]
    middle = flux(*(0.5 * (a + b) for a, b in zip(*ends, strict=True)))
    room = _LARGEST_CURVATURE * np.minimum(one.energy, other.energy)
    parts = zip(flux(*ends[0]), middle, flux(*ends[1]), strict=True)
    return [np.minimum(np.maximum((a + c - 2 * b) / 6, -room), room) for a, b, c in parts]


def face_flux(below: State, above: State, axis: int) -> list[Real]:
    """The Kurganov-Tadmor flux of T^{tau tau}, T^{tau x} and T^{tau y} along x (axis 0) or y."""
    fastest = np.maximum(*(np.abs(side.flow[axis]) / side.flow.gamma for side in (below, above)))
    speed = np.minimum(SIGNAL_SPEED + (1 - SIGNAL_SPEED**2) * fastest, 1)  # bounds the relativistic sum of the two

    def outflow(side: State, signed_speed: Real) -> list[Real]:
        t = side.energy_momentum_over_e()
        fluxes = (t.tx, t.xx, t.xy) if axis == 0 else (t.ty, t.xy, t.yy)
        return [side.energy * (flux + signed_speed * density) for flux, density in zip(fluxes, t[:3], strict=True)]

    return [0.5 * (a + b) for a, b in zip(outflow(below, speed), outflow(above, -speed), strict=True)]


def sweep(now: Stencil[State], axis: int) -> tuple[Faces, list[Real]]:
    """The cell's faces along x (axis 0) or y, and the flux that leaves through them."""
    i, j = 1 - axis, axis  # the next cell along it

    @once
    def reconstructed(x: int, y: int) -> list[Real]:
        rows = zip(State._fields, *(now(x + n * i, y + n * j) for n in range(-2, 3)), strict=True)
        return [side for name, *row in rows for side in face_values(*(row if name in _SHARPEST else row[1:-1]))]

    def across_upper_face(x: int, y: int) -> tuple[State, State]:
        return State(*reconstructed(x, y)[1::2]), State(*reconstructed(x + i, y + j)[0::2])

    @once
    def upper_flux(x: int, y: int) -> list[Real]:
        flux, error = face_flux(*across_upper_face(x, y), axis), flux_curvature(now(x, y), now(x + i, y + j), axis)
        return [a - b for a, b in zip(flux, error, strict=True)]

    outflow = [upper - lower for lower, upper in zip(upper_flux(-i, -j), upper_flux(0, 0), strict=True)]
    return Faces(*across_upper_face(-i, -j), *across_upper_face(0, 0)), outflow


def stress_bounds(energy: Real, regulator: Regulator) -> tuple[Real, Real]:
    room = energy / (energy + regulator.dilute)
    return regulator.bulk * room, regulator.shear * room


def regulate(bulk: Real, shear: Traceless, energy: Real, regulator: Regulator) -> tuple[Real, Traceless]:
    bulk_bound, shear_bound = stress_bounds(energy, regulator)
    scale = shear_bound / np.maximum(np.sqrt(shear.contract(shear)), shear_bound)
    return np.minimum(np.maximum(bulk, -bulk_bound), bulk_bound), scale * shear


def rest_frame(t_tau: Real, t_x: Real, t_y: Real, pressure: Real, shear: Traceless, guess: Flow) -> tuple[Real, Flow]:
    """e and u from T^{tau mu}, given the isotropic pressure in units of e.

    Along the flow the shear stress acts as a pressure, for which the solution is a closed form. Across the flow it
    only turns the momentum a little, by an amount taken from `guess`.
    """
    speed_squared = guess.x**2 + guess.y**2 + 1e-12
    push_x, push_y = shear.xx * guess.x + shear.xy * guess.y, shear.xy * guess.x + shear.yy * guess.y
    along = (push_x * guess.x + push_y * guess.y) / speed_squared
    w = np.minimum(np.maximum(pressure + along, -0.8), 0.95)
    e_over_t_tau = 1 / (1 + (1 + w) * speed_squared)
    m_x = t_x / t_tau - e_over_t_tau * (push_x - along * guess.x)
    m_y = t_y / t_tau - e_over_t_tau * (push_y - along * guess.y)
    m_squared = np.minimum(m_x**2 + m_y**2, FASTEST**2)
    v_over_m = 2 / (1 + w + np.sqrt((1 + w) ** 2 - 4 * w * m_squared))
    u_over_m = v_over_m / np.sqrt(1 - v_over_m**2 * m_squared)
    return t_tau * (1 - v_over_m * m_squared), Flow(u_over_m * m_x, u_over_m * m_y)


def settle(
    now: Stencil[State], before: Stencil[State], table: Table[Medium], step: Step, *, regulator: Regulator
) -> State:
    """The whole state at step.tau, from the e, u and stresses of `now`, which it brings within the scheme's bounds."""
    given = now(0, 0)
    energy = np.maximum(given.energy, VACUUM) + 1e-20 * given.energy  # which keeps a NaN
    is_matter = np.minimum(np.maximum(given.energy / VACUUM - 2, 0), 1)
    slowing = _FASTEST_START / np.maximum(np.sqrt(given.u_x**2 + given.u_y**2), _FASTEST_START)
    flow = Flow(slowing * given.u_x, slowing * given.u_y)
    pressure = table.interpolate(table_position(energy)).pressure
    bulk, shear = regulate(given.bulk, given.shear, energy, regulator)
    conserved = (step.tau * energy * part for part in boost(flow, 1.0, pressure + bulk, shear)[:3])
    state = energy, *flow, pressure, bulk, shear.xx, shear.xy, shear.yy, *conserved
    return State(*(is_matter * value + (1 - is_matter) * empty for value, empty in zip(state, EMPTY, strict=True)))


def heun_stage(
    now: Stencil[State],
    before: Stencil[State],
    table: Table[Medium],
    step: Step,
    *,
    phi_7_scale: str,
    regulator: Regulator,
) -> State:
    """mix * before + (1 - mix) * (now + dt * rate). The time derivative of the flow is taken from `before`."""
    here, old = now(0, 0), before(0, 0)
    u = here.flow

    def advance(earlier: Real, current: Real, rate: Real) -> Real:
        return step.mix * earlier + (1 - step.mix) * (current + step.dt * rate)

    (faces_x, outflow_x), (faces_y, outflow_y) = sweep(now, 0), sweep(now, 1)
    transport_x, transport_y = faces_x.transport(u.x / u.gamma), faces_y.transport(u.y / u.gamma)
    du_dx, du_dy = (Flow(*(du / step.dx for du in faces.flow_difference())) for faces in (faces_x, faces_y))

    du_dtau = Flow((here.u_x - old.u_x) / step.lag, (here.u_y - old.u_y) / step.lag)
    medium = Medium(*then(*table.nearest(*then(table_position(here.energy)))))
    cell = Cell(here.pressure, here.bulk, here.shear, medium.sound_speed_squared, medium.eta, medium.zeta)
    coefficients = coefficients_in(table, phi_7_scale)
    d_bulk, d_shear = stress_rates(cell, flow_gradients(u, du_dtau, du_dx, du_dy, step.tau), coefficients, step.dt)
    bulk = advance(old.bulk, here.bulk, d_bulk / u.gamma - (transport_x.bulk + transport_y.bulk) / step.dx)
    shear_rate = (1 / u.gamma) * d_shear - (1 / step.dx) * (transport_x.shear + transport_y.shear)
    bulk, shear = regulate(bulk, advance(old.shear, here.shear, shear_rate), here.energy, regulator)
    bulk, *components = then(bulk, shear.xx, shear.xy, shear.yy)
    shear = Traceless(*components)

    rates = [-step.tau / step.dx * (x + y) for x, y in zip(outflow_x, outflow_y, strict=True)]
    rates[0] = rates[0] - here.energy * (here.pressure + here.bulk + here.shear.zz)  # work along the beam
    q_tau, q_x, q_y = map(advance, old[-3:], here[-3:], rates)
    # The last term is lost in rounding, unless it is a NaN, which a compiled maximum would hide.
    q_tau = np.maximum(q_tau, VACUUM * step.tau_after) + 1e-20 * q_tau
    slowing = FASTEST / np.maximum(np.sqrt(q_x**2 + q_y**2) / q_tau, FASTEST)
    q_tau, q_x, q_y = then(q_tau, slowing * q_x, slowing * q_y)

    densities = q_tau / step.tau_after, q_x / step.tau_after, q_y / step.tau_after
    energy, flow = rest_frame(*densities, here.pressure + bulk, shear, u)
    position, u_x, u_y = then(table_position(energy), *flow)
    (pressure,) = then(table.interpolate(position).pressure)
    energy, flow = rest_frame(*densities, pressure + bulk, shear, Flow(u_x, u_y))
    return State(energy, *flow, pressure, bulk, shear.xx, shear.xy, shear.yy, q_tau, q_x, q_y)
