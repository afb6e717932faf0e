"""Snapshots of one event, as a dataset."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from hicbayes.physics.collision import Matter
from hicbayes.physics.hydro.scheme import State
from hicbayes.physics.hydro.tensors import boost
from hicbayes.physics.initial.base import cell_centres


def fields_dataset(snapshots: list[State], times: Sequence[float], matter: Matter) -> xr.Dataset:
    state = State(*np.swapaxes(snapshots, 0, 1))
    shear = boost(state.flow, 0, 0, state.energy * state.shear)
    fields = {
        "energy_density": state.energy,
        "temperature": matter.eos.at_energy_density(state.energy).temperature,
        "u_x": state.u_x,
        "u_y": state.u_y,
        "pi_xx": shear.xx,
        "pi_xy": shear.xy,
        "pi_yy": shear.yy,
        "tau2_pi_etaeta": state.energy * state.shear.zz,
        "bulk_pressure": state.energy * state.bulk,
    }
    y, x = (cell_centres(cells, matter.model.dx) for cells in state.energy.shape[1:])
    return xr.Dataset(
        {name: (("tau", "y", "x"), values) for name, values in fields.items()}, {"tau": list(times), "y": y, "x": x}
    )
