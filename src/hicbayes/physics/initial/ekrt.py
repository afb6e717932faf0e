"""The EKRT initial energy density (Eqs. 2-5)."""

import threading

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics import HBAR_C
from hicbayes.physics.initial.base import InitialState, cell_centres, thickness
from hicbayes.physics.nuclei.collisions import Collisions
from hicbayes.physics.nuclei.systems import BEAMS, SaturationFit, System
from hicbayes.physics.parameters import Parameter, Point

P_SAT_MIN = 1.0  # GeV
_LARGEST_RADIUS = 12.0  # fm from the centre of the matter, which no overlap of two nuclei reaches
_ROUGH_AXIS = cell_centres(32, 0.7)

# Defaults are the paper's medians (Table 4, 20%), and priors those of its Table 2.
_PARAMETERS = (
    Parameter(
        "k_sat",
        0.53,
        (0.2, 1.0),
        r"K_\mathrm{sat}",
        "",
        "Scale of the saturation condition, which sets the initial energy.",
        (0.05, 5),
        is_factor=True,
        nodes_per_e_fold=0.5,
    ),
    Parameter(
        "sigma_n", 0.38, (0.35, 0.6), r"\sigma_n", "fm", "Gaussian width of a nucleon.", (0.2, 1.5), nodes_per_e_fold=6
    ),
)

# e/e_c where p_sat < 1 GeV, for u = overlap/overlap_c and k = d ln e/d ln overlap at the join.
EDGES = {
    "smooth": lambda u, k: u * np.exp((k - 1) * (u - 1)),  # has no kink, and tends to the binary-collision profile
    "linear": lambda u, k: u,
    "power": lambda u, k: u**k,
    "none": lambda u, k: np.floor(u),
}


def overlap_density(nucleons: np.ndarray, sigma_n: float, axis: Array) -> Array:
    """T_A T_B in fm^-4 (Eqs. 2-3) on [..., y, x], for nucleons [..., nucleus, nucleon, (x, y)]."""
    both = thickness(nucleons, sigma_n, axis)
    return both[..., 0, :, :] * both[..., 1, :, :]


def saturation_momentum(overlap: np.ndarray, k_sat: float | np.ndarray, fit: SaturationFit) -> np.ndarray:
    return fit.c * (overlap / k_sat + fit.a) ** fit.n - fit.d


def energy_density(
    overlap: Array, k_sat: float, fit: SaturationFit, tau_0: float = HBAR_C, edge: str = "smooth"
) -> Array:
    """e at tau_0, in GeV/fm^3: Eq. 5, and then Bjorken's e ~ tau^(-4/3) from tau = 1/p_sat."""
    x_c = ((P_SAT_MIN + fit.d) / fit.c) ** (1 / fit.n) - fit.a
    k = 8 / 3 * fit.n * (P_SAT_MIN + fit.d) / P_SAT_MIN * x_c / (x_c + fit.a)  # d ln e/d ln overlap at the join
    # NumPy clips three times as fast as it takes the maximum with a number.
    p_sat = saturation_momentum(np.clip(overlap, k_sat * x_c, np.inf), k_sat, fit)
    saturated = k_sat / np.pi / HBAR_C**3 * (HBAR_C / tau_0) ** (4 / 3) * p_sat ** (8 / 3)
    return saturated * EDGES[edge](np.clip(overlap / (k_sat * x_c), -np.inf, 1), k)


class Ekrt(InitialState):
    label, holds, ranks_collisions = "EKRT", "energy", True

    def __init__(self, tau_0: float = HBAR_C, edge: str = "smooth"):
        self._tau_0, self._edge = tau_0, edge
        self._last_overlap: dict[int, tuple[Collisions, float, Array, Array]] = {}  # by thread

    def parameters(self, energy: float) -> tuple[Parameter, ...]:
        return _PARAMETERS

    def half_width(self, collisions: Collisions, p: Point) -> float:
        return _LARGEST_RADIUS + 2 * p.sigma_n

    def _overlap(self, collisions: Collisions, sigma_n: float, axis: Array) -> Array:
        """The surrogate asks for the same one at several K_sat."""
        last = self._last_overlap.get(thread := threading.get_ident())
        if not (last and last[0] is collisions and last[1] == sigma_n and last[2] is axis):
            overlap = overlap_density(collisions.nucleons, sigma_n, axis)
            last = self._last_overlap[thread] = collisions, sigma_n, axis, overlap
        return last[3]

    def profile(self, collisions: Collisions, p: Point, axis: Array) -> Array:
        overlap, fit = self._overlap(collisions, p.sigma_n, axis), collisions.system.saturation
        return energy_density(overlap, p.k_sat, fit, p.get("tau_0", self._tau_0), self._edge)

    def rough_entropy(self, collisions: Collisions) -> tuple[np.ndarray, np.ndarray]:
        overlap = overlap_density(collisions.nucleons, 0.5, _ROUGH_AXIS)
        entropy = energy_density(overlap, 0.5, collisions.system.saturation) ** 0.75
        total, profiles = entropy.sum(axis=(1, 2)), np.stack([entropy.sum(axis=1), entropy.sum(axis=2)], axis=1)
        return total, profiles @ _ROUGH_AXIS / total[:, None]

    def remark_on(self, system: System) -> str:
        if system.energy not in BEAMS:
            return "p_sat is derived: interpolated in ln √s, as is sigma_NN"
        return f"p_sat is {'derived' if system.saturation_error else 'published'}"

    def yield_error(self, system: System) -> float:
        """The entropy goes as p_sat^2."""
        return 2 * system.saturation_error
