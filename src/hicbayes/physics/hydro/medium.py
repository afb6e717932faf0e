"""The equation of state and the viscosities of one parameter point, as the table that the kernels read."""

from typing import NamedTuple

import numpy as np

from hicbayes.kernels.program import TABLE_ROWS
from hicbayes.kernels.symbols import Real
from hicbayes.physics import HBAR_C
from hicbayes.physics.eos import EquationOfState
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.transport import eta_over_s, zeta_over_s

LARGEST_ENERGY_DENSITY = 2e4  # GeV/fm^3, some twenty times the hottest spot at the LHC
_ROWS_PER_UNIT = (TABLE_ROWS - 2) / LARGEST_ENERGY_DENSITY ** (1 / 8)


class Medium(NamedTuple):
    temperature: Real  # GeV
    pressure: Real  # P/e
    sound_speed_squared: Real
    eta: Real  # eta/e, fm
    zeta: Real  # zeta/e, fm
    entropy: Real  # s/e, 1/GeV
    c_kn: Real  # the same in every row
    c_r: Real


def table_position(energy_density: Real) -> Real:
    """Rows are even in e^(1/8), which is nearly as fine as ln e and needs only square roots."""
    return _ROWS_PER_UNIT * np.sqrt(np.sqrt(np.sqrt(energy_density)))


def medium_table(eos: EquationOfState, parameters: Parameters) -> np.ndarray:
    """[column of Medium, row]."""
    rows = eos.at_energy_density((np.arange(TABLE_ROWS) / _ROWS_PER_UNIT) ** 8)
    entropy = rows.entropy_density / rows.energy_density
    medium = Medium(
        temperature=rows.temperature,
        pressure=rows.pressure / rows.energy_density,
        sound_speed_squared=rows.sound_speed_squared,
        eta=HBAR_C * entropy * eta_over_s(rows.temperature, parameters),
        zeta=HBAR_C * entropy * zeta_over_s(rows.temperature, parameters),
        entropy=entropy,
        c_kn=parameters.c_kn,
        c_r=parameters.c_r,
    )
    return np.array(np.broadcast_arrays(*medium))
