"""All decay chains, as one linear map from the radial functions of every species to those of the final ones."""

import functools
from collections import defaultdict

import numpy as np
from scipy.special import eval_legendre

from hicbayes.physics.hadronic.gas import NODES, rapidity_step
from hicbayes.physics.hadronic.multipoles import DEGREES, onto_nodes
from hicbayes.physics.hadronic.species import HadronTable

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(20)
_MASS_ANGLES = np.pi * (np.arange(10) + 0.5) / 10
_THRESHOLD_RAPIDITY = 1e-3  # a channel that is closed at the pole masses goes at its threshold


def breakup_momentum(parent: np.ndarray | float, first: float, second: np.ndarray | float) -> np.ndarray:
    return np.sqrt(np.maximum((parent**2 - (first + second) ** 2) * (parent**2 - (first - second) ** 2), 0)) / (
        2 * parent
    )


def phase_space(parent: np.ndarray, mass: float, others: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """One daughter's momenta [..., node] in its parent's frame, and the part of the n-body phase space at each."""
    parent = parent[..., None]
    if len(others) == 1:
        momentum = breakup_momentum(parent, mass, others[0])
        return momentum, momentum / parent
    # The invariant mass of the others, on nodes that suit the square roots at both ends of its range.
    half_range = (parent - mass - sum(others)) / 2
    recoil = sum(others) + half_range * (1 - np.cos(_MASS_ANGLES))
    momentum = breakup_momentum(parent, mass, recoil)
    rest = phase_space(recoil, others[0], others[1:])[1].sum(-1)
    return momentum, momentum / parent * rest * recoil * half_range * np.sin(_MASS_ANGLES)


@functools.lru_cache(maxsize=256)
def feed_down(parent: float, mass: float, others: tuple[float, ...]) -> np.ndarray:
    """[l, daughter's node, parent's node]: what one decay channel adds to the daughter's h_l.

    The rapidities of the parent (a), the daughter (b) and the daughter in the parent's frame (s) form a triangle, and
    h_l(b) = (M/m)^2 / (2 sinh b sinh s) * integral da sinh a P_l(cos angle between them) h_l(a).
    """
    if parent > mass + sum(others):
        momentum, weight = phase_space(np.array(parent), mass, others)
        s, weight = np.maximum(np.arcsinh(momentum / mass), _THRESHOLD_RAPIDITY), weight / weight.sum()
    else:
        s, weight = np.array([_THRESHOLD_RAPIDITY]), np.ones(1)
    s, weight, step = s[:, None], weight[:, None], rapidity_step(parent)
    b = rapidity_step(mass) * (np.arange(NODES) + 0.5)[:, None, None]
    half_range = np.maximum(np.minimum(b + s, NODES * step) - np.abs(b - s), 0) / 2
    a = np.abs(b - s) + half_range * (1 + _GAUSS_NODES)
    cos_angle = (np.cosh(a) * np.cosh(b) - np.cosh(s)) / np.maximum(np.sinh(a) * np.sinh(b), 1e-30)
    measure = weight * (parent / mass) ** 2 * half_range * _GAUSS_WEIGHTS * np.sinh(a) / (2 * np.sinh(b) * np.sinh(s))
    degrees = np.arange(DEGREES)
    weights = np.stack([measure * eval_legendre(degree, cos_angle) for degree in degrees], axis=1)
    return onto_nodes((a / step).reshape(NODES, -1), weights.reshape(NODES, DEGREES, -1), degrees).swapaxes(0, 1)


def decay_operator(hadrons: HadronTable, final: np.ndarray) -> np.ndarray:
    """[l, final species, its node, species, its node], for these rows of stable species."""
    count = len(hadrons.ids)
    chains = np.zeros((count, DEGREES, len(final), NODES, NODES))
    chains[final, :, np.arange(len(final))] = np.eye(NODES)
    feeds = np.isin(np.arange(count), final)
    by_parent = defaultdict(list)
    for channel in hadrons.channels:
        by_parent[channel.parent].append(channel)
    for parent in hadrons.daughters_first():  # so that each daughter's own chain is complete
        to_daughter: dict[int, np.ndarray] = defaultdict(lambda: np.zeros((DEGREES, NODES, NODES)))
        for _, ratio, daughters, masses in by_parent[parent]:
            for i, daughter in enumerate(daughters):
                if daughter is not None and feeds[daughter]:
                    others = tuple(sorted(masses[:i] + masses[i + 1 :]))
                    to_daughter[daughter] += ratio * feed_down(float(hadrons.mass[parent]), masses[i], others)
        for daughter, step in to_daughter.items():
            chains[parent] += chains[daughter] @ step[:, None]
            feeds[parent] = True
    return np.ascontiguousarray(chains.transpose(1, 2, 3, 0, 4), np.float32)
