"""An equation of state as a table, and its cold end, which is the product's own hadron gas."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from hicbayes.physics import HBAR_C
from hicbayes.physics.hadronic.gas import equilibrium_gas, frozen_gas
from hicbayes.physics.hadronic.species import HadronTable

T_MIN, T_MAX = 0.012, 2.0  # GeV
GAP = 1e-4  # relative step in T from the last row of one branch to the first of the next
T_JOIN = 0.165  # GeV: the top of the prior of t_chem, and of the pure hadron gas


class EquationOfState(NamedTuple):
    """A dense table, rising in temperature. c_s^2 jumps at t_chem, so the table has a row on each side of it."""

    temperature: np.ndarray  # GeV
    energy_density: np.ndarray  # GeV/fm^3
    pressure: np.ndarray  # GeV/fm^3
    entropy_density: np.ndarray  # fm^-3
    sound_speed_squared: np.ndarray
    t_chem: float = 0.0
    mu_over_t: Callable[..., np.ndarray] | None = None  # of every species, as a spline in ln T, below t_chem

    def _interpolate(self, at: np.ndarray, column: np.ndarray) -> "EquationOfState":
        columns = (np.exp(np.interp(np.log(at), np.log(column), np.log(other))) for other in self[:5])
        return EquationOfState._make([*columns, *self[5:]])

    def at_temperature(self, temperature: np.ndarray) -> "EquationOfState":
        return self._interpolate(temperature, self.temperature)

    def at_energy_density(self, energy_density: np.ndarray) -> "EquationOfState":
        """Below the table, which only near-vacuum reaches, this is its first row."""
        return self._interpolate(np.maximum(energy_density, self.energy_density[0]), self.energy_density)

    def energy_at_entropy(self, entropy_density: np.ndarray) -> np.ndarray:
        """Tends to zero below the table, and is infinite above it. On the device that holds the entropy."""
        known = np.asarray(
            np.log([self.entropy_density, self.energy_density / self.entropy_density]), like=entropy_density
        )
        per_entropy = np.exp(np.interp(np.log(entropy_density + 1e-30), known[0], known[1]))
        return np.where(entropy_density > float(self.entropy_density[-1]), np.inf, per_entropy * entropy_density)


def temperatures(low: float, high: float) -> np.ndarray:
    return np.geomspace(low, high, int(200 * np.log(high / low)) + 3)


def from_trace_anomaly(t: np.ndarray, anomaly: np.ndarray, first_pressure_over_t4: float) -> EquationOfState:
    pressure_over_t4 = first_pressure_over_t4 + CubicSpline(np.log(t), anomaly).antiderivative()(np.log(t))
    pressure, energy_density = np.array([pressure_over_t4, anomaly + 3 * pressure_over_t4]) * t**4 / HBAR_C**3
    enthalpy = energy_density + pressure
    de_dlog_t = energy_density * np.gradient(np.log(energy_density), np.log(t), edge_order=2)
    return EquationOfState(t, energy_density, pressure, enthalpy / t, enthalpy / de_dlog_t)


def _from_gas(t: np.ndarray, e: np.ndarray, p: np.ndarray, s: np.ndarray) -> EquationOfState:
    """A dense table from the gas at a few temperatures."""
    spline, dense = CubicSpline(np.log(t), np.log([e, p, s]), axis=1), temperatures(t[0], t[-1])
    (e, p, s), (log_slope_e, log_slope_p, _) = np.exp(spline(np.log(dense))), spline(np.log(dense), 1)
    return EquationOfState(dense, e, p, s, p * log_slope_p / (e * log_slope_e))


def stack(cold: EquationOfState, hot: EquationOfState) -> EquationOfState:
    """`cold`, and then `hot` from just above where `cold` ends."""
    start = cold.temperature[-1] * (1 + GAP)
    upper = hot.at_temperature(np.r_[start, hot.temperature[hot.temperature > start]])
    return EquationOfState._make([*map(np.concatenate, zip(cold[:5], upper[:5], strict=True)), *cold[5:]])


@functools.cache
def cold_gas(hadrons: HadronTable) -> EquationOfState:
    """In chemical equilibrium, up to T_JOIN."""
    t = np.geomspace(T_MIN, T_JOIN, 80)
    return _from_gas(t, *equilibrium_gas(hadrons, t)[2:])


def gas_over_t4(hadrons: HadronTable, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P/T^4 and (e - 3P)/T^4."""
    gas = equilibrium_gas(hadrons, t)
    return gas.pressure * HBAR_C**3 / t**4, (gas.energy_density - 3 * gas.pressure) * HBAR_C**3 / t**4


def frozen(equilibrium: EquationOfState, hadrons: HadronTable, t_chem: float) -> EquationOfState:
    """In partial chemical equilibrium below t_chem."""
    t = np.linspace(np.sqrt(T_MIN), np.sqrt(t_chem), 24) ** 2
    gas = frozen_gas(hadrons, t, t_chem)
    eos = stack(_from_gas(t, *gas[2:]), equilibrium)
    return eos._replace(t_chem=t_chem, mu_over_t=CubicSpline(np.log(t), gas.mu / t[:, None]))
