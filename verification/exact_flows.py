"""The solver against Bjorken flow, Gubser flow and the conservation of energy."""

import functools

import numpy as np
from scipy.integrate import simpson, solve_ivp

from hicbayes.physics import HBAR_C
from hicbayes.physics.collision import Event, run_batch
from hicbayes.physics.evolution import evolve
from hicbayes.physics.hydro.fluid import Fluid, Start
from hicbayes.physics.hydro.medium import medium_table
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.medium.eos import EquationOfState
from hicbayes.physics.medium.viscosities import Paper
from hicbayes.physics.model import Coefficients, Model, Regulator
from verification import DEVICE, PAPER, Result, largest, lead_event, matter_at, plane, relative_l2


def bjorken_solution(matter, e_0, times):
    """e, pi = -tau^2 pi^{eta eta} and Pi from Eqs. 7-8, which in one dimension are three ordinary equations."""

    def rates(tau, state):
        e, pi, bulk = state
        t, _, p, s, cs2 = matter.eos.at_energy_density(np.array(e))[:5]
        eta, zeta = (HBAR_C * s * ratio(t, matter.parameters) for ratio in (Paper().eta_over_s, Paper().zeta_over_s))
        tau_pi, tau_bulk = 5 * eta / (e + p), zeta / (15 * (1 / 3 - cs2) ** 2 * (e + p))
        d_pi = (4 / 3 * eta / tau - pi + 9 / (140 * p) * pi**2) / tau_pi - 38 / 21 * pi / tau + 4 / 5 * bulk / tau
        d_bulk = (-zeta / tau - bulk) / tau_bulk - 2 / 3 * bulk / tau + 8 / 5 * (1 / 3 - cs2) * pi / tau
        return -(e + p + bulk - pi) / tau, d_pi, d_bulk

    span = matter.model.tau_0, times[-1]
    return solve_ivp(rates, span, [e_0, 0, 0], t_eval=times, rtol=1e-8, atol=1e-10).y


def bjorken():
    """The centre of a plateau that is wider than light can cross. Heun's error grows as the square of the step."""
    times, results = [1.0, 2.0, 4.0, 8.0], []
    for label, courant, limit in ("default step", Model().courant, 4e-3), ("half the step", Model().courant / 2, 1e-3):
        matter = matter_at(courant=courant, freeze_out="isothermal", t_freeze_out=0.165)
        centres = [
            State(*(field[64, 64] for field in state))
            for state in run_batch([Event(matter, np.full((128, 128), 60.0))], times)[0].snapshots
        ]
        found = np.array([[cell.energy, -cell.energy * cell.shear.zz, cell.energy * cell.bulk] for cell in centres]).T
        errors = found / bjorken_solution(matter, 60.0, times) - 1
        results += [
            Result(f"Bjorken flow, {label}: {name}", largest(row), limit)
            for name, row in zip(("e", "shear stress", "bulk pressure"), errors, strict=True)
        ]
    return results


STEFAN_BOLTZMANN = 42.25 * np.pi**2 / 90 / HBAR_C**3  # P/T^4 of 16 gluons and 2.5 flavours


def gubser_solution(tau, x, y, viscosity):
    """T, u^x, u^y and tau^2 pi^{eta eta}/(e + P), for q = 1/fm (Marrochio et al., arXiv:1307.6130)."""
    r2 = x**2 + y**2
    rho = np.arcsinh((tau**2 - r2 - 1) / (2 * tau))

    def rates(rho, state):
        t, pi = state
        return t * np.tanh(rho) * (pi - 2) / 3, np.tanh(rho) * (4 / 15 - 4 / 3 * pi**2) - pi * t / (5 * viscosity)

    t_hat, pi_bar = 1.2 / np.cosh(rho) ** (2 / 3), np.zeros_like(rho)
    for side in (-1, 1) if viscosity else ():
        chosen = side * rho > 0
        if chosen.any():
            path = solve_ivp(rates, (0, 8 * side), [1.2, 0], dense_output=True, rtol=1e-10, atol=1e-12)
            t_hat[chosen], pi_bar[chosen] = path.sol(rho[chosen])
    u_over_r = 2 * tau / np.sqrt((1 + tau**2 + r2) ** 2 - 4 * tau**2 * r2)
    return HBAR_C * t_hat / tau, u_over_r * x, u_over_r * y, pi_bar


def _gubser_state(tau, x, y, viscosity):
    t, u_x, u_y, pi_bar = gubser_solution(tau, x, y, viscosity)
    e, transverse = 3 * STEFAN_BOLTZMANN * t**4, -2 / 3 * pi_bar
    return State(e, u_x, u_y, 1 / 3, 0, transverse, 0, transverse, 0, 0, 0)


