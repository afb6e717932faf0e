"""Landau matching: the fluid that has a given T^{mu nu}."""

from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.hydro.tensors import EnergyMomentum, Flow, Traceless, rest_frame_shear

_FASTEST = 100  # gamma


class Matched(NamedTuple):
    """In the units of the tensor. All is 0 where it has no rest frame, as can happen in a dilute tail."""

    energy: Array
    flow: Flow
    shear: Traceless  # in the rest frame
    pressure: Array  # with the bulk pressure


def _largest_eigenvalue(t: EnergyMomentum) -> Array:
    """Of T^mu_nu, by Viete's solution of the cubic."""
    mean = (t.tt - t.xx - t.yy) / 3
    transverse = t.xx * t.yy - t.xy**2
    minors = t.tx**2 + t.ty**2 - t.tt * (t.xx + t.yy) + transverse
    determinant = t.tt * transverse - t.tx**2 * t.yy - t.ty**2 * t.xx + 2 * t.tx * t.ty * t.xy
    radius = np.sqrt(np.maximum(mean**2 - minors / 3, 1e-30))
    cosine = (mean * (mean**2 - minors / 2) + determinant / 2) / (radius * radius**2)
    return mean + 2 * radius * np.cos(np.arccos(np.clip(cosine, -1, 1)) / 3)


def landau_match(tensor: EnergyMomentum, longitudinal: Array | float, least: Array | float = 0.0) -> Matched:
    """Solves T^mu_nu u^nu = e u^mu where T^{tau tau} > `least`. `longitudinal` is tau^2 T^{eta eta}. Needs float64."""
    filled = tensor.tt > least
    scale = np.where(filled, tensor.tt, 1)
    t = EnergyMomentum(*(component / scale for component in tensor))
    e = _largest_eigenvalue(t)
    # The spatial rows of the eigenvalue equation are (T^{ij} + e delta^{ij}) v^j = T^{tau i}.
    xx, yy = t.xx + e, t.yy + e
    inverse = 1 / np.maximum(xx * yy - t.xy**2, 1e-30)
    v_x, v_y = (yy * t.tx - t.xy * t.ty) * inverse, (xx * t.ty - t.xy * t.tx) * inverse
    slowness = 1 - v_x**2 - v_y**2
    solved = filled & (e > 0) & (slowness > _FASTEST**-2) & (abs(t.tt - t.tx * v_x - t.ty * v_y - e) < 1e-3 * e)
    gamma, scale = solved / np.sqrt(np.where(solved, slowness, 1)), solved * scale
    u = Flow(gamma * v_x, gamma * v_y)
    energy = scale * e
    pressure = (energy - scale * (t.tt - t.xx - t.yy) + solved * longitudinal) / 3
    enthalpy = energy + pressure
    shear = rest_frame_shear(
        u,
        scale * t.xx - enthalpy * u.x**2 - pressure,
        scale * t.xy - enthalpy * u.x * u.y,
        scale * t.yy - enthalpy * u.y**2 - pressure,
    )
    return Matched(energy, u, shear, pressure)
