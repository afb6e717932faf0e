"""Eqs. 7-8 for one cell.

Pressures, stresses and viscosities are all in units of the cell's energy density. The equations are homogeneous in
them, so they read as in the paper, and float32 is as good in the dilute tail as in the core.
"""

from typing import NamedTuple

import numpy as np

from hicbayes.kernels.symbols import Real
from hicbayes.physics.hydro.tensors import Flow, Traceless
from hicbayes.physics.model import Coefficients


class Cell(NamedTuple):
    pressure: Real
    bulk: Real
    shear: Traceless
    sound_speed_squared: Real
    eta: Real  # fm
    zeta: Real  # fm


class Gradients(NamedTuple):
    """All in 1/fm."""

    expansion: Real  # theta
    strain: Traceless  # sigma^{mu nu}
    vorticity: Real  # omega^{xy}
    thomas_precession: Real  # how fast a gyroscope carried by the fluid turns against the rest frame's axes


def flow_gradients(u: Flow, d_tau: Flow, d_x: Flow, d_y: Flow, tau: Real) -> Gradients:
    """From the laboratory derivatives of the flow."""
    along_x, along_y = zip(*map(u.rest_frame_gradient, d_tau, d_x, d_y), strict=True)
    dx_vx, dx_vy = u.rest_frame_change(*along_x)
    dy_vx, dy_vy = u.rest_frame_change(*along_y)
    expansion = dx_vx + dy_vy + u.gamma / tau
    a_x, a_y = (u.gamma * t + u.x * x + u.y * y for t, x, y in zip(d_tau, d_x, d_y, strict=True))
    # In the metric (+, -, -, -), nabla^i = -d/dx^i.
    return Gradients(
        expansion,
        strain=Traceless(expansion / 3 - dx_vx, -0.5 * (dx_vy + dy_vx), expansion / 3 - dy_vy),
        vorticity=0.5 * (dy_vx - dx_vy),
        thomas_precession=(a_x * u.y - a_y * u.x) / (1 + u.gamma),
    )


def shear_relaxation_time(eta: Real, pressure: Real, c: Coefficients) -> Real:
    return c.tau_pi * eta / (1 + pressure)


def bulk_rate(cell: Cell, gradients: Gradients, c: Coefficients, shortest_time: Real) -> Real:
    """dPi/dtau along the flow (Eq. 7). Its left side never has a relaxation time below `shortest_time`."""
    conformal_breaking = 1 / 3 - cell.sound_speed_squared
    tau_Pi = c.tau_Pi * cell.zeta / (conformal_breaking**2 * (1 + cell.pressure) + 1e-12)
    navier_stokes = -cell.zeta * gradients.expansion
    self_coupling = -c.delta_PiPi * cell.bulk * gradients.expansion
    shear_coupling = c.lambda_Pipi * conformal_breaking * cell.shear.contract(gradients.strain)
    return (navier_stokes - cell.bulk + tau_Pi * (self_coupling + shear_coupling)) / np.maximum(tau_Pi, shortest_time)


def shear_rate(cell: Cell, gradients: Gradients, c: Coefficients, shortest_time: Real) -> Traceless:
    """d pi^<mu nu>/dtau along the flow (Eq. 8), with the same floor."""
    pi, sigma = cell.shear, gradients.strain
    tau_pi = shear_relaxation_time(cell.eta, cell.pressure, c)
    phi_7 = c.phi_7 / (cell.pressure if c.phi_7_scale == "pressure" else (1 + cell.pressure) / 4)
    second_order = (
        pi.twist(c.vorticity * gradients.vorticity)
        - (c.delta_pipi * gradients.expansion) * pi
        - c.tau_pipi * pi.product(sigma)
        + (c.lambda_piPi * cell.bulk) * sigma
    )
    right_side = (2 * cell.eta) * sigma + tau_pi * second_order + phi_7 * pi.product(pi)
    return (1 / np.maximum(tau_pi, shortest_time)) * (right_side - pi)


def stress_rates(cell: Cell, gradients: Gradients, c: Coefficients, shortest_time: Real) -> tuple[Real, Traceless]:
    """Rates of change along the flow of what is stored: Pi/e, and the rest-frame components of pi/e."""
    cooling = (1 + cell.pressure + cell.bulk) * gradients.expansion - cell.shear.contract(gradients.strain)  # -De/e
    precession = cell.shear.twist(2 * gradients.thomas_precession)
    return (
        bulk_rate(cell, gradients, c, shortest_time) + cooling * cell.bulk,
        shear_rate(cell, gradients, c, shortest_time) + cooling * cell.shear + precession,
    )
