"""Reads the hadron table: the product's own, or a user's."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd

from hicbayes.errors import HicbayesError
from hicbayes.physics.hadrons import HadronTable, build_table

DATA = Path(__file__).parent / "data"
_SPECIES = {
    "id": int,
    "mass_GeV": float,
    "width_GeV": float,
    "spin_degeneracy": int,
    "baryon_number": int,
    "charge": int,
}
_DECAYS = {"parent_id": int, "branching_ratio": float, "daughter_ids": str}


def read_columns(path: Path, columns: dict[str, type]) -> pd.DataFrame:
    """These columns of a CSV file, whatever its separator, the case of its header, its title and its empty rows."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        wanted = {name.lower(): name for name in columns}
        header = next((i for i, line in enumerate(lines) if all(name in line.lower() for name in wanted)), None)
        if header is None:
            raise ValueError(f"no line of this UTF-8 file names all the columns {', '.join(columns)}")
        separator = max(",;\t|", key=lines[header].count)
        table = pd.read_csv(path, sep=separator, skiprows=header, dtype=str, encoding_errors="replace", index_col=False)
        table = table.rename(columns=lambda name: wanted.get(name.strip().lower(), name))[list(columns)]
        table = table.apply(lambda column: column.str.strip()).replace("", None).dropna(how="all")
        for name in table.columns[table.isna().any()]:
            raise ValueError(f"{name} is empty in the row {table[table[name].isna()].iloc[0].dropna().to_dict()}")
        for name in (name for name, kind in columns.items() if kind is not str):
            # Between other separators, a comma can only be a decimal mark.
            table[name] = table[name].str.replace(",", "." if separator != "," else ",").astype({name: float})
            if not np.isfinite(table[name]).all() or (columns[name] is int and (table[name] % 1).any()):
                raise ValueError(f"{name} must hold {'whole' if columns[name] is int else 'finite'} numbers")
        return table.astype(columns).reset_index(drop=True)
    except (OSError, ValueError, KeyError) as error:
        raise HicbayesError(f"{path}: {error}") from None


@functools.cache
def load_hadrons(folder: Path | None = None) -> HadronTable:
    folder = folder or DATA / "hadrons"
    species, decays = read_columns(folder / "species.csv", _SPECIES), read_columns(folder / "decays.csv", _DECAYS)
    try:
        return build_table(species, decays)
    except (HicbayesError, ValueError) as error:
        raise HicbayesError(f"the hadron table in {folder}: {error}") from None
