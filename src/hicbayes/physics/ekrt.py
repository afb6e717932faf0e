"""The EKRT initial energy density (Eqs. 2-5), on the device that holds the nucleons."""

import numpy as np
from numpy.typing import ArrayLike

from hicbayes.physics import HBAR_C
from hicbayes.physics.systems import SaturationFit

P_SAT_MIN = 1.0  # GeV


def cell_centres(cells: int, dx: float) -> np.ndarray:
    return (np.arange(cells) - (cells - 1) / 2) * dx


def overlap_density(nucleons: np.ndarray, sigma_n: ArrayLike, axis: np.ndarray) -> np.ndarray:
    """T_A T_B in fm^-4 (Eqs. 2-3) on [..., y, x], for nucleons [..., nucleus, nucleon, (x, y)] of widths [...]."""
    # A Gaussian factorises, so the sum over nucleons is a matrix product. Cutting it off avoids slow denormals.
    sigma_n, axis = (np.asarray(values, np.float32, like=nucleons) for values in (sigma_n, axis))
    scale = 0.5**0.5 / sigma_n[..., None, None, None]
    exponent = np.square(scale * axis - scale * np.moveaxis(nucleons, -1, 0)[..., None])
    near = exponent < 20
    gaussians = np.exp(np.negative(np.minimum(exponent, 20, out=exponent), out=exponent), out=exponent)
    along_x, along_y = np.multiply(gaussians, near, out=gaussians)
    thickness = along_y.swapaxes(-1, -2) @ along_x * (scale**2 / np.pi)
    return thickness[..., 0, :, :] * thickness[..., 1, :, :]


def saturation_momentum(overlap: np.ndarray, k_sat: float | np.ndarray, fit: SaturationFit) -> np.ndarray:
    return fit.c * (overlap / k_sat + fit.a) ** fit.n - fit.d


def energy_density(
    overlap: np.ndarray, k_sat: float | np.ndarray, fit: SaturationFit, tau_0: float = HBAR_C
) -> np.ndarray:
    """e at tau_0, in GeV/fm^3: Eq. 5, and then Bjorken's e ~ tau^(-4/3) from tau = 1/p_sat.

    Where p_sat < 1 GeV it is e_c u exp[(k - 1)(u - 1)] with u = overlap/overlap_c, which has a continuous slope and
    tends to the binary-collision profile.
    """
    x_c = ((P_SAT_MIN + fit.d) / fit.c) ** (1 / fit.n) - fit.a
    k = 8 / 3 * fit.n * (P_SAT_MIN + fit.d) / P_SAT_MIN * x_c / (x_c + fit.a)  # d ln e/d ln overlap at the join
    p_sat = saturation_momentum(np.maximum(overlap, k_sat * x_c), k_sat, fit)
    saturated = k_sat / np.pi / HBAR_C**3 * (HBAR_C / tau_0) ** (4 / 3) * p_sat ** (8 / 3)
    u = np.minimum(overlap / (k_sat * x_c), 1)
    return saturated * u * np.exp((k - 1) * (u - 1))
