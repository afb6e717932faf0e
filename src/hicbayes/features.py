"""The parameters as the fluid feels them, for the surrogate and the emulator. Stored emulators depend on this list."""

from typing import Any

import numpy as np

from hicbayes.physics.transport import eta_over_s, zeta_over_s

_SHEAR_TEMPERATURES = np.array([0.05, 0.08, 0.11, 0.14, 0.17, 0.22, 0.3, 0.45])  # GeV
_BULK_TEMPERATURES = np.array([0.1, 0.13, 0.15, 0.17, 0.19, 0.22, 0.25, 0.29, 0.34, 0.42])
_HADRONIC_TEMPERATURES = np.linspace(0.04, 0.15, 45)


def transport_features(p: Any, xp: Any = np) -> Any:
    """[..., feature], from parameters [..., 1]: the viscosities, and when the fluid decouples."""
    # For each freeze-out condition, about the temperature at which eta/s has risen to meet it.
    rise = eta_over_s(_HADRONIC_TEMPERATURES, p, xp) + 1e-3
    decoupling = [
        (1 / (1 + (scale * rise / c) ** 4)).mean(-1, keepdims=True) for c in (p.c_kn, p.c_r) for scale in (1, 3)
    ]
    viscosities = [xp.log(eta_over_s(_SHEAR_TEMPERATURES, p, xp) + 0.01), zeta_over_s(_BULK_TEMPERATURES, p, xp)]
    return xp.concatenate([*viscosities, *decoupling, xp.log(p.c_kn), xp.log(p.c_r)], axis=-1)
