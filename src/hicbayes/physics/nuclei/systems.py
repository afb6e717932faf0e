"""The collision systems: the paper's four, and any other pair of nuclei."""

import bisect
import math
from typing import NamedTuple

from hicbayes.physics.nuclei.shapes import NUCLEI, Nucleus, element_of

ENERGIES = (190, 5600)  # GeV: as far as sigma_NN and p_sat follow from those of BEAMS


class SaturationFit(NamedTuple):
    """p_sat = c (x + a)^n - d, with x = T_A T_B/K_sat, at beta = 0.8. See docs/physics.md for its origin."""

    c: float  # GeV
    a: float  # fm^-4
    n: float
    d: float  # GeV


class Beam(NamedTuple):
    """What depends on the energy alone."""

    sigma_nn: float  # inelastic nucleon-nucleon cross section, fm^2
    saturation: SaturationFit
    saturation_error: float  # relative; 0 where p_sat is published


class System(NamedTuple):
    name: str
    label: str
    projectile: Nucleus
    target: Nucleus
    energy: float  # sqrt(s_NN), GeV
    sigma_nn: float  # fm^2
    saturation: SaturationFit
    saturation_error: float
    d_min: float = 0.0  # least distance between two nucleons of a nucleus, fm


BEAMS = {
    200: Beam(4.2, SaturationFit(2.47608, 0.06229, 0.10483, 1.36510), 0.05),
    2760: Beam(6.4, SaturationFit(2.98840, 0.01897, 0.13247, 1.39077), 0.0),
    5020: Beam(7.0, SaturationFit(3.14032, 0.01637, 0.13665, 1.39805), 0.02),
    5440: Beam(7.2, SaturationFit(3.16061, 0.01599, 0.13720, 1.39809), 0.02),
}


def beam_between(low: int, high: int, energy: float) -> Beam:
    """Linear in ln sqrt(s). The factors of p_sat go as powers of the energy, so their logarithms are interpolated."""
    part, first, second = math.log(energy / low) / math.log(high / low), BEAMS[low], BEAMS[high]

    def linear(a: float, b: float) -> float:
        return (1 - part) * a + part * b

    (c1, a1, n1, d1), (c2, a2, n2, d2) = first.saturation, second.saturation
    fit = SaturationFit(c1 ** (1 - part) * c2**part, a1 ** (1 - part) * a2**part, linear(n1, n2), linear(d1, d2))
    return Beam(linear(first.sigma_nn, second.sigma_nn), fit, linear(first.saturation_error, second.saturation_error))


def _beam_at(energy: float) -> Beam:
    energy, known = min(max(energy, ENERGIES[0]), ENERGIES[1]), sorted(BEAMS)
    above = min(max(bisect.bisect(known, energy), 1), len(known) - 1)
    return BEAMS.get(energy) or beam_between(known[above - 1], known[above], energy)  # type: ignore[call-overload]


def collide(name: str, projectile: Nucleus, target: Nucleus, energy: float, sigma_nn: float | None = None) -> System:
    """`sigma_nn` is in mb."""
    beam, elements = _beam_at(energy), [element_of(nucleus) or "" for nucleus in (projectile, target)]
    pair = "+".join(elements) if all(elements) else f"{name},"
    label = f"{pair} {energy / 1000:g} TeV" if energy >= 1000 else f"{pair} {energy:g} GeV"
    if all(elements) and name != f"{''.join(elements)}{energy:g}":
        label += f" ({name})"
    return System(
        name, label, projectile, target, energy, *beam._replace(sigma_nn=sigma_nn / 10 if sigma_nn else beam.sigma_nn)
    )


SYSTEMS = {
    name: collide(name, NUCLEI[name[:2]], NUCLEI[name[2:4]], int(name[4:]))
    for name in ("AuAu200", "PbPb2760", "PbPb5020", "XeXe5440")
}
