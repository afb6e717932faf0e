"""Reads the hadron table: the product's own, a user's two CSV files, or a list in the layout of pdg05.dat."""

import functools
from pathlib import Path

import pandas as pd

from hicbayes.physics.hadronic.species import HadronTable, build_table
from hicbayes.support.delimited import read_columns, read_text
from hicbayes.support.errors import HicbayesError
from hicbayes.support.source import DATA

_SPECIES = {
    "id": int,
    "mass_GeV": float,
    "width_GeV": float,
    "spin_degeneracy": int,
    "baryon_number": int,
    "charge": int,
}
_DECAYS = {"parent_id": int, "branching_ratio": float, "daughter_ids": str}
_AFTER_THE_NAME = 10  # numbers in a particle's line of pdg05.dat


def hadron_files(table: Path) -> list[Path]:
    return [table / "species.csv", table / "decays.csv"] if table.is_dir() else [table]


def _read_pdg05(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each particle's line is followed by those of its channels."""
    species, decays, expected, parent = [], [], 0, 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            if expected:
                if int(words[0]) != parent:
                    raise ValueError
                decays.append((parent, float(words[2]), " ".join(word for word in words[3:] if int(word))))
                expected -= 1
            else:
                mass, width, states, baryons, *_, charge, channels = map(float, words[2:][-_AFTER_THE_NAME:])
                if len(words) < 2 + _AFTER_THE_NAME:
                    raise ValueError
                parent, expected = int(words[0]), int(channels)
                species.append((parent, mass, width, int(states), int(baryons), int(charge)))
        except (ValueError, IndexError):
            wanted = f"a channel of {parent}" if expected else "a particle's id, its name and ten numbers"
            raise HicbayesError(
                f"{path}, line {number}: expected {wanted}, as in pdg05.dat. For species.csv and decays.csv, name "
                "their folder"
            ) from None
    if expected:
        raise HicbayesError(f"{path} ends before the last channel of {parent}")
    return pd.DataFrame(species, columns=list(_SPECIES)), pd.DataFrame(decays, columns=list(_DECAYS))


@functools.cache
def load_hadrons(table: Path | None = None) -> HadronTable:
    table = table or DATA / "hadrons"
    species, decays = (
        map(read_columns, hadron_files(table), (_SPECIES, _DECAYS)) if table.is_dir() else _read_pdg05(table)
    )
    try:
        return build_table(species, decays)
    except (HicbayesError, ValueError) as error:
        raise HicbayesError(f"the hadron table {table}: {error}") from None
