"""The list of hadrons and their strong and electromagnetic decays.

Without net charges a particle and its antiparticle are equally common, so the two count as one species.
"""

import functools
import graphlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hicbayes.physics import HBAR_C
from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError

PHOTON, PION, KAON, PROTON = 22, 211, 321, 2212
LEPTON_MASSES = {11: 0.000511, 13: 0.105658}  # GeV
_OWN_ANTIPARTICLES = (130, 310)  # the long and the short kaon
_MOST_CLOSED = 0.3  # GeV, by which a channel may be closed even if the list gives no widths
CONSERVED_WIDTH = HBAR_C / 10  # GeV: what lives longer than 10 fm is conserved below T_chem


class Channel(NamedTuple):
    parent: int  # a row of the table
    branching_ratio: float
    daughters: tuple[int | None, ...]  # rows; None for a photon or a lepton
    masses: tuple[float, ...]  # GeV


@dataclass(frozen=True, eq=False)
class HadronTable:
    """Species in order of rising mass."""

    ids: np.ndarray
    mass: np.ndarray  # GeV
    width: np.ndarray  # GeV
    degeneracy: np.ndarray  # spin states of the particle and the antiparticle together
    fermion: np.ndarray
    charged: np.ndarray
    channels: tuple[Channel, ...]

    @functools.cached_property
    def fingerprint(self) -> str:
        columns = (self.ids, self.mass, self.width, self.degeneracy, self.fermion, self.charged)
        return digest(*(column.tobytes() for column in columns), repr(self.channels))

    @functools.cached_property
    def stable(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.ids)), [channel.parent for channel in self.channels])

    @functools.cached_property
    def final_charged(self) -> np.ndarray:
        """Rows of the species that a detector counts as charged primaries."""
        return np.flatnonzero(self.stable & self.charged)

    def daughters_first(self) -> list[int]:
        """The rows that decay, each after all its daughters. In a closed channel, a daughter can be the heavier."""
        order = graphlib.TopologicalSorter[int]()
        for channel in self.channels:
            order.add(channel.parent, *(row for row in channel.daughters if row is not None))
        return [row for row in order.static_order() if not self.stable[row]]

    def yields_of(self, kept: np.ndarray) -> np.ndarray:
        """N_ij: the mean number of each kept species j into which species i decays. Kept species do not decay."""
        step = np.zeros((len(self.ids), len(self.ids)))
        for channel in self.channels:
            for daughter in channel.daughters:
                if daughter is not None and not kept[channel.parent]:
                    step[channel.parent, daughter] += channel.branching_ratio
        return np.linalg.inv(np.eye(len(step)) - step)[:, kept]

    @functools.cached_property
    def conserved_content(self) -> np.ndarray:
        return self.yields_of(self.stable | (self.width < CONSERVED_WIDTH))


def _has_antiparticle(species: pd.DataFrame) -> pd.Series:
    """A neutral meson is its own if its two quarks, the id's tens and hundreds, are of one flavour."""
    mixed = (species.id // 10 % 10 != species.id // 100 % 10) & ~species.id.isin(_OWN_ANTIPARTICLES)
    return (species.baryon_number != 0) | (species.charge != 0) | mixed


def build_table(species: pd.DataFrame, decays: pd.DataFrame) -> HadronTable:
    """From the columns described in data/hadrons/README.md. Antiparticles that are not listed are added."""
    species = species[(species.spin_degeneracy > 0) & ~species.id.abs().isin([PHOTON, *LEPTON_MASSES])]
    for pdg_id in set(-species.id[species.id < 0]) - set(species.id):
        raise HicbayesError(f"{-pdg_id} is listed without its particle, {pdg_id}, whose decays stand for both")
    particles = species[species.id > 0].sort_values(["mass_GeV", "id"])
    states = particles.spin_degeneracy * (1 + (_has_antiparticle(particles) | particles.id.isin(-species.id)))
    # Some lists mark a stable particle by a decay to itself.
    decays = decays[decays.daughter_ids.str.strip() != decays.parent_id.astype(str)]
    row = {int(pdg_id): index for index, pdg_id in enumerate(particles.id)}
    mass = {PHOTON: 0.0, **LEPTON_MASSES, **dict(zip(row, map(float, particles.mass_GeV), strict=True))}
    if len(row) < len(particles) or not {PION, KAON, PROTON} <= set(row) or not (particles.mass_GeV > 0.1).all():
        raise HicbayesError("the species need distinct ids, among them 211, 321 and 2212, and masses above 0.1 GeV")

    channels = []
    for parent, group in decays[decays.parent_id.isin(row)].groupby("parent_id"):
        if abs(group.branching_ratio.sum() - 1) > 0.01:
            raise HicbayesError(f"the branching ratios of {parent} sum to {group.branching_ratio.sum():.3f}, not 1")
        for ratio, text in zip(group.branching_ratio / group.branching_ratio.sum(), group.daughter_ids, strict=True):
            ids = [abs(int(word)) for word in text.split()]
            if len(ids) < 2 or not set(ids) <= set(mass):
                raise HicbayesError(f"{parent} -> {text}: a decay needs two or more daughters, which must be listed")
            widths = particles.width_GeV[particles.id.isin([parent, *ids])].sum()
            if sum(mass[i] for i in ids) - mass[parent] > max(_MOST_CLOSED, 5 * widths):
                raise HicbayesError(f"{parent} -> {text}: it is far lighter than its daughters, so no width opens this")
            channels.append(Channel(row[parent], ratio, tuple(map(row.get, ids)), tuple(mass[i] for i in ids)))
    table = HadronTable(
        ids=particles.id.to_numpy(),
        mass=particles.mass_GeV.to_numpy(),
        width=particles.width_GeV.to_numpy(),
        degeneracy=states.to_numpy(float),
        fermion=particles.baryon_number.to_numpy() != 0,
        charged=particles.charge.to_numpy() != 0,
        channels=tuple(channels),
    )
    try:
        table.daughters_first()
    except graphlib.CycleError as error:
        raise HicbayesError(f"these decay into each other without end: {table.ids[error.args[1]].tolist()}") from None
    return table
