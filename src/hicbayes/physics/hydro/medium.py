"""The equation of state and the viscosities of one parameter point, as the table that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.program import TABLE_ROWS, Table
from hicbayes.kernels.symbols import Real
from hicbayes.physics import HBAR_C
from hicbayes.physics.medium.eos import EquationOfState
from hicbayes.physics.medium.viscosities import Viscosity
from hicbayes.physics.model import Coefficients, Model
from hicbayes.physics.numbers import COEFFICIENTS
from hicbayes.physics.parameters import Point

LARGEST_ENERGY_DENSITY = 2e4  # GeV/fm^3, some twenty times the hottest spot at the LHC
_ROWS_PER_UNIT = (TABLE_ROWS - 2) / LARGEST_ENERGY_DENSITY ** (1 / 8)


class Medium(NamedTuple):
    temperature: Real  # GeV
    pressure: Real  # P/e
    sound_speed_squared: Real
    eta: Real  # eta/e, fm
    zeta: Real  # zeta/e, fm
    entropy: Real  # s/e, 1/GeV
    constant: Real  # its first rows hold the FreezeOut, and the next the second-order coefficients


class FreezeOut(NamedTuple):
    c_kn: Real
    c_r: Real
    t_freeze_out: Real  # GeV
    t_floor: Real


def freeze_out_in(table: Table[Medium]) -> FreezeOut:
    return FreezeOut(*(table.nearest(row).constant for row in range(len(FreezeOut._fields))))


def coefficients_in(table: Table[Medium], phi_7_scale: Any) -> Coefficients:
    """Read from the table, so that one compiled kernel serves every parameter point."""
    rows = enumerate(COEFFICIENTS, len(FreezeOut._fields))
    return Coefficients(phi_7_scale=phi_7_scale).model_copy(
        update={name: table.nearest(row).constant for row, name in rows}
    )


def table_position(energy_density: Real) -> Real:
    """Rows are even in e^(1/8), which is nearly as fine as ln e and needs only square roots."""
    return _ROWS_PER_UNIT * np.sqrt(np.sqrt(np.sqrt(energy_density)))


def pressure_over_energy(energy_density: Real, table: np.ndarray) -> Real:
    """As the kernels find it, on the device that holds the energy density."""
    rows, column = np.asarray([np.arange(table.shape[1]), Medium(*table).pressure], like=energy_density)
    return np.interp(table_position(np.maximum(energy_density, 0)), rows, column)


def medium_table(eos: EquationOfState, viscosity: Viscosity, p: Point, model: Model) -> np.ndarray:
    """[column of Medium, row]."""
    rows = eos.at_energy_density((np.arange(TABLE_ROWS) / _ROWS_PER_UNIT) ** 8)
    entropy = rows.entropy_density / rows.energy_density
    eta_over_s, zeta_over_s = viscosity.curves(rows.temperature, p)
    freeze_out = FreezeOut(p.c_kn, p.c_r, model.t_freeze_out, model.t_floor)
    constants = [*freeze_out, *(getattr(model.coefficients, name) for name in COEFFICIENTS)]
    medium = Medium(
        temperature=rows.temperature,
        pressure=rows.pressure / rows.energy_density,
        sound_speed_squared=rows.sound_speed_squared,
        eta=HBAR_C * entropy * eta_over_s,
        zeta=HBAR_C * entropy * zeta_over_s,
        entropy=entropy,
        constant=np.pad(constants, (0, TABLE_ROWS - len(constants))),
    )
    return np.array(medium)
