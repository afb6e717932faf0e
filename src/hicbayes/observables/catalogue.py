"""Every observable, and the single-event quantities from which it is made."""

import math
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, assert_never

from hicbayes.physics.hadronic.species import KAON, PION, PROTON
from hicbayes.support.plugins import Plugin

CLASSES = ((0, 5), (5, 10), (10, 20), (20, 30), (30, 40), (40, 50), (50, 60), (60, 70), (70, 80))  # percent
CHARGED = 0  # in place of a particle's id


class Cut(NamedTuple):
    pt_min: float = 0.0  # GeV
    pt_max: float = math.inf
    eta_max: float = 0.5  # applies to charged particles; identified ones are per unit of rapidity


class Quantity(NamedTuple):
    """Of one event: a yield, a mean p_T, the flow vector V_n, or what a user's code computes."""

    kind: Literal["yield", "mean_pt", "flow", "own"]
    species: int
    harmonic: int
    cut: Cut
    plugin: Plugin | None = None

    @property
    def name(self) -> str:
        kind = f"v{self.harmonic}" if self.kind == "flow" else self.kind
        return f"{kind} {self.species or 'charged'} pt={self.cut.pt_min:g}:{self.cut.pt_max:g} eta={self.cut.eta_max:g}"


MULTIPLICITY = Quantity("yield", CHARGED, 0, Cut())  # orders events into centrality classes


_FAMILY_OF = {
    "yield": "yields",
    "mean_pt": "mean_pt",
    "two_particle": "flow",
    "four_particle": "flow",
    "symmetric_cumulant": "cumulants",
    "own": "own",
}


class Observable(NamedTuple):
    kind: Literal["yield", "mean_pt", "two_particle", "four_particle", "symmetric_cumulant", "own"]
    symbol: str  # LaTeX
    species: int = CHARGED
    harmonics: tuple[int, ...] = ()
    cut: Cut = Cut()  # for a system in which it has not been measured
    usual: tuple[float, float] = (0, 100)  # the centralities at which analyses fit it
    plugin: Plugin | None = None  # that computes an own one, unless another code has
    signed: bool = False  # whether an own one can be 0 or below

    @property
    def family(self) -> str:
        return _FAMILY_OF[self.kind]

    @property
    def possible(self) -> tuple[float, float]:
        """Wider than any measurement, but too narrow for one in percent or in MeV."""
        return {
            "yield": (0, 10_000),
            "mean_pt": (0.1, 5),
            "two_particle": (0, 0.5 if self.harmonics == (2,) else 0.25),
            "four_particle": (-0.5, 0.5),
            "symmetric_cumulant": (-1, 5),
            "own": (-math.inf, math.inf),
        }[self.kind]

    @property
    def positive(self) -> bool:
        """Positive observables are emulated, and compared with data, as logarithms."""
        return self.kind in ("yield", "mean_pt", "two_particle") or (self.kind == "own" and not self.signed)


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


type Catalogue = Mapping[str, Observable]


def own_observable(name: str, symbol: str = "", signed: bool = True, plugin: Plugin | None = None) -> Observable:
    return Observable("own", symbol or rf"\mathrm{{{name}}}".replace("_", r"\_"), plugin=plugin, signed=signed)


class Series(NamedTuple):
    """An observable as one experiment measures it."""

    observable: str
    cut: Cut
    cumulant_bin: float  # percent
    classes: tuple[tuple[float, float], ...] = CLASSES
    own: Observable | None = None  # its definition, if it is not built in

    @property
    def definition(self) -> Observable:
        return self.own or OBSERVABLES[self.observable]

    @property
    def key(self) -> tuple[object, ...]:
        """All that sets its values, and no path."""
        return *self[:4], *([self.own.signed, self.own.plugin and self.own.plugin.fingerprint()] if self.own else [])

    def is_among(self, names: Collection[str] | None) -> bool:
        """By itself, or by its family. None stands for all."""
        return names is None or self.observable in names or self.definition.family in names

    @property
    def quantities(self) -> list[Quantity]:
        kind, _, species, harmonics, *_ = definition = self.definition
        cut = self.cut._replace(eta_max=Cut().eta_max) if species else self.cut
        match kind:
            case "yield" | "mean_pt" | "own":
                return [Quantity(kind, species, 0, cut, definition.plugin)]
            case "two_particle" | "four_particle" | "symmetric_cumulant":
                return [Quantity("flow", species, n, cut) for n in harmonics]
        assert_never(kind)


def quantities_of(series: list[Series]) -> list[Quantity]:
    return sorted({MULTIPLICITY, *(quantity for one in series for quantity in one.quantities)})
