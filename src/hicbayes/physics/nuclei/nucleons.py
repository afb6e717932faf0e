"""The positions of the nucleons in a nucleus's own frame."""

import numpy as np

from hicbayes.physics.nuclei.configurations import read_configurations
from hicbayes.physics.nuclei.shapes import Nucleus

_DEUTERON_DECAYS = 0.457, 2.35  # 1/fm: Hulthen's wave function, in the distance from the centre
_GUIDE_CELLS = 4096
_TRIES = (6, 42, 952)  # directions that a nucleon tries in each go: 1000 in all, as in TRENTo


def _fermi(radius: np.ndarray | float, r: np.ndarray, diffuseness: float) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum((r - radius) / diffuseness, 80)))


def _radii(density: np.ndarray, edges: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """From the probability of each shell."""
    cumulative = np.cumsum(np.r_[0, density])
    drawn = rng.uniform(0, cumulative[-1], count)
    if count < _GUIDE_CELLS:
        return np.interp(drawn, cumulative, edges)
    # The same, but a table of even cells finds most shells at once: searching for each takes several times as long.
    cell = cumulative[-1] / _GUIDE_CELLS
    guide = np.searchsorted(cumulative, cell * np.arange(_GUIDE_CELLS + 1), side="right") - 1
    shell = guide[(drawn / cell).astype(int)].clip(0, len(density) - 1)
    shell += drawn >= cumulative[shell + 1]
    missed = np.flatnonzero((drawn < cumulative[shell]) | (drawn >= cumulative[shell + 1]))
    shell[missed] = np.searchsorted(cumulative, drawn[missed], side="right") - 1
    with np.errstate(divide="ignore"):  # an empty shell is never drawn
        slopes = np.diff(edges) / np.diff(cumulative)
    return slopes[shell] * (drawn - cumulative[shell]) + edges[shell]


def _woods_saxon(nucleus: Nucleus, radius: float, a: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """[(r, cos theta, phi), count]. Drawn from the smallest sphere that covers the shape, less the excess."""
    envelope = radius * nucleus.stretch[1]
    edges = np.linspace(0, envelope + 15 * a, 2001)
    middles = (edges[1:] + edges[:-1]) / 2
    shells = middles**2 * _fermi(envelope, middles, a) * np.maximum(1 + nucleus.w * (middles / radius) ** 2, 0)
    drawn, missing = np.empty((3, count)), np.arange(count)
    while len(missing):
        r = _radii(shells, edges, len(missing), rng)
        cos_theta, phi = rng.uniform(-1, 1, len(missing)), rng.uniform(0, 2 * np.pi, len(missing))
        drawn[:, missing] = r, cos_theta, phi
        if envelope == radius:
            break
        density = _fermi(radius * nucleus.surface(cos_theta, phi), r, a)
        missing = missing[rng.random(len(missing)) * _fermi(envelope, r, a) > density]
    return drawn


def _cartesian(r: np.ndarray, cos_theta: np.ndarray, phi: np.ndarray) -> list[np.ndarray]:
    across = r * np.sqrt(1 - cos_theta**2)
    return [across * np.cos(phi), across * np.sin(phi), r * cos_theta]


def _other_directions(
    nucleus: Nucleus, r: np.ndarray, cos_theta: np.ndarray, tries: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """cos theta and phi [nucleus, try] of places that leave the density as it is. A NaN is a try to pass over."""
    first, second = rng.random((2, len(r), tries), np.float32)
    phi = np.float32(2 * np.pi) * first
    if not (nucleus.beta_2 or nucleus.beta_3 or nucleus.beta_4):
        return 2 * second - 1, phi
    mirrored = cos_theta * np.resize(np.array([1, 1 if nucleus.beta_3 else -1], np.float32), tries)
    if nucleus.gamma:
        _, radius, a = nucleus.kinds[0]
        here, *axes = (
            _fermi(radius * nucleus.surface(cos_theta, angle), r, a) for angle in (phi, 0 * r, 0 * r + np.pi / 2)
        )
        phi = np.where(second * np.maximum(*axes) <= here, phi, np.float32(np.nan))
    return mirrored, phi


def _kept_apart(nucleus: Nucleus, drawn: np.ndarray, d_min: float, rng: np.random.Generator) -> np.ndarray:
    """TRENTo's method, for all nuclei at once. From the inside out, each nucleon keeps its radius and tries directions
    until it is d_min from those already placed. One that finds none stays where it was drawn.
    """
    r, cos_theta, phi = np.take_along_axis(drawn, drawn[:1].argsort(), axis=2)
    # |a - b|^2 = |a|^2 - 2 (a.b - |b|^2/2), so that all distances of all tries are one matrix product.
    placed = np.stack([*_cartesian(r, cos_theta, phi), -(r**2) / 2], axis=1)
    innermost = np.searchsorted(r.max(axis=0), r.min(axis=0) - d_min)  # that each nucleon could touch
    for i in np.flatnonzero(innermost < np.arange(r.shape[1])):
        pending = np.arange(len(r))
        for tries in _TRIES:
            own = r[pending, i, None]
            places = np.ones((len(pending), 4, tries), np.float32)
            directions = _other_directions(nucleus, own, cos_theta[pending, i, None], tries, rng)
            places[:, 0], places[:, 1], places[:, 2] = _cartesian(own, *directions)
            others = placed[pending, :, innermost[i] : i]
            free = (places.swapaxes(1, 2) @ others).max(axis=2) <= (own**2 - d_min**2) / 2
            found = free.any(axis=1)
            placed[pending[found], :3, i] = places[found, :3, free.argmax(axis=1)[found]]
            if not len(pending := pending[~found]):
                break
    return placed[:, :3].swapaxes(1, 2)


def sample_nucleons(nucleus: Nucleus, count: int, rng: np.random.Generator, d_min: float = 0) -> np.ndarray:
    """[count, nucleon, (x, y, z)] in fm. The minimum distance applies to a Woods-Saxon nucleus."""
    if nucleus.file:
        return rng.choice(read_configurations(nucleus.file, nucleus.nucleons), count)
    if nucleus.nucleons == 1:
        return np.zeros((count, 1, 3), np.float32)
    if nucleus.nucleons == 2:
        edges = np.linspace(0, 15, 3001)
        slow, fast = np.exp(-np.outer(_DEUTERON_DECAYS, (edges[1:] + edges[:-1]) / 2))
        return np.multiply.outer(_radii((slow - fast) ** 2, edges, count, rng), [[0, 0, 1], [0, 0, -1]]).astype("f4")
    kinds = [_woods_saxon(nucleus, radius, a, count * n, rng).reshape(3, count, n) for n, radius, a in nucleus.kinds]
    drawn = np.concatenate(kinds, axis=2, dtype=np.float32)
    return _kept_apart(nucleus, drawn, d_min, rng) if d_min else np.stack(_cartesian(*drawn), axis=-1)


def extent(nucleus: Nucleus, thicknesses: float) -> float:
    """Its largest radius in fm, and this many surface thicknesses more."""
    if nucleus.is_woods_saxon:
        return max(radius * nucleus.stretch[1] + thicknesses * a for _, radius, a in nucleus.kinds)
    # As far out as that would be in the tail of a Woods-Saxon density.
    radii = np.linalg.norm(sample_nucleons(nucleus, 2000, np.random.default_rng(0)), axis=-1)
    return float(np.quantile(radii, 1 - 0.5 * np.exp(-thicknesses)))
