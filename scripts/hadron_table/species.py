"""Selects the hadrons and groups them into isospin multiplets."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

from particle import Particle

from . import review

MAX_MASS_GEV = {0: 2.05, 1: 2.2}  # by baryon number
MIN_DECAYING_WIDTH_GEV = 1e-7  # between the pi0 (8 eV) and the eta (1.3 keV)

# `particle` covers the Summary Tables only where the PDG assigns a Monte Carlo id. Neither package
# records the status of the other states, so the established ones are named here.
ESTABLISHED_WITHOUT_ID = (
    "pi_2(1880)",
    "N(1875)",
    "N(1880)",
    "N(1895)",
    "N(1900)",
    "N(2060)",
    "N(2100)",
    "N(2120)",
    "Delta(2200)",
    "Omega(2012)",
)
FIRST_PRIVATE_ID = 9_900_000  # the PDG scheme leaves 99xxxxx to users
BARYON_STRANGENESS = {"N": 0, "Delta": 0, "Lambda": -1, "Sigma": -1, "Xi": -2, "Omega": -3}
CHARGE_SUFFIX = {-1: "-", 0: "0", 1: "+", 2: "++"}


@dataclass(frozen=True)
class Species:
    """One charge state."""

    id: int
    multiplet: str
    mass_GeV: float
    width_GeV: float
    spin_degeneracy: int
    baryon_number: int
    strangeness: int
    charge: int
    twice_isospin: int
    section: str

    @property
    def twice_isospin_projection(self) -> int:
        return 2 * self.charge - self.baryon_number - self.strangeness

    @property
    def decays(self) -> bool:
        """Whether the decay is strong or electromagnetic, the pi0 excepted."""
        return self.width_GeV > MIN_DECAYING_WIDTH_GEV

    @property
    def name(self) -> str:
        if self.id < 0 and (self.baryon_number or not self.charge):
            return "anti-" + self.conjugate().name
        if self.multiplet == "N":
            return "p" if self.charge else "n"
        is_neutral_singlet = self.twice_isospin == 0 and self.charge == 0
        return re.sub("[_^]", "", self.multiplet) + ("" if is_neutral_singlet else CHARGE_SUFFIX[self.charge])

    def conjugate(self) -> "Species":
        if not (self.baryon_number or self.strangeness or self.charge):
            return self
        return replace(
            self, id=-self.id, baryon_number=-self.baryon_number, strangeness=-self.strangeness, charge=-self.charge
        )


PHOTON = Species(22, "gamma", 0.0, 0.0, 2, 0, 0, 0, 0, "")

# The charge states of each multiplet and of its antimultiplet, by the Review's name without the charge.
type Multiplets = dict[str, tuple[Species, ...]]


def select_multiplets() -> Multiplets:
    """The established light and strange hadrons below the mass limits, lightest first."""
    rows_by_multiplet = defaultdict(list)
    for row in review.state_rows():
        name = "N" if row.name in ("p", "n") else re.sub(r"(\+\+|[-+0])$", "", row.name)
        if _is_light_hadron(name):
            rows_by_multiplet[name].append(row)

    # Matched by name, because the two packages number some baryons differently.
    listed = {
        (_plain("N" if entry.pdg_name in ("p", "n") else entry.pdg_name), entry.three_charge): entry
        for entry in Particle.findall(lambda entry: entry.pdgid > 0 and entry.pdgid.is_hadron and bool(entry.mass))
    }
    multiplets: Multiplets = {}
    used_ids: set[int] = set()
    for name, rows in rows_by_multiplet.items():
        if name in ESTABLISHED_WITHOUT_ID:
            states = _states_from_review(name, rows[0], used_ids)
        elif all((_plain(name), 3 * row.charge) in listed and row.monte_carlo_id for row in rows):
            states = [_listed_state(name, row, listed[_plain(name), round(3 * row.charge)]) for row in rows]
        else:
            continue
        if states[0].mass_GeV <= MAX_MASS_GEV[states[0].baryon_number]:
            both = {*states, *(state.conjugate() for state in states)}
            multiplets[name] = tuple(sorted(both, key=lambda s: (s.id < 0, -abs(s.charge), -s.charge)))
    return dict(sorted(multiplets.items(), key=lambda item: (item[1][0].mass_GeV, item[0])))


def _is_light_hadron(name: str) -> bool:
    families = "|".join(["pi", "eta", "rho", "omega", "phi", "a", "b", "f", "h", "K", *BARYON_STRANGENESS])
    return re.fullmatch(rf"({families})(_\d)?(\^['*])?(\(\d{{3,4}}\))?", name) is not None


def _plain(name: str) -> str:
    """Spelling common to both packages: K_2^*(1430) and K(2)*(1430) give K2*1430."""
    return re.sub(r"[_^()]", "", name)


def _baryon_number_and_strangeness(name: str) -> tuple[int, int]:
    family = re.split(r"[_^(]", name)[0]
    return (1, BARYON_STRANGENESS[family]) if family in BARYON_STRANGENESS else (0, int(family == "K"))


def _twice(quantum_number: str | None) -> int:
    return int(2 * Fraction(str(quantum_number)))


def _listed_state(name: str, row: review.StateRow, entry: Particle) -> Species:
    assert row.monte_carlo_id and entry.mass
    baryon_number, strangeness = _baryon_number_and_strangeness(name)
    return Species(
        id=row.monte_carlo_id,
        multiplet=name,
        mass_GeV=round(entry.mass / 1000, 7),
        width_GeV=(entry.width or 0.0) / 1000,
        spin_degeneracy=row.monte_carlo_id % 10,  # also set where the spin is unmeasured
        baryon_number=baryon_number,
        strangeness=strangeness,
        charge=round(row.charge),
        twice_isospin=_twice(row.isospin),
        section=row.section,
    )


def _states_from_review(name: str, row: review.StateRow, used_ids: set[int]) -> list[Species]:
    """The charge states of a multiplet that has no Monte Carlo ids; adds the ids it assigns to `used_ids`."""
    baryon_number, strangeness = _baryon_number_and_strangeness(name)
    mass_MeV, width_MeV = review.mass_and_width_MeV(row.section)
    twice_isospin = _twice(row.isospin)
    spin_degeneracy = 1 + _twice("3/2" if row.spin == "?" else row.spin)  # Omega(2012): as the Omega
    states = []
    for twice_projection in range(-twice_isospin if baryon_number else 0, twice_isospin + 1, 2):
        charge = (twice_projection + baryon_number + strangeness) // 2
        if baryon_number:
            quark_digits = ("3" * -strangeness + "2" * (charge + 1)).ljust(3, "1")
        else:
            quark_digits = "21" if charge else "11"
        candidates = count(FIRST_PRIVATE_ID + 10 * int(quark_digits) + spin_degeneracy, 10_000)
        free_id = next(candidate for candidate in candidates if candidate not in used_ids)
        used_ids.add(free_id)
        quantum_numbers = (spin_degeneracy, baryon_number, strangeness, charge, twice_isospin)
        states.append(
            Species(free_id, name, round(mass_MeV / 1000, 7), width_MeV / 1000, *quantum_numbers, row.section)
        )
    return states
