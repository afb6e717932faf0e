"""The specific viscosities as functions of the temperature in GeV (Eqs. 9-11). Parameters may be arrays, of `xp`."""

from typing import Any

import numpy as np

T_STAR = 0.08  # GeV: delta_eta_over_s_h is the rise of eta/s at this temperature


def eta_over_s(temperature: np.ndarray, p: Any, xp: Any = np) -> np.ndarray:
    def hadronic_rise(t: Any) -> Any:
        return t * ((t / p.t_h) ** -p.p_h - 1)

    s_h = p.delta_eta_over_s_h / hadronic_rise(T_STAR)
    t_q = p.t_h + p.w_min
    return (
        p.eta_over_s_min
        + s_h * hadronic_rise(xp.minimum(temperature, p.t_h))
        + p.s_q * xp.maximum(temperature - t_q, 0)
    )


def zeta_over_s(temperature: np.ndarray, p: Any, xp: Any = np) -> np.ndarray:
    distance = temperature - p.t_zeta_max
    # The bound on the exponent only prevents an overflow where zeta/s is already below 1e-80.
    width = 2 * p.zeta_width / (1 + xp.exp(xp.minimum(p.a_zeta * distance / p.zeta_width, 100)))
    return p.zeta_over_s_max / (1 + (distance / width) ** 2)
