"""A user's own equation of state, from a table of T, e and P."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.medium.eos import T_JOIN, T_MAX, EquationOfState, cold_gas, stack, temperatures
from hicbayes.support.delimited import read_named_numbers
from hicbayes.support.errors import HicbayesError

_NAMES = {"T": "t|temp(erature)?", "e": "e|ed|eps(ilon)?|energy([ _]density)?", "P": "p|pressure"}
_COLDEST_START, _LEAST_END = 0.14, 0.3  # GeV
_MOST_MISMATCH = 1.5  # a factor, between the table and the hadron gas that its fluid turns into
_INCONSISTENCY = 0.05  # of dP/dT against (e + P)/T


def _columns(path: Path) -> list[np.ndarray]:
    """T, e and P, by rising temperature."""
    table, columns = read_named_numbers(path), []
    for symbol, pattern in _NAMES.items():
        found = table.filter(regex=f"(?i)^({pattern})([ _][gm]ev.*)?$")
        if found.shape[1] != 1:
            raise ValueError(f"one of its columns must be named {symbol}, and they are {', '.join(table)}")
        columns.append(found.to_numpy()[:, 0])
    rows = np.unique(columns[0], return_index=True)[1]
    return [column[rows[np.min(columns, axis=0)[rows] > 0]] for column in columns]


def _interpolated(t: np.ndarray, e: np.ndarray, p: np.ndarray, gas: EquationOfState) -> EquationOfState:
    if not (len(t) >= 10 and np.isfinite([t, e, p]).all() and t[0] <= _COLDEST_START and _LEAST_END <= t[-1] < 20):
        raise ValueError(
            f"it needs ten rows or more, with T in GeV from {_COLDEST_START} or below to {_LEAST_END} or above"
        )
    for row in np.flatnonzero((np.diff(e) <= 0) | (np.diff(p) <= 0))[:1]:
        raise ValueError(f"e and P must rise with T, and do not after T = {t[row]:g}")
    dense, spline = (
        temperatures(max(t[0], 0.05), min(t[-1], T_MAX)),
        PchipInterpolator(np.log(t), np.log([e, p]), axis=1),
    )
    (e, p), (slope_e, slope_p) = np.exp(spline(np.log(dense))), spline(np.log(dense), 1)
    eos = EquationOfState(dense, e, p, (e + p) / dense, p * slope_p / (e * slope_e))
    switch = np.array([(_COLDEST_START + T_JOIN) / 2])
    ratio = (eos.at_temperature(switch).energy_density / gas.at_temperature(switch).energy_density).item()
    if not 1 / _MOST_MISMATCH < ratio < _MOST_MISMATCH:
        raise ValueError(f"near freeze-out its e is {ratio:.3g} times the hadron gas's: give e and P in GeV/fm^3")
    miss = (p * slope_p / (e + p) - 1)[1:-1]
    if abs(miss).max() > _INCONSISTENCY:
        raise ValueError(
            f"at T = {dense[1 + abs(miss).argmax()]:.3g}, dP/dT differs from (e + P)/T by {abs(miss).max():.0%}. "
            "It must be in chemical equilibrium, with enough rows and digits"
        )
    return eos


def _extended(eos: EquationOfState, gas: EquationOfState) -> EquationOfState:
    """Below the table by the hadron gas, scaled to meet it. Above, with a constant speed of sound."""
    t = temperatures(gas.temperature[0], eos.temperature[0])
    cold = gas.at_temperature(t)
    e, p = (own * table[0] / own[-1] for own, table in zip(cold[1:3], eos[1:3], strict=True))
    eos = stack(EquationOfState(t, e, p, (e + p) / t, cold.sound_speed_squared * p / e * cold[1] / cold[2]), eos)
    t_end, e_end, p_end, _, c = (column[-1] for column in eos[:5])
    t = temperatures(t_end, 1.01 * T_MAX)
    enthalpy = (e_end + p_end) * (t / t_end) ** (1 + 1 / c)
    e = e_end + (enthalpy - enthalpy[0]) / (1 + c)
    return stack(eos, EquationOfState(t, e, enthalpy - e, enthalpy / t, np.full_like(t, c)))


def read_equation_of_state(path: Path, hadrons: HadronTable) -> EquationOfState:
    try:
        (t, e, p), gas = _columns(path), cold_gas(hadrons)
        return _extended(_interpolated(t, e, p, gas), gas)
    except ValueError as error:
        raise HicbayesError(f"the equation of state {path}: {error}") from None
