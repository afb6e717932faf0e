"""From a rest-frame multipole to the laboratory spectrum at mid-rapidity, for each transverse flow."""

import numpy as np

from hicbayes.physics import HBAR_C
from hicbayes.physics.hadronic.gas import LARGEST_KINETIC_ENERGY, NODES, rapidity_step
from hicbayes.physics.hadronic.multipoles import SHAPES, harmonic, onto_nodes

HARMONICS = np.array([0, 2, 3, 4, 5, 6])
PT_SCALE = 0.25  # GeV: the nodes are even in arcsinh(p_T/PT_SCALE)
PT = PT_SCALE * np.sinh(0.15 * np.arange(1, 29))  # up to 8.3 GeV
FLOW_STEP, FLOW_NODES = 0.039, 48  # even in the arcsinh of the flow rapidity, up to gamma = 10.5


def _gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def boost_operator(mass: float) -> np.ndarray:
    """[shape, harmonic n, node of h, flow, p_T]: the integral of cos n phi, or sin n phi, times dN/(dy dp_T dphi).

    The flow is along x. Real parts of Y_lm go with the cosine, and imaginary parts with the sine.
    """
    (phi, phi_weights), (eta_nodes, eta_weights) = _gauss(32), _gauss(20)
    phi, pt = np.pi * phi[:, None], PT[:, None, None]
    mt = np.hypot(mass, pt)
    waves = [wave(HARMONICS[:, None, None] * phi).astype(np.float32) for wave in (np.cos, np.sin)]
    degrees = np.repeat([degree for degree, _, _ in SHAPES], len(HARMONICS))
    operator = np.empty((len(SHAPES), len(HARMONICS), NODES, FLOW_NODES, len(PT)), np.float32)
    for node, rapidity in enumerate(np.sinh(FLOW_STEP * np.arange(FLOW_NODES))):
        gamma, u = np.cosh(rapidity), np.sinh(rapidity)
        largest_eta = np.arccosh(np.maximum((mass + LARGEST_KINETIC_ENERGY + u * pt * np.cos(phi)) / (gamma * mt), 1))
        eta = largest_eta * eta_nodes
        transverse = gamma * pt * np.cos(phi) - u * mt * np.cosh(eta) + 1j * pt * np.sin(phi)
        z = mt * np.sinh(eta)
        momentum = np.hypot(np.abs(transverse), z)
        # The integrand is even in phi and in eta.
        measure = 4 * np.pi * phi_weights[:, None] * largest_eta * eta_weights * pt / (2 * np.pi * HBAR_C) ** 3
        shapes = ((measure * harmonic(*shape[:2], transverse / momentum, z / momentum), shape[2]) for shape in SHAPES)
        weights = np.stack(
            [(y.imag if part else y.real).astype(np.float32)[:, None] * waves[part] for y, part in shapes], 1
        )
        position = np.arcsinh(momentum / mass) / rapidity_step(mass)
        spread = onto_nodes(position.reshape(len(PT), -1), weights.reshape(len(PT), len(degrees), -1), degrees)
        operator[..., node, :] = np.moveaxis(spread, 0, -1).reshape(len(SHAPES), len(HARMONICS), NODES, len(PT))
    return operator
