"""Turns the Review's nested, incomplete list of decay modes into one branching ratio per final state."""

from collections import defaultdict
from dataclasses import dataclass, field

from . import review
from .notation import Evidence, Product, parse_products, parse_ratio
from .species import PHOTON, Multiplets, Species

MIN_BRANCHING_RATIO = 1e-3
MAX_DAUGHTERS = 4
NARROW_WIDTH_GEV = 0.01  # separates eta, eta', omega and phi from the other isoscalar mesons
SHARE_OF_REMAINDER = {Evidence.SEEN: 1.0, Evidence.LOWER_LIMIT: 1.0, Evidence.FAINT: 0.1}

type FinalState = tuple[Product, ...]


@dataclass
class Mode:
    products: FinalState
    evidence: Evidence
    ratio: float
    sub_modes: list["Mode"] = field(default_factory=list)

    @property
    def content(self) -> tuple[str, ...]:
        return tuple(product.multiplet for product in self.products)

    @property
    def states_charges(self) -> bool:
        return any(product.charges for product in self.products)


def conserves_isospin(parent: Species, products: FinalState) -> bool:
    """False for radiative modes and for the narrow mesons, whose modes the Review measures charge by charge."""
    is_narrow_meson = parent.baryon_number == 0 and parent.width_GeV < NARROW_WIDTH_GEV
    return not is_narrow_meson and all(product.multiplet != PHOTON.multiplet for product in products)


def branching_ratios(parent: Species, multiplets: Multiplets) -> dict[FinalState, float]:
    """Ratios of the final states of `parent`, not yet normalised."""
    modes = _read_modes(parent, multiplets)
    ratios: dict[FinalState, float] = defaultdict(float)
    for mode in _without_repeated_charge_states(parent, modes):
        for products, ratio in _quantified(mode):
            if ratio >= MIN_BRANCHING_RATIO:
                ratios[_as_resolved(parent, products)] += ratio

    shares = _shares_of_remainder(parent, modes, multiplets, SHARE_OF_REMAINDER)
    if not ratios and not shares:
        shares = _shares_of_remainder(parent, modes, multiplets, {Evidence.LISTED: 1.0})
    remainder = 1 - sum(ratios.values())
    for products, share in shares.items():
        ratio = remainder * share / sum(shares.values())
        if ratio >= MIN_BRANCHING_RATIO:
            ratios[products] += ratio
    return ratios


def _read_modes(parent: Species, multiplets: Multiplets) -> list[Mode]:
    modes: list[Mode] = []
    ancestors: list[tuple[int, Mode]] = []
    for row in review.mode_rows(parent.section):
        mode = Mode(parse_products(row.description, multiplets), *parse_ratio(row))
        if _interrupts(mode, dict(ancestors).get(row.depth)):
            continue
        ancestors = [(depth, ancestor) for depth, ancestor in ancestors if depth < row.depth]
        (ancestors[-1][1].sub_modes if ancestors else modes).append(mode)
        ancestors.append((row.depth, mode))
    return modes


def _interrupts(mode: Mode, previous: Mode | None) -> bool:
    """Whether `mode` is one of the blank rows that the database puts between a many-body mode and its sub-modes."""
    follows_many_body_mode = previous is not None and previous.ratio > 0 and len(previous.products) > 2
    is_heading = len(mode.products) > 2 and not mode.states_charges
    return mode.evidence is Evidence.LISTED and follows_many_body_mode and not is_heading


def _without_repeated_charge_states(parent: Species, modes: list[Mode]) -> list[Mode]:
    """Drops "eta pi+ pi-" where "eta pi pi" is measured too."""
    generic = {mode.content for mode in modes if mode.ratio and not mode.states_charges}
    return [
        mode
        for mode in modes
        if not (mode.states_charges and mode.content in generic and conserves_isospin(parent, mode.products))
    ]


def _as_resolved(parent: Species, products: FinalState) -> FinalState:
    """Forgets stated charges where isospin fixes them, so that the mode serves the whole multiplet."""
    if conserves_isospin(parent, products):
        return tuple(Product(product.multiplet, ()) for product in products)
    return products


def _quantified(mode: Mode) -> list[tuple[FinalState, float]]:
    """Splits the ratio of a mode between its measured sub-modes and its own final state."""
    parts = [part for sub_mode in mode.sub_modes for part in _quantified(sub_mode)]
    if not mode.products:
        return parts
    total = mode.ratio
    if mode.evidence is not Evidence.MEASURED:
        total = max(total, sum(ratio for _, ratio in parts))
    # Partial waves and charge states only repeat the mode itself.
    parts = [part for part in parts if part[1] and tuple(product.multiplet for product in part[0]) != mode.content]
    in_parts = sum(ratio for _, ratio in parts)
    if in_parts > total:
        return [(products, ratio * total / in_parts) for products, ratio in parts]
    return [*parts, (mode.products, total - in_parts)]


def _shares_of_remainder(
    parent: Species, modes: list[Mode], multiplets: Multiplets, share_by_evidence: dict[Evidence, float]
) -> dict[FinalState, float]:
    """Weights of the unmeasured hadronic modes: the kinetic energy released, squared, as a proxy for phase space."""
    measured = {mode.content for mode in modes if mode.evidence is Evidence.MEASURED}
    shares: dict[FinalState, float] = {}
    for mode in modes:
        if not 2 <= len(mode.products) <= MAX_DAUGHTERS or mode.content in measured:
            continue
        if not conserves_isospin(parent, mode.products):
            continue
        # A heading without a ratio counts as seen if one of its sub-modes is.
        witnesses = [mode, *mode.sub_modes] if mode.evidence is Evidence.LISTED else [mode]
        share = max(share_by_evidence.get(witness.evidence, 0.0) for witness in witnesses)
        released_GeV = min(state.mass_GeV for state in multiplets[parent.multiplet]) - sum(
            max(state.mass_GeV for state in multiplets[name]) for name in mode.content
        )
        if share and released_GeV > 0:
            products = _as_resolved(parent, mode.products)
            shares[products] = max(shares.get(products, 0.0), share * released_GeV**2)
    return shares
