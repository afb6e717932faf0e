"""Free streaming of massless partons without longitudinal momentum (Liu, Shen and Heinz, arXiv:1504.02160).

With v = (1, cos phi, sin phi), T^{mu nu}(x) = (1/tau) <v^mu v^nu profile(x - tau v)>, averaged over phi. That is a
convolution with a ring, so in Fourier space the average is a Bessel function, and no angles are sampled.
"""

import functools

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.hydro.tensors import EnergyMomentum
from hicbayes.physics.parameters import Parameter, Point

REVISION = 1
TIMES = (0.02, 5.0)  # fm
_REFERENCE_DENSITY = 4.0  # GeV/fm^2

PARAMETERS = (
    Parameter(
        "tau_fs", 1.162, (0.3, 1.5), r"\tau_\mathrm{fs}", "fm", "Duration of the free streaming.", TIMES, is_factor=True
    ),
    Parameter(
        "tau_fs_exponent",
        0.0,
        None,
        r"\alpha",
        "",
        "Each event streams for tau_fs (mean tau e/4 GeV fm^-2)^this, as in JETSCAPE.",
        (-1, 1),
    ),
)


def durations(profile: Array, p: Point) -> Array:
    """[event], in fm, for profiles [event, y, x]."""
    density = (profile**2).sum(axis=(1, 2)) / (profile.sum(axis=(1, 2)) + 1e-30)
    return np.clip(p.tau_fs * (density.astype(float) / _REFERENCE_DENSITY + 1e-6) ** p.tau_fs_exponent, *TIMES)


@functools.lru_cache(maxsize=16)
def _ring(shape: tuple[int, int], radius: float) -> np.ndarray:
    """<exp(-i k.v radius) f> for f = 1, cos phi, sin phi, cos 2 phi and sin 2 phi, with lengths in cells."""
    from scipy.special import j0, j1

    k_y, k_x = 2 * np.pi * np.fft.fftfreq(shape[0])[:, None], 2 * np.pi * np.fft.rfftfreq(shape[1])
    k = np.sqrt(k_x**2 + k_y**2 + 1e-24)
    cos, sin, first, zeroth = k_x / k, k_y / k, j1(k * radius), j0(k * radius)
    second = 2 * first / (k * radius) - zeroth
    return np.array(
        [zeroth, -1j * first * cos, -1j * first * sin, -second * (cos**2 - sin**2), -2 * second * cos * sin]
    )


def margin(tau: float, dx: float) -> int:
    """By how many cells the grid grows at each side."""
    return int(tau / dx) + 2


def stream(profile: Array, tau: np.ndarray, dx: float) -> EnergyMomentum:
    """From tau e [event, y, x] at tau = 0, in GeV/fm^2, to T^{mu nu} at each event's own tau, on a larger grid."""
    from scipy.fft import next_fast_len

    cells = margin(tau.max(), dx)
    ny, nx = (size + 2 * cells for size in profile.shape[1:])
    shape = next_fast_len(ny, real=True), next_fast_len(nx, real=True)
    padded = np.zeros_like(profile, float, shape=(len(profile), *shape))
    padded[:, cells : ny - cells, cells : nx - cells] = profile / np.asarray(tau, like=profile)[:, None, None]
    rings = [_ring(shape, one / dx) for one in (tau if np.ptp(tau) else tau[:1])]
    spectra = np.fft.rfft2(padded)[:, None] * np.asarray(rings[0][None] if len(rings) == 1 else rings, like=profile)
    tt, tx, ty, cos_2, sin_2 = np.fft.irfft2(spectra, shape)[..., :ny, :nx].swapaxes(0, 1)
    return EnergyMomentum(tt, tx, ty, (tt + cos_2) / 2, sin_2 / 2, (tt - cos_2) / 2)
