"""Resolves decay modes into channels with definite charges that are open at the pole masses."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product as combinations_of

from .isospin import statistical_weight
from .modes import MAX_DAUGHTERS, FinalState, branching_ratios, conserves_isospin
from .species import PHOTON, Multiplets, Species

# Repulsive channels cancel these in the thermodynamics; they only serve as intermediate states.
CANCELLED_MULTIPLETS = ("f_0(500)", "K_0^*(700)")
MIN_RELEASED_ENERGY_GEV = 1e-3  # keeps the phase space of every channel clear of rounding

type Daughters = tuple[Species, ...]
type Channels = dict[Daughters, float]


class DecayTable:
    """Normalised channels of each species, worked out on demand because a parent may need its daughters'."""

    def __init__(self, multiplets: Multiplets) -> None:
        self._multiplets = multiplets
        self._channels: dict[Species, Channels] = {}

    def channels(self, parent: Species) -> Channels:
        if parent not in self._channels:
            self._channels[parent] = self._derive(parent) if parent.decays else {}
        return self._channels[parent]

    def _derive(self, parent: Species) -> Channels:
        if parent.id < 0:
            return _normalised(
                (tuple(daughter.conjugate() for daughter in daughters), ratio)
                for daughters, ratio in self.channels(parent.conjugate()).items()
            )
        channels = _normalised(
            (opened, ratio * charge_fraction * open_fraction)
            for products, ratio in branching_ratios(parent, self._multiplets).items()
            for daughters, charge_fraction in self._charge_states(parent, products).items()
            for opened, open_fraction in self._opened(parent, daughters).items()
        )
        if not channels:
            raise ValueError(f"the Review lists no usable decay of {parent.name}")
        return channels

    def _charge_states(self, parent: Species, products: FinalState) -> Channels:
        candidates = [
            [
                state
                for state in self._multiplets.get(product.multiplet, (PHOTON,))
                if not product.charges or state.charge in product.charges
            ]
            for product in products
        ]
        allowed = [daughters for daughters in combinations_of(*candidates) if _conserves_charges(parent, daughters)]
        if not conserves_isospin(parent, products):
            return _normalised((daughters, 1.0) for daughters in allowed)
        return _normalised((daughters, _isospin_weight(parent, daughters)) for daughters in allowed)

    def _opened(self, parent: Species, daughters: Daughters) -> Channels:
        """Lets daughters decay, the broadest first, until the channel is open; empty if it never is."""
        if len(daughters) > MAX_DAUGHTERS:
            return {}
        cancelled = [daughter for daughter in daughters if daughter.multiplet in CANCELLED_MULTIPLETS]
        released_GeV = parent.mass_GeV - sum(daughter.mass_GeV for daughter in daughters)
        if not cancelled and released_GeV >= MIN_RELEASED_ENERGY_GEV:
            return {daughters: 1.0}
        unstable = cancelled or [daughter for daughter in daughters if daughter.decays]
        if not unstable:
            return {}
        # Equally broad daughters take turns, which preserves charge-conjugation symmetry.
        largest_width_GeV = max(daughter.width_GeV for daughter in unstable)
        return _normalised(
            (opened, ratio * fraction)
            for index, daughter in enumerate(daughters)
            if daughter in unstable and daughter.width_GeV == largest_width_GeV
            for granddaughters, ratio in self.channels(daughter).items()
            for opened, fraction in self._opened(
                parent, daughters[:index] + granddaughters + daughters[index + 1 :]
            ).items()
        )


def _conserves_charges(parent: Species, daughters: Daughters) -> bool:
    return all(
        getattr(parent, charge) == sum(getattr(daughter, charge) for daughter in daughters)
        for charge in ("baryon_number", "strangeness", "charge")
    )


def _isospin_weight(parent: Species, daughters: Daughters) -> float:
    states = [(daughter.twice_isospin, daughter.twice_isospin_projection) for daughter in daughters]
    return float(statistical_weight(states, parent.twice_isospin))


def _normalised(weighted: Iterable[tuple[Daughters, float]]) -> Channels:
    """Merges channels that differ only in the order of the daughters and scales the weights to a sum of 1."""
    merged: Channels = defaultdict(float)
    for daughters, weight in weighted:
        if weight > 0:
            merged[tuple(sorted(daughters, key=lambda state: (-state.mass_GeV, -state.id)))] += weight
    total = sum(merged.values())
    return {daughters: weight / total for daughters, weight in merged.items()}
