"""The collision systems: the paper's four, and any pair of equal nuclei at an energy between theirs."""

import math
from typing import NamedTuple

from pydantic import Field

from hicbayes.physics.parameters import Settings


class Nucleus(Settings):
    """A Woods-Saxon nucleus (Sec. II.1 of the paper)."""

    nucleons: int = Field(ge=12, le=250)
    """The mass number."""
    radius: float = Field(ge=2, le=7)
    """In fm."""
    diffuseness: float = Field(ge=0.2, le=0.7)
    """In fm."""
    beta_2: float = Field(0.0, ge=-0.5, le=0.5)
    """Quadrupole deformation."""
    beta_3: float = Field(0.0, ge=-0.3, le=0.3)
    """Octupole deformation."""
    beta_4: float = Field(0.0, ge=-0.2, le=0.2)
    """Hexadecapole deformation."""
    gamma: float = Field(0.0, ge=0, le=60)
    """Triaxiality in degrees: 0 is prolate, and 60 oblate."""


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
    nucleus: Nucleus
    energy: float  # sqrt(s_NN), GeV
    sigma_nn: float
    saturation: SaturationFit
    saturation_error: float


NUCLEI = {
    "Au": Nucleus(nucleons=197, radius=6.38, diffuseness=0.55),
    "Pb": Nucleus(nucleons=208, radius=6.7, diffuseness=0.55),
    "Xe": Nucleus(nucleons=129, radius=5.49, diffuseness=0.54, beta_2=0.162, beta_4=-0.003),
}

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


def collide(name: str, nucleus: Nucleus, energy: float) -> System:
    """For an energy from the lowest to the highest of BEAMS."""
    low, high = max(known for known in BEAMS if known <= energy), min(known for known in BEAMS if known >= energy)
    beam = BEAMS[low] if low == high else beam_between(low, high, energy)
    element = next((symbol for symbol, known in NUCLEI.items() if known.nucleons == nucleus.nucleons), None)
    pair = f"{element}+{element}" if element else f"{name},"
    label = f"{pair} {energy / 1000:g} TeV" if energy >= 1000 else f"{pair} {energy:g} GeV"
    if element and name != f"{element}{element}{energy:g}":
        label += f" ({name})"
    return System(name, label, nucleus, energy, *beam)


SYSTEMS = {
    name: collide(name, NUCLEI[name[:2]], int(name[4:])) for name in ("AuAu200", "PbPb2760", "PbPb5020", "XeXe5440")
}
