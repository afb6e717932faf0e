"""Pairs of nuclei at random impact parameters and orientations, and which of their nucleons meet (Sec. II.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hicbayes.physics.nuclei.nucleons import sample_nucleons
from hicbayes.physics.nuclei.systems import System

ARRAYS = ("impact_parameter", "nucleons", "seed", "participants")


@dataclass(frozen=True, eq=False)
class Collisions:
    system: System
    impact_parameter: np.ndarray  # [event], fm
    nucleons: np.ndarray  # [event, nucleus, nucleon, (x, y)], fm. The smaller nucleus is filled up with NaN
    seed: np.ndarray  # [event], of the initial state's own random numbers
    participants: np.ndarray  # [event, nucleus, nucleon]

    def __len__(self) -> int:
        return len(self.seed)

    def take(self, events: np.ndarray | slice) -> "Collisions":
        return Collisions(self.system, *(getattr(self, name)[events] for name in ARRAYS))

    def sides(self, participants: bool = False) -> list[np.ndarray]:
        """The positions of the projectile's and the target's nucleons, or whether they take part."""
        sizes = np.isfinite(self.nucleons[0, :, :, 0]).sum(axis=1)
        return [(self.participants if participants else self.nucleons)[:, i, :size] for i, size in enumerate(sizes)]

    def centred_on(self, centre: np.ndarray) -> "Collisions":
        return replace(self, nucleons=self.nucleons - centre[:, None, None].astype(np.float32))


def join(parts: Sequence[Collisions]) -> Collisions:
    return Collisions(parts[0].system, *(np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS))


def sample_pairs(system: System, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The projectiles and the targets, each in its own frame."""
    if system.projectile != system.target:
        return [sample_nucleons(nucleus, count, rng, system.d_min) for nucleus in (system.projectile, system.target)]
    both = sample_nucleons(system.target, 2 * count, rng, system.d_min)
    return [both[0::2], both[1::2]]


def _projections(count: int, spin: bool, rng: np.random.Generator) -> np.ndarray:
    """[count, nucleus, (x, y, z), (x, y)] for three Euler angles: about its own axis, its tilt, and about the beam."""
    cos_tilt, turn = rng.uniform(-1, 1, (count, 2)), rng.random((count, 2))
    angle = rng.uniform(0, 2 * np.pi, (count, 2)) if spin else 0 * turn
    cos, sin = np.cos(angle), np.sin(angle)
    axes = np.stack([cos * cos_tilt + 1j * sin, 1j * cos - sin * cos_tilt, np.sqrt(1 - cos_tilt**2)], axis=-1)
    turned = axes * np.exp(2j * np.pi * turn)[..., None]
    return np.stack([turned.real, turned.imag], axis=-1).astype(np.float32)


def attempt(
    system: System, count: int, largest: float, rng: np.random.Generator, pool: list[np.ndarray] | None = None
) -> Collisions:
    """Spread evenly over the area of impact parameters up to `largest`. Nothing has collided yet.

    Nuclei are drawn anew, unless they are taken in turn from a `pool` of `sample_pairs`.
    """
    b = largest * np.sqrt((np.arange(count) + rng.random(count)) / count)
    pair = (
        [own[np.resize(rng.permutation(len(own)), count)] for own in pool] if pool else sample_pairs(system, count, rng)
    )
    spin = bool(pool or system.d_min or any(one.gamma or one.file for one in (system.projectile, system.target)))
    projections = _projections(count, spin, rng)
    # At a random angle, so that what a square grid adds to v4 does not add up over events.
    angle = rng.uniform(0, 2 * np.pi, count)
    half_b = (b / 2 * np.array([np.cos(angle), np.sin(angle)])).T[:, None].astype(np.float32)
    nucleons = np.full((count, 2, max(own.shape[1] for own in pair), 2), np.nan, np.float32)
    for side, (own, shift) in enumerate(zip(pair, (half_b, -half_b), strict=True)):
        nucleons[:, side, : own.shape[1]] = own @ projections[:, side] + shift
    seeds = rng.spawn(1)[0].integers(2**63, size=count)
    return Collisions(system, b, nucleons, seeds, np.zeros(nucleons.shape[:3], bool))


def collided(attempts: Collisions, reach: Callable[[int], np.ndarray | float]) -> Collisions:
    """Those in which some pair of nucleons is within its reach, with their participants.

    `reach(seed)` is a squared distance in fm^2: one for all pairs of an event, or at least [projectile, target] many.
    """
    a, b = attempts.sides()
    # |a - b|^2 = |a|^2 - 2 a.b + |b|^2, so that all pairs are one matrix product.
    left = np.stack([-2 * a[..., 0], -2 * a[..., 1], a[..., 0] ** 2 + a[..., 1] ** 2, np.ones_like(a[..., 0])], axis=2)
    right = np.stack([b[..., 0], b[..., 1], np.ones_like(b[..., 0]), b[..., 0] ** 2 + b[..., 1] ** 2], axis=1)
    participants, pairs = np.zeros_like(attempts.participants), np.s_[: a.shape[1], : b.shape[1]]
    for own, one, other, seed in zip(participants, left, right, attempts.seed.tolist(), strict=True):
        limit = reach(seed)
        hit = one @ other < (limit[pairs] if isinstance(limit, np.ndarray) else limit)
        own[0, pairs[0]], own[1, pairs[1]] = hit.any(axis=1), hit.any(axis=0)
    return replace(attempts, participants=participants).take(participants.any(axis=(1, 2)))
