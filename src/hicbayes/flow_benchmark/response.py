"""The benchmark's model, the assumptions under which it is fitted, and the values planted in its events."""

from typing import Any, NamedTuple

import numpy as np

from hicbayes.physics.priors import prior_box

PRIORS = {"c_eta": (0.03, 0.35), "kappa_0": (0.25, 0.44)}
PLANTED = {"c_eta": 0.16, "kappa_0": 0.34}

HARMONICS = np.array([2, 3])
SIZE_TIMES_TEMPERATURE = np.array([3.5, 2.8, 2.2])  # RT of each class
ECCENTRICITY = np.array([[0.22, 0.12], [0.31, 0.15], [0.41, 0.18]])  # [class, harmonic]
DAMPING = 1.0  # a_d

TRACKS, DOUBLETS = 128, 4
DOUBLET_FRACTION = 2 * DOUBLETS / (TRACKS * (TRACKS - 1))  # of the ordered pairs


def flow(c_eta: Any, kappa_0: Any, eccentricity: Any = ECCENTRICITY, xp: Any = np) -> Any:
    """v_n over [class, harmonic]."""
    return kappa_0 * eccentricity * xp.exp(-(HARMONICS**2) * DAMPING * c_eta / SIZE_TIMES_TEMPERATURE[:, None])


class PairModel(NamedTuple):
    """The mean pair correlation of each class and harmonic, as a model for the campaign's sampler."""

    eccentricity: Any = ECCENTRICITY
    doublet_fraction: Any = DOUBLET_FRACTION

    def mean(self, x: Any, xp: Any = np) -> Any:
        low, high = prior_box(PRIORS)
        c_eta, kappa_0 = xp.moveaxis(low + x * (high - low), -1, 0)[..., None, None]
        v = flow(c_eta, kappa_0, self.eccentricity, xp).reshape(*x.shape[:-1], -1)
        return v**2 + self.doublet_fraction * (1 - v**2)

    def covariance(self, x: Any) -> Any:
        """Nothing is emulated, so no error depends on the point."""
        return np.zeros((len(x), ECCENTRICITY.size, ECCENTRICITY.size))


class Scenario(NamedTuple):
    label: str
    model: PairModel = PairModel()
    discrepancy: float = 0.00012  # sigma_model, in units of the pair correlation


def _scaled_ellipticity(*factors: float) -> PairModel:
    return PairModel(ECCENTRICITY * [[factor, 1] for factor in factors])


SCENARIOS = {
    "reference": Scenario("Reference"),
    "larger_ellipticity": Scenario(r"$\varepsilon_2 \times (1, 1.05, 1.1)$", _scaled_ellipticity(1, 1.05, 1.1)),
    "uniformly_larger_ellipticity": Scenario(r"$\varepsilon_2 \times 1.1$", _scaled_ellipticity(1.1, 1.1, 1.1)),
    "ignore_nonflow": Scenario("Nonflow ignored", PairModel(doublet_fraction=0.0)),
    "larger_discrepancy": Scenario(r"$\sigma_\mathrm{model} \times 4$", discrepancy=0.00048),
}
