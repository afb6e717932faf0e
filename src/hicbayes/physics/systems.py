"""The collision systems."""

from typing import NamedTuple


class Nucleus(NamedTuple):
    """A Woods-Saxon nucleus (Sec. II.1 of the paper)."""

    nucleons: int
    radius: float  # fm
    diffuseness: float  # fm
    beta_2: float = 0.0
    beta_4: float = 0.0


class SaturationFit(NamedTuple):
    """p_sat = c (x + a)^n - d, with x = T_A T_B/K_sat, at beta = 0.8. See docs/physics.md for its origin."""

    c: float  # GeV
    a: float  # fm^-4
    n: float
    d: float  # GeV


class System(NamedTuple):
    label: str
    nucleus: Nucleus
    sigma_nn: float  # inelastic nucleon-nucleon cross section, fm^2
    saturation: SaturationFit


GOLD = Nucleus(197, 6.38, 0.55)
LEAD = Nucleus(208, 6.7, 0.55)
XENON = Nucleus(129, 5.49, 0.54, beta_2=0.162, beta_4=-0.003)

SYSTEMS = {
    "AuAu200": System("Au+Au 200 GeV", GOLD, 4.2, SaturationFit(2.47608, 0.06229, 0.10483, 1.36510)),
    "PbPb2760": System("Pb+Pb 2.76 TeV", LEAD, 6.4, SaturationFit(2.98840, 0.01897, 0.13247, 1.39077)),
    "PbPb5020": System("Pb+Pb 5.02 TeV", LEAD, 7.0, SaturationFit(3.14032, 0.01637, 0.13665, 1.39805)),
    "XeXe5440": System("Xe+Xe 5.44 TeV", XENON, 7.2, SaturationFit(3.16061, 0.01599, 0.13720, 1.39809)),
}
