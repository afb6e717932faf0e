"""Eqs. 7-8 as 4 x 4 tensors in the laboratory, with nothing simplified, against the solver's rest-frame form."""

import numpy as np

from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT, TABLE_ROWS, Kernel, Strip
from hicbayes.physics.hydro.equations import Cell, flow_gradients, stress_rates
from hicbayes.physics.hydro.medium import Medium
from hicbayes.physics.hydro.scheme import State, Step
from hicbayes.physics.hydro.tensors import Flow
from hicbayes.physics.model import Coefficients
from verification import DEVICE, Result, relative_l2

METRIC = np.diag([1.0, -1, -1, -1])  # on the orthonormal axes tau, x, y and tau d eta
SECOND_ORDER = ("delta_pipi", "tau_pipi", "lambda_piPi", "vorticity", "phi_7", "delta_PiPi", "lambda_Pipi")
TAU, SOUND_SPEED_SQUARED, ETA, ZETA = 1.7, 0.2, 0.15, 0.08


def boost_matrix(u):
    gamma, spatial = np.sqrt(1 + u @ u), np.r_[u, 0]
    return np.block(
        [[np.array([[gamma]]), spatial[None]], [spatial[:, None], np.eye(3) + np.outer(spatial, spatial) / (1 + gamma)]]
    )


def laboratory_shear(u, xx, xy, yy):
    rest = np.array([[0, 0, 0, 0], [0, xx, xy, 0], [0, xy, yy, 0], [0, 0, 0, -xx - yy]])
    return boost_matrix(u) @ rest @ boost_matrix(u).T


def projected(tensor, u):
    """A^<mu nu>."""
    delta = METRIC - np.outer(u, u)
    inner = delta @ METRIC @ (tensor + tensor.T) / 2 @ METRIC @ delta
    return inner - delta * np.trace(inner @ METRIC) / 3


def textbook_rates(flow, derivatives, pressure, bulk, pi, c):
    """D Pi, D pi^<mu nu> and D e, for e = 1. `derivatives` is [(tau, x, y), (u^x, u^y)]."""
    u = np.r_[np.sqrt(1 + flow @ flow), flow, 0]
    d_u = np.zeros((4, 4))  # covariant d_mu u^nu
    d_u[:3, 1:3], d_u[:3, 0], d_u[3, 3] = derivatives, derivatives @ flow / u[0], u[0] / TAU
    nabla_u = (METRIC - np.outer(u, u)) @ d_u
    theta, sigma, omega = np.trace(d_u), projected(nabla_u, u), (nabla_u - nabla_u.T) / 2
    pi_sigma, breaking = np.trace(pi @ METRIC @ sigma @ METRIC), 1 / 3 - SOUND_SPEED_SQUARED
    tau_pi, tau_bulk = 5 * ETA / (1 + pressure), ZETA / (15 * breaking**2 * (1 + pressure))

    def with_pi(other):  # pi_alpha^<mu other^{nu> alpha}
        return projected(np.einsum("ab,bm,na->mn", METRIC, pi, other), u)

    bulk_side = -ZETA * theta - c.delta_PiPi * tau_bulk * bulk * theta + c.lambda_Pipi * breaking * tau_bulk * pi_sigma
    shear_side = (
        2 * ETA * sigma
        + c.vorticity * tau_pi * with_pi(omega)
        - c.delta_pipi * tau_pi * pi * theta
        - c.tau_pipi * tau_pi * with_pi(sigma)
        + c.phi_7 / pressure * with_pi(pi)
        + c.lambda_piPi * tau_pi * bulk * sigma
    )
    return (bulk_side - bulk) / tau_bulk, (shear_side - pi) / tau_pi, -(1 + pressure + bulk) * theta + pi_sigma


def compiled_rates(states, derivatives, coefficients):
    """The solver's functions, as a float32 kernel whose second grid holds the derivatives of the flow."""

    def rates(first, second, table, step):
        here, d = first(0, 0), second(0, 0)
        cell = Cell(here.pressure, here.bulk, here.shear, SOUND_SPEED_SQUARED, ETA, ZETA)
        bulk, shear = stress_rates(
            cell, flow_gradients(here.flow, Flow(*d[:2]), Flow(*d[2:4]), Flow(*d[4:6]), TAU), coefficients, 0.0
        )
        return bulk, shear.xx, shear.xy, shear.yy

    def grid(columns):
        return xp.asarray(
            np.ascontiguousarray(columns.reshape(1, STRIP_HEIGHT, STRIP_UNIT, -1).swapaxes(2, 3), np.float32)
        )

    xp = DEVICE.xp
    out, tables = grid(np.zeros((len(states), 4))), xp.zeros((1, len(Medium._fields), TABLE_ROWS), np.float32)
    second = grid(np.pad(derivatives.reshape(-1, 6), ((0, 0), (0, len(State._fields) - 6))))
    DEVICE.build(Kernel("rates", rates, State, Medium, Step))(
        grid(states),
        second,
        tables,
        out,
        xp.asarray([Strip(0, 0, STRIP_UNIT, 0, 0)], np.int32),
        xp.zeros((1, len(Step._fields)), np.float32),
    )
    return DEVICE.to_host(out).swapaxes(2, 3).reshape(-1, 4).astype(float)


def _error(coefficients, rng):
    count = STRIP_HEIGHT * STRIP_UNIT
    states, derivatives = rng.normal(0, 0.15, (count, len(State._fields))), rng.normal(0, 0.5, (count, 3, 2))
    states[:, 1:3], states[:, 3] = rng.normal(0, 1, (count, 2)), rng.uniform(0.1, 0.33, count)
    found, expected = [], []
    for row, d, rates in zip(states, derivatives, compiled_rates(states, derivatives, coefficients), strict=True):
        s, flow, rest = State(*row), row[1:3], row[5:8]
        pi, u = laboratory_shear(flow, *rest), np.r_[s.flow.gamma, flow, 0]
        d_bulk, d_pi, d_e = textbook_rates(flow, d, s.pressure, s.bulk, pi, coefficients)
        # Follow the fluid for a moment, and see how the laboratory tensor changes.
        after, before = (
            (1 + h * d_e) * laboratory_shear(flow + h * u[:3] @ d, *(rest + h * rates[1:])) for h in (1e-6, -1e-6)
        )
        found.append([rates[0] + s.bulk * d_e, *projected((after - before) / 2e-6, u).ravel()])
        expected.append([d_bulk, *d_pi.ravel()])
    found, expected = np.array(found), np.array(expected)
    return max(relative_l2(found[:, 0], expected[:, 0]), relative_l2(found[:, 1:], expected[:, 1:]))


def equations():
    """With no second-order term, with each alone, and with all."""
    rng, none = np.random.default_rng(1), dict.fromkeys(SECOND_ORDER, 0)
    cases = [none, *({key: 0 for key in none if key != name} for name in SECOND_ORDER), {}]
    worst = max(_error(Coefficients(**case), rng) for case in cases)
    return [Result("Each term of Eqs. 7-8 against 4 x 4 tensors, on random states", worst, 1e-5, percent=False)]
