"""An initial state of your own: EKRT, with each nucleon made of three hot spots.

model: {initial_state: examples/hot_spots.py:HotSpots}
"""

import numpy as np

HBAR_C = 0.19733  # GeV fm


class HotSpots:
    holds = "energy"  # e at tau_0, in GeV/fm^3
    parameters = {
        "k_sat": {"prior": (0.2, 1.0), "symbol": r"K_\mathrm{sat}"},
        "sigma_n": {"prior": (0.35, 0.6), "symbol": r"\sigma_n", "unit": "fm", "meaning": "Width of a nucleon."},
        "spot_size": {"prior": (0.5, 1.0), "limits": (0.1, 1), "meaning": "Width of a spot over that of a nucleon."},
    }

    def __call__(self, collision, x, y, rng, k_sat=0.53, sigma_n=0.45, spot_size=0.7, tau_0=HBAR_C):
        width, scatter = spot_size * sigma_n, np.sqrt(1 - spot_size**2) * sigma_n

        def thickness(nucleons):
            spots = (nucleons + scatter * rng.standard_normal((3, *nucleons.shape))).reshape(-1, 2)
            along_x, along_y = (np.exp(-(((z - spots[:, [i]]) / width) ** 2) / 2) for i, z in enumerate((x, y.T)))
            return along_y.T @ along_x / (3 * 2 * np.pi * width**2)

        overlap = thickness(collision.projectile) * thickness(collision.target) / k_sat
        c, a, n, d = collision.system.saturation
        join = ((1 + d) / c) ** (1 / n) - a  # where p_sat is 1 GeV. Below it, e falls as the overlap does
        p_sat = c * (np.maximum(overlap, join) + a) ** n - d
        saturated = k_sat / np.pi / HBAR_C**3 * (HBAR_C / tau_0) ** (4 / 3) * p_sat ** (8 / 3)
        return saturated * np.minimum(overlap / join, 1)
