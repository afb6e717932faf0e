"""Every observable, and the single-event quantities from which it is made."""

import math
from collections.abc import Collection
from typing import Literal, NamedTuple

from hicbayes.physics.hadrons import KAON, PION, PROTON

CLASSES = ((0, 5), (5, 10), (10, 20), (20, 30), (30, 40), (40, 50), (50, 60), (60, 70), (70, 80))  # percent
CHARGED = 0  # in place of a particle's id


class Cut(NamedTuple):
    pt_min: float = 0.0  # GeV
    pt_max: float = math.inf
    eta_max: float = 0.5  # applies to charged particles; identified ones are per unit of rapidity


class Quantity(NamedTuple):
    """Of one event: a yield, a mean p_T, or the flow vector V_n."""

    kind: Literal["yield", "mean_pt", "flow"]
    species: int
    harmonic: int
    cut: Cut

    @property
    def name(self) -> str:
        kind = f"v{self.harmonic}" if self.kind == "flow" else self.kind
        return f"{kind} {self.species or 'charged'} pt={self.cut.pt_min:g}:{self.cut.pt_max:g} eta={self.cut.eta_max:g}"


MULTIPLICITY = Quantity("yield", CHARGED, 0, Cut())  # orders events into centrality classes


class Observable(NamedTuple):
    kind: Literal["yield", "mean_pt", "two_particle", "four_particle", "symmetric_cumulant"]
    symbol: str  # LaTeX
    species: int = CHARGED
    harmonics: tuple[int, ...] = ()
    cut: Cut = Cut()  # for a system in which it has not been measured
    usual: tuple[float, float] = (0, 100)  # the centralities at which analyses fit it

    @property
    def family(self) -> str:
        return {"yield": "yields", "mean_pt": "mean_pt", "symmetric_cumulant": "cumulants"}.get(self.kind, "flow")

    @property
    def possible(self) -> tuple[float, float]:
        """Wider than any measurement, but too narrow for one in percent or in MeV."""
        return {
            "yield": (0, 10_000),
            "mean_pt": (0.1, 5),
            "two_particle": (0, 0.5 if self.harmonics == (2,) else 0.25),
            "four_particle": (-0.5, 0.5),
            "symmetric_cumulant": (-1, 5),
        }[self.kind]

    @property
    def positive(self) -> bool:
        """Positive observables are emulated, and compared with data, as logarithms."""
        return self.kind in ("yield", "mean_pt", "two_particle")


_IDENTIFIED = {"pion": (PION, r"\pi^+"), "kaon": (KAON, "K^+"), "proton": (PROTON, "p")}
_FLOW_CUT, _NSC_CUT = Cut(0.2, 3, 0.8), Cut(0.2, 5, 0.8)
OBSERVABLES = {
    "dNch_deta": Observable("yield", r"dN_\mathrm{ch}/d\eta"),
    **{f"dN_dy_{name}": Observable("yield", f"dN({tex})/dy", id_) for name, (id_, tex) in _IDENTIFIED.items()},
    "mean_pt_charged": Observable("mean_pt", r"\langle p_T \rangle_\mathrm{ch}", cut=Cut(eta_max=0.8)),
    **{
        f"mean_pt_{name}": Observable("mean_pt", rf"\langle p_T \rangle({tex})", id_)
        for name, (id_, tex) in _IDENTIFIED.items()
    },
    **{f"v{n}_2": Observable("two_particle", rf"v_{n}\{{2\}}", harmonics=(n,), cut=_FLOW_CUT) for n in (2, 3, 4)},
    "v5_2": Observable("two_particle", r"v_5\{2\}", harmonics=(5,), cut=_FLOW_CUT, usual=(0, 0)),
    "v2_4": Observable("four_particle", r"v_2\{4\}", harmonics=(2,), cut=_FLOW_CUT, usual=(0, 0)),
    **{
        f"nsc_{m}_{n}": Observable("symmetric_cumulant", rf"\mathrm{{NSC}}({m},{n})", CHARGED, (m, n), _NSC_CUT, usual)
        for m, n, usual in ((4, 2, (10, 50)), (3, 2, (0, 0)), (4, 3, (0, 0)))
    },
}
FAMILIES = {
    family: [name for name, observable in OBSERVABLES.items() if observable.family == family]
    for family in ("yields", "mean_pt", "flow", "cumulants")
}


def is_named(observable: str, names: Collection[str]) -> bool:
    """By itself, or by its family."""
    return observable in names or OBSERVABLES[observable].family in names


class Series(NamedTuple):
    """An observable as one experiment measures it."""

    observable: str
    cut: Cut
    cumulant_bin: float  # percent
    classes: tuple[tuple[float, float], ...] = CLASSES

    @property
    def quantities(self) -> list[Quantity]:
        definition = OBSERVABLES[self.observable]
        cut = self.cut._replace(eta_max=Cut().eta_max) if definition.species else self.cut
        if definition.harmonics:
            return [Quantity("flow", definition.species, n, cut) for n in definition.harmonics]
        return [Quantity("yield" if definition.kind == "yield" else "mean_pt", definition.species, 0, cut)]


def quantities_of(series: list[Series]) -> list[Quantity]:
    return sorted({MULTIPLICITY, *(quantity for one in series for quantity in one.quantities)})
