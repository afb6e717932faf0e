"""Checks of the committed hadron and decay tables. `pytest -s` prints the comparison with other lists."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import kn

from verification import REFERENCES

REPOSITORY = Path(__file__).resolve().parents[1]
TABLES = REPOSITORY / "src" / "hicbayes" / "data" / "hadrons"
OTHER_LISTS = REFERENCES / "hadrons"
HBAR_C_GEV_FM = 0.1973269804
PHOTON = 22
CHARGES = ["baryon_number", "strangeness", "charge"]

type Decays = dict[int, dict[tuple[int, ...], float]]


def read_tables(directory: Path, prefix: str = "") -> tuple[pd.DataFrame, Decays]:
    decays: Decays = defaultdict(lambda: defaultdict(float))
    for row in pd.read_csv(directory / f"{prefix}decays.csv").itertuples():
        decays[row.parent_id][tuple(sorted(map(int, row.daughter_ids.split())))] += row.branching_ratio
    species = pd.read_csv(directory / f"{prefix}species.csv", index_col="id")
    return species, {parent: dict(channels) for parent, channels in decays.items()}


SPECIES, DECAYS = read_tables(TABLES)


def sum_over_daughters(column: str, daughters: tuple[int, ...]) -> float:
    return sum(SPECIES.at[daughter, column] for daughter in daughters if daughter != PHOTON)


def antiparticle(particle: int) -> int:
    return particle if particle == PHOTON or not SPECIES.loc[particle, CHARGES].any() else -particle


def test_ids_and_names_are_unique() -> None:
    assert SPECIES.index.is_unique
    assert SPECIES["name"].is_unique


def test_photon_neutral_kaon_mixtures_and_cancelled_scalars_have_no_row() -> None:
    assert not {PHOTON, 130, 310, 9000221, 9000311, 9000321} & set(SPECIES.index)


def test_baryons_are_the_fermions() -> None:
    assert ((SPECIES.spin_degeneracy % 2 == 0) == (SPECIES.baryon_number != 0)).all()


def test_only_weakly_decaying_hadrons_and_the_neutral_pion_are_final() -> None:
    final = {111, 211, 321, 311, 2212, 2112, 3122, 3222, 3112, 3322, 3312, 3334}
    assert set(SPECIES.index) - set(DECAYS) == final | {antiparticle(particle) for particle in final}


def test_ratios_are_positive_and_sum_to_one() -> None:
    for parent, channels in DECAYS.items():
        assert min(channels.values()) > 0, parent
        assert sum(channels.values()) == pytest.approx(1, abs=1e-10), parent


@pytest.mark.parametrize("charge", CHARGES)
def test_channels_conserve(charge: str) -> None:
    for parent, channels in DECAYS.items():
        for daughters in channels:
            assert sum_over_daughters(charge, daughters) == SPECIES.at[parent, charge], (parent, daughters)


def test_channels_have_two_to_four_daughters_and_are_open_at_the_pole_masses() -> None:
    for parent, channels in DECAYS.items():
        for daughters in channels:
            assert 2 <= len(daughters) <= 4, (parent, daughters)
            assert sum_over_daughters("mass_GeV", daughters) < SPECIES.at[parent, "mass_GeV"], (parent, daughters)


def test_charge_conjugation_symmetry() -> None:
    conjugate = {particle: antiparticle(particle) for particle in [*SPECIES.index, PHOTON]}
    for particle, row in SPECIES.iterrows():
        mirror = SPECIES.loc[conjugate[particle]]
        assert list(mirror[CHARGES]) == list(-row[CHARGES])
        assert all(mirror[column] == row[column] for column in ("mass_GeV", "width_GeV", "spin_degeneracy"))
    for parent, channels in DECAYS.items():
        mirrored = {tuple(sorted(map(conjugate.get, daughters))): ratio for daughters, ratio in channels.items()}
        assert DECAYS[conjugate[parent]] == pytest.approx(mirrored, abs=1e-10), parent


def test_isospin_multiplets_are_complete() -> None:
    twice_isospin = {"pi": 2, "rho": 2, "a": 2, "b": 2, "K": 1, "N": 1, "Delta": 3, "Sigma": 2, "Xi": 1}
    twice_isospin |= dict.fromkeys(["eta", "omega", "phi", "f", "h", "Lambda", "Omega"], 0)
    multiplets = SPECIES["name"].str.replace(r"^anti-|(\+\+|[-+0])$", "", regex=True).replace({"p": "N", "n": "N"})
    families = multiplets.str.extract("^([A-Za-z]+)")[0]
    for (name, family, baryon_number, strangeness), members in SPECIES.groupby(
        [multiplets, families, "baryon_number", "strangeness"]
    ):
        twice_projections = sorted(2 * members.charge - baryon_number - strangeness)  # Gell-Mann and Nishijima
        assert twice_projections == list(range(-twice_isospin[family], twice_isospin[family] + 1, 2)), name


@pytest.mark.parametrize(
    ("parent", "daughters", "expected"),
    [
        # Clebsch-Gordan coefficients
        (2214, (2212, 111), 2 / 3),
        (2214, (2112, 211), 1 / 3),
        (2224, (2212, 211), 1),
        (113, (211, -211), 1),
        (323, (311, 211), 2 / 3),
        (13122, (3212, 111), 1 / 3),
        (9010221, (111, 111), 1 / 3),
        # Measurements, from the Review of Particle Physics
        (221, (22, 22), 0.394),
        (221, (111, 111, 111), 0.326),
        (221, (211, -211, 111), 0.230),
        (223, (211, -211, 111), 0.892),
        (223, (111, 22), 0.083),
        (331, (221, 211, -211), 0.425),
        (333, (321, -321), 0.50),
        (333, (311, -311), 0.336),
        (3212, (3122, 22), 1),
        (3224, (3122, 211), 0.87),
    ],
)
def test_well_known_ratios(parent: int, daughters: tuple[int, ...], expected: float) -> None:
    # Radiative modes, and renormalising after leptonic modes are dropped, move these by up to 1%.
    assert DECAYS[parent][tuple(sorted(daughters))] == pytest.approx(expected, rel=0.015)


def boltzmann_gas(species: pd.DataFrame, decays: Decays, temperature_GeV: float) -> dict[str, float]:
    """Energy density in GeV/fm^3 and final yields per entropy, at zero widths and chemical potentials."""
    mass = species.mass_GeV.to_numpy()
    x = mass / temperature_GeV
    density = species.spin_degeneracy * mass**2 * temperature_GeV * kn(2, x) / (2 * np.pi**2 * HBAR_C_GEV_FM**3)
    energy_density = (density * (3 * temperature_GeV + mass * kn(1, x) / kn(2, x))).sum()
    entropy_density = energy_density / temperature_GeV + density.sum()

    @cache
    def descendants(parent: int, final: int) -> float:
        if parent not in decays:
            return float(parent == final)
        return sum(
            ratio * descendants(daughter, final)
            for daughters, ratio in decays[parent].items()
            for daughter in daughters
        )

    return {"energy_density": energy_density} | {
        name: sum(n * descendants(parent, final) for parent, n in density.items()) / entropy_density
        for name, final in {"pi+": 211, "K+": 321, "p": 2212}.items()
    }


@pytest.mark.skipif(not OTHER_LISTS.is_dir(), reason=f"needs the pdg05 and pdg2020 lists in {OTHER_LISTS}")
@pytest.mark.parametrize("temperature_GeV", [0.150, 0.165])
def test_thermal_gas_agrees_with_other_lists(temperature_GeV: float) -> None:
    """This list holds more states than pdg05 and fewer than pdg2020, so its gas should lie between the two.

    The margin of 3% is for the treatment of branching, which pdg05 shows to matter at that level: its channels that
    are closed at the pole masses carry 1 to 3% of these yields.
    """
    margin = 0.03
    ours = boltzmann_gas(SPECIES, DECAYS, temperature_GeV)
    others = {
        name: boltzmann_gas(*read_tables(OTHER_LISTS, f"{name}_"), temperature_GeV) for name in ("pdg05", "pdg2020")
    }
    print(f"\nT = {temperature_GeV} GeV\n{pd.DataFrame({'this table': ours} | others).T.to_string()}")
    for quantity, value in ours.items():
        lower, upper = sorted(other[quantity] for other in others.values())
        assert (1 - margin) * lower < value < (1 + margin) * upper, quantity
