"""Viscosities of your own: eta/s with a logarithmic rise, and a Gaussian peak of zeta/s.

model: {viscosity: examples/viscosity.py:Logarithmic}
"""

import numpy as np

T_C = 0.155  # GeV


class Logarithmic:
    parameters = {
        "eta_c": {"prior": (0.05, 0.25), "symbol": r"(\eta/s)_c", "meaning": "eta/s at 155 MeV."},
        "plasma_rise": {"prior": (0, 0.3), "symbol": "a_Q", "meaning": "Its rise for each e-fold of T above that."},
        "zeta_peak": {"prior": (0, 0.15), "symbol": r"(\zeta/s)_\mathrm{max}", "meaning": "Height of the peak."},
        "t_peak": {"prior": (0.16, 0.25), "symbol": r"T_\zeta", "unit": "GeV", "meaning": "Its temperature."},
    }

    def __call__(self, temperature, eta_c=0.12, plasma_rise=0.1, hadronic_rise=1.0, zeta_peak=0.06, t_peak=0.2):
        """hadronic_rise has no prior, and stays fixed unless the config gives it one."""
        e_folds = np.log(temperature / T_C)
        eta_over_s = eta_c + np.where(e_folds > 0, plasma_rise, -hadronic_rise) * e_folds
        zeta_over_s = zeta_peak * np.exp(-(((temperature - t_peak) / 0.04) ** 2) / 2)
        return eta_over_s, zeta_over_s
