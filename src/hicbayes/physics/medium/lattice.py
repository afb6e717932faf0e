"""Lattice equations of state, joined to the hadron gas: s95p (arXiv:0912.2541) and HotQCD (arXiv:1407.6387)."""

import functools

import numpy as np
from scipy.interpolate import BPoly, CubicSpline

from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.medium.eos import (
    T_JOIN,
    T_MAX,
    EquationOfState,
    cold_gas,
    from_trace_anomaly,
    gas_over_t4,
    stack,
    temperatures,
)

T_LATTICE = 0.1838  # GeV: where s95p turns from its fit of the hadron gas to its fit of the lattice
T_HOTQCD = 0.2  # GeV: above this the trace anomaly is HotQCD's
# P/T^4 there, in the Duke group's table. As the constant of integration, it lets no hadron list change the plasma.
_HOTQCD_PRESSURE = 1.5743


def s95p_trace_anomaly(t: np.ndarray) -> np.ndarray:
    """(e - 3P)/T^4 of the published fit s95p-v1, valid above 70 MeV."""
    hadronic = 4.654 * t - 879 * t**3 + 8081 * t**4 - 7039000 * t**10
    lattice = 0.2660 / t**2 + 2.403e-3 / t**4 - 2.809e-7 / t**10 + 6.073e-23 / t**30
    return np.where(t < T_LATTICE, hadronic, lattice)


@functools.cache
def analytic_s95p() -> EquationOfState:
    t = temperatures(0.07, T_MAX)
    return from_trace_anomaly(t, s95p_trace_anomaly(t), 0.1661)


@functools.cache
def equilibrium_s95p(hadrons: HadronTable) -> EquationOfState:
    """The hadron gas, whose trace anomaly turns smoothly into that of s95p between T_JOIN and T_LATTICE."""
    t = temperatures(T_JOIN, T_MAX)
    joining = t[t < T_LATTICE]
    gas_pressure, gas_anomaly = gas_over_t4(hadrons, joining)
    x = (joining - T_JOIN) / (T_LATTICE - T_JOIN)
    anomaly = s95p_trace_anomaly(t)
    anomaly[: len(x)] += (1 - x**2 * (3 - 2 * x)) * (gas_anomaly - anomaly[: len(x)])
    return stack(cold_gas(hadrons), from_trace_anomaly(t, anomaly, gas_pressure[0]))


def hotqcd_trace_anomaly(temperature: np.ndarray) -> np.ndarray:
    """T d(P/T^4)/dT of the collaboration's fit, by a complex step."""
    t = temperature / 0.154 * (1 + 1e-9j)
    numerator = 95 * np.pi**2 / 180 - 8.7704 / t + 3.9200 / t**2 + 0.3419 / t**4
    denominator = 1 - 1.2600 / t + 0.8425 / t**2 - 0.0475 / t**4
    return ((1 + np.tanh(3.8706 * (t - 0.9761))) / 2 * numerator / denominator).imag / 1e-9


@functools.cache
def equilibrium_hotqcd(hadrons: HadronTable) -> EquationOfState:
    """Between the two, the trace anomaly is the polynomial in ln T that joins both smoothly, and has the right area."""
    ends, near = np.log([T_JOIN, T_HOTQCD]), np.linspace(-0.02, 0.02, 9)
    gas_pressure, gas_anomaly = gas_over_t4(hadrons, T_JOIN * np.exp(near))
    cold, hot = CubicSpline(near, gas_anomaly), CubicSpline(near, hotqcd_trace_anomaly(T_HOTQCD * np.exp(near)))
    first = gas_pressure[len(near) // 2]
    pressure = BPoly.from_derivatives(
        ends, [[value, *(side(0, n) for n in range(3))] for value, side in ((first, cold), (_HOTQCD_PRESSURE, hot))]
    )
    t = temperatures(T_JOIN, T_MAX)
    anomaly = np.where(t < T_HOTQCD, pressure(np.log(t), 1), hotqcd_trace_anomaly(t))
    return stack(cold_gas(hadrons), from_trace_anomaly(t, anomaly, first))