# The exact solution keeps large stresses at densities where the default bounds fade.
_WIDE = Regulator(shear=1, dilute=1e-8)


@functools.cache
def gubser_fields(dx, viscosity):
    """x, y, and the computed and the exact state at tau = 2 fm, from 1 fm."""
    t = np.geomspace(1e-3, 3, 50)
    p = STEFAN_BOLTZMANN * t**4
    conformal = EquationOfState(t, 3 * p, p, 4 * p / t, np.full_like(t, 1 / 3))
    parameters = PAPER.point(eta_over_s_min=viscosity, delta_eta_over_s_h=0, s_q=0, zeta_over_s_max=0)
    model = Model(
        dx=dx,
        tau_0=1,
        freeze_out="isothermal",
        t_freeze_out=0.165,
        coefficients=Coefficients(tau_pipi=0, phi_7=0),
        regulator=_WIDE,
    )
    x, y = plane(int(13 / dx) + 1, dx)
    table = medium_table(conformal, Paper(), parameters, model)
    first = _gubser_state(1.0, x, y, viscosity)
    stress = first.energy * first.shear_xx
    start = Start(first.energy, 1.0, np.array([*first.flow, stress, 0 * stress, stress, 0 * stress]))
    (last,) = evolve(Fluid([start], table[None], [0], model, DEVICE), [2.0], x.shape).snapshots
    return x, y, last, _gubser_state(2.0, x, y, viscosity)


def _gubser_errors(dx, viscosity):
    """Of T, u and the shear stress within 5 fm of the axis, which no signal from the edge has reached."""
    x, y, *states = gubser_fields(dx, viscosity)
    inside = np.hypot(x, y) < 5

    def fields(s):
        shear = np.broadcast_arrays(s.shear_xx, s.shear_xy, s.shear_yy, s.shear.zz)
        return s.energy**0.25, np.array(s.flow), s.energy * np.array(shear)

    pairs = list(zip(*map(fields, states), strict=True))[: 3 if viscosity else 2]
    return [relative_l2(found[..., inside], exact[..., inside]) for found, exact in pairs]


def gubser():
    results, spacings = [], [0.1, 0.0707, 0.05]
    for label, viscosity in ("Ideal", 0.0), ("Viscous", 0.2):
        errors = np.array([_gubser_errors(dx, viscosity) for dx in spacings])
        for name, error, limit in zip(("T", "u", "shear stress"), errors[-1], (0.005, 0.005, 0.03), strict=False):
            results.append(Result(f"{label} Gubser flow at dx = 0.05 fm: {name}", error, limit))
        order = np.polyfit(np.log(spacings), np.log(errors[:, 0]), 1)[0]
        expected, limit = (1.5, 0.5) if viscosity else (2, 0.4)  # the viscous terms' time derivative is of first order
        what = f"{label} Gubser flow: order of convergence of T, less {expected}"
        results.append(Result(what, order - expected, limit, percent=False))
    return results


def energy_balance():
    """From e, u and the stresses of a lumpy event, and not from the conserved densities that the solver carries."""
    matter = matter_at()
    profile = np.pad(lead_event(matter, 40).energy_density, 45)
    times = np.geomspace(matter.model.tau_0, 6, 41)
    states = run_batch([Event(matter, profile)], list(times))[0].snapshots
    energy = [
        tau * (s.energy * s.energy_momentum_over_e().tt).sum(dtype=float) for tau, s in zip(times, states, strict=True)
    ]
    push = [(s.energy * (s.pressure + s.bulk + s.shear.zz)).sum(dtype=float) for s in states]
    work = simpson(times * push, x=np.log(times))
    return [
        Result(
            "Energy at 6 fm plus the longitudinal work, against the initial energy",
            (energy[-1] + work) / energy[0] - 1,
            0.002,
        )
    ]


def entropy_balance():
    """A smooth, ideal fluid keeps its entropy, through every change of its grid and out through its surface."""
    ideal = PAPER.point(eta_over_s_min=1e-4, delta_eta_over_s_h=0, s_q=0, zeta_over_s_max=0)
    matter, (x, y) = matter_at(ideal, freeze_out="isothermal", t_freeze_out=0.1), plane(160, Model().dx)
    (outcome,) = run_batch([Event(matter, 200 * np.exp(-(x**2) / 8 - y**2 / 14))])
    coupled = outcome.history.initial_entropy * (1 - outcome.history.decoupled_fraction)
    what = "Entropy of an ideal fluid through its surface, on coarsening grids, against the initial entropy"
    return [Result(what, outcome.final_entropy / coupled - 1, 0.005)]
