"""Nucleon positions of colliding nuclei, and the collision trigger (Sec. II.1)."""

from typing import NamedTuple

import numpy as np
from scipy.special import eval_legendre, expit

from hicbayes.physics.systems import Nucleus, System


class Collisions(NamedTuple):
    impact_parameter: np.ndarray  # [event], fm
    nucleons: np.ndarray  # [event, nucleus, nucleon, (x, y)], fm

    def take(self, events: np.ndarray | slice) -> "Collisions":
        return Collisions(self.impact_parameter[events], self.nucleons[events])


def surface_radius(nucleus: Nucleus, cos_theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
    y_20, y_30, y_40 = (np.sqrt((2 * n + 1) / (4 * np.pi)) * eval_legendre(n, cos_theta) for n in (2, 3, 4))
    y_22 = np.sqrt(15 / (16 * np.pi)) * (1 - cos_theta**2) * np.cos(2 * phi)  # the real harmonic
    gamma = np.radians(nucleus.gamma)
    quadrupole = np.cos(gamma) * y_20 + np.sin(gamma) * y_22
    return nucleus.radius * (1 + nucleus.beta_2 * quadrupole + nucleus.beta_3 * y_30 + nucleus.beta_4 * y_40)


def largest_radius(nucleus: Nucleus) -> float:
    return surface_radius(nucleus, np.linspace(-1, 1, 201)[:, None], np.array([0, np.pi / 2])).max()


def sample_nuclei(nucleus: Nucleus, count: int, rng: np.random.Generator) -> np.ndarray:
    """Transverse positions [count, nucleon, (x, y)] of independent nucleons in randomly oriented nuclei."""
    # Draw from the smallest spherical Woods-Saxon density that covers the deformed one, and reject the excess.
    envelope = largest_radius(nucleus)
    edges = np.linspace(0, envelope + 15 * nucleus.diffuseness, 2001)
    middles = (edges[1:] + edges[:-1]) / 2
    cumulative = np.cumsum(np.r_[0, middles**2 * expit((envelope - middles) / nucleus.diffuseness)])
    radius, cos_theta, phi = np.empty((3, count * nucleus.nucleons))
    missing = np.arange(len(radius))
    while len(missing):
        r = radius[missing] = np.interp(rng.uniform(0, cumulative[-1], len(missing)), cumulative, edges)
        cos_theta[missing] = rng.uniform(-1, 1, len(missing))
        phi[missing] = rng.uniform(0, 2 * np.pi, len(missing))
        if envelope == nucleus.radius:
            break
        density = expit((surface_radius(nucleus, cos_theta[missing], phi[missing]) - r) / nucleus.diffuseness)
        missing = missing[rng.random(len(missing)) * expit((envelope - r) / nucleus.diffuseness) > density]

    along = (radius * cos_theta).reshape(count, -1)
    across = (radius * np.sqrt(1 - cos_theta**2)).reshape(count, -1)
    # Three Euler angles: about the nucleus's own axis, its tilt, and about the beam.
    cos_tilt, turn = rng.uniform(-1, 1, (count, 1)), rng.random((count, 1))
    spun = (phi.reshape(count, -1) + (rng.uniform(0, 2 * np.pi, (count, 1)) if nucleus.gamma else 0)).astype("f4")
    tilted = across * np.cos(spun) * cos_tilt + along * np.sqrt(1 - cos_tilt**2) + 1j * across * np.sin(spun)
    turned = tilted * np.exp(2j * np.pi * turn)
    return np.stack([turned.real, turned.imag], axis=-1).astype(np.float32)


def largest_impact_parameter(system: System) -> float:
    """Beyond this, in fm, lies less than 1e-4 of the cross section."""
    nucleus = system.nucleus
    return 2 * largest_radius(nucleus) + 14 * nucleus.diffuseness


def is_triggered(nucleons: np.ndarray, sigma_nn: float) -> np.ndarray:
    """Whether any nucleon of one nucleus passes within sqrt(sigma_NN/pi) of one of the other."""
    a, b = nucleons[:, 0], nucleons[:, 1]
    # |a - b|^2 = |a|^2 + (|b|^2 - 2 a.b), so that all pairs are one matrix product.
    left = np.concatenate([-2 * a, np.ones_like(a[..., :1])], axis=-1)
    right = np.concatenate([b, (b**2).sum(-1, keepdims=True)], axis=-1)
    closest = np.array([((y @ x.T).min(axis=0) + (r**2).sum(-1)).min() for x, y, r in zip(left, right, a, strict=True)])
    return closest < sigma_nn / np.pi


def sample_collisions(system: System, attempts: int, rng: np.random.Generator) -> Collisions:
    """The attempts that trigger, of a set spread evenly over the area of impact parameters."""
    b = largest_impact_parameter(system) * np.sqrt((np.arange(attempts) + rng.random(attempts)) / attempts)
    nucleons = sample_nuclei(system.nucleus, 2 * attempts, rng).reshape(attempts, 2, -1, 2)
    # At a random angle, so that what a square grid adds to v4 does not add up over events.
    angle = rng.uniform(0, 2 * np.pi, attempts)
    half_b = (b / 2 * np.array([np.cos(angle), np.sin(angle)])).T[:, None]
    nucleons += np.stack([half_b, -half_b], axis=1)
    return Collisions(b, nucleons).take(is_triggered(nucleons, system.sigma_nn))
