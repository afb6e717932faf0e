"""TRENTo (Moreland, Bernhard and Bass, arXiv:1412.4708): a generalised mean of the participants' thicknesses."""

import functools

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.initial.base import InitialState, thickness
from hicbayes.physics.nuclei.collisions import Collisions, collided
from hicbayes.physics.nuclei.nucleons import extent
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import D_MIN
from hicbayes.physics.parameters import Parameter, Point
from hicbayes.support.errors import HicbayesError

_NORMS = {200: 5.73, 2760: 13.94, 5020: 18.38}  # GeV, by sqrt(s_NN): JETSCAPE's best fit, and then Duke's two
_LARGEST_EXPONENT = 9.0  # of d^2/(4 w^2): nucleons further apart than 6 w never collide
_WINDOWS = 256  # along each axis of the table of pairs, and more than any nucleus has nucleons
_NORMAL = np.linspace(-6, 6, 241)

# Defaults and priors are those of Bernhard, Moreland and Bass, Nature Physics 15, 1113.
_PARAMETERS = (
    Parameter(
        "trento_p", 0.0, (-0.5, 0.5), "p", "", "Power of the generalised mean of the two thicknesses.", (-10, 10)
    ),
    Parameter(
        "sigma_fluct",
        0.918,
        (0.0, 2.0),
        r"\sigma_\mathrm{fluct}",
        "",
        "Standard deviation of a participant's weight.",
        (0, 4),
    ),
    Parameter("nucleon_width", 0.956, (0.4, 1.0), "w", "fm", "Gaussian width of a nucleon.", (0.25, 2)),
    D_MIN._replace(default=1.267, prior=(0.0, 1.7)),
)


@functools.cache
def _gumbel_table() -> np.ndarray:
    """-ln(-ln(1 - u)) of evenly spread u, shuffled. Each event reads its own window, which beats 40,000 new numbers."""
    u = (np.random.default_rng(0).permutation((2 * _WINDOWS) ** 2) + 0.5) / (2 * _WINDOWS) ** 2
    return -np.log(-np.log1p(-u)).astype(np.float32).reshape(2 * _WINDOWS, -1)


@functools.lru_cache(maxsize=4)
def collision_strength(sigma_nn: float, width: float) -> float:
    """x, such that P(d) = 1 - exp[-exp(x - d^2/(4 w^2))] integrates to sigma_NN in fm^2."""
    from scipy.special import expi

    x = np.linspace(-8, _LARGEST_EXPONENT + 1, 1801)
    areas = 4 * np.pi * width**2 * (_LARGEST_EXPONENT - expi(-np.exp(x)) + expi(-np.exp(x - _LARGEST_EXPONENT)))
    if not areas[0] < sigma_nn < areas[-1]:
        raise HicbayesError(f"nucleons of the width {width:g} fm cannot have {10 * sigma_nn:g} mb: raise nucleon_width")
    return float(np.interp(sigma_nn, areas, x))


@functools.lru_cache(maxsize=4)
def _log_weights(sigma_fluct: float) -> np.ndarray:
    """ln of the gamma distribution's quantile at each of _NORMAL, so that a weight changes smoothly with its width."""
    from scipy.special import gammaincinv, ndtr

    shape = 1 / max(sigma_fluct, 1e-3) ** 2
    return np.log(np.maximum(gammaincinv(shape, ndtr(_NORMAL)) / shape, 1e-10)) * (sigma_fluct > 0)


def generalised_mean(a: Array, b: Array, p: float) -> Array:
    """[(a^p + b^p)/2]^(1/p), in a form that neither overflows nor divides by zero."""
    if abs(p) < 1e-4:
        return np.sqrt(a) * np.sqrt(b)
    smaller, larger = np.minimum(a, b), np.maximum(a, b)
    power = np.exp(np.maximum(abs(p) * np.log((smaller + 1e-30) / (larger + 1e-30)), -30))
    return (larger if p > 0 else smaller) * np.exp(np.log(0.5 + 0.5 * power) / p)


class Trento(InitialState):
    label = "TRENTo"

    def __init__(self, holds: str):
        self.holds = holds

    def parameters(self, energy: float) -> tuple[Parameter, ...]:
        norm, unit, what = np.exp(np.interp(np.log(energy), *np.log(list(_NORMS.items())).T)), "GeV", "tau e"
        if self.holds == "entropy":  # a starting value, which gives roughly the measured multiplicities
            norm, unit, what = 9.5 * norm**0.75, "", "tau s"
        prior, meaning = (
            (float(f"{0.6 * norm:.2g}"), float(f"{1.4 * norm:.2g}")),
            f"Turns the mean thickness into {what}.",
        )
        return Parameter(
            "norm", float(f"{norm:.4g}"), prior, "N", unit, meaning, (1e-3, 1e3), is_factor=True
        ), *_PARAMETERS

    def largest_impact_parameter(self, system: System, p: Point) -> float:
        return extent(system.projectile, 3) + extent(system.target, 3) + 6 * p.nucleon_width

    def collide(self, attempts: Collisions, p: Point) -> Collisions:
        """A pair collides if u < P(d), which is where d^2/(4 w^2) < x - ln(-ln(1 - u))."""
        x = collision_strength(attempts.system.sigma_nn, p.nucleon_width)
        reach = 4 * p.nucleon_width**2 * np.minimum(x + _gumbel_table(), _LARGEST_EXPONENT)
        return collided(attempts, lambda seed: reach[seed % _WINDOWS :, seed // _WINDOWS % _WINDOWS :])

    def half_width(self, collisions: Collisions, p: Point) -> float:
        return float(np.abs(collisions.nucleons[collisions.participants]).max()) + 4.5 * p.nucleon_width

    def profile(self, collisions: Collisions, p: Point, axis: Array) -> Array:
        taking_part = collisions.participants
        normal = np.array(
            [np.random.default_rng(seed).standard_normal(taking_part.shape[1:]) for seed in collisions.seed]
        )
        # The participants come first, and the spectators that all these events have are left out.
        first = np.argsort(~taking_part, kind="stable")[..., : taking_part.sum(axis=2).max()]
        chosen = np.arange(len(first))[:, None, None], np.arange(2)[:, None], first
        weights = taking_part[chosen] * np.exp(np.interp(normal[chosen], _NORMAL, _log_weights(p.sigma_fluct)))
        both = thickness(collisions.nucleons[chosen], p.nucleon_width, axis, p.norm * weights)
        return generalised_mean(both[:, 0], both[:, 1], p.trento_p)
