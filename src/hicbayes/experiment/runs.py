"""Another code's runs: tables with a row for each design point, and a column for each parameter and each datum."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.support.delimited import read_named_numbers
from hicbayes.support.errors import HicbayesError

MOST_POINTS, LEAST_POINTS, MOST_PARAMETERS, MOST_DATA = 5000, 20, 60, 2000
_MOST_BYTES = 100_000_000
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,59}"
_DATUM = re.compile(rf"(err(?:or)?_)?({_NAME}) *: *(\d+\.?\d*) *- *(\d+\.?\d*) *%?(_err(?:or)?)?", re.IGNORECASE)
_INDEX = ("point", "index", "idx", "id")
_BUILT_IN = {name.lower(): name for name in OBSERVABLES}


class Table(NamedTuple):
    """Of one system. The columns of the last two are (observable, low, high), in the order of the series."""

    design: pd.DataFrame
    values: pd.DataFrame
    errors: pd.DataFrame  # 0 where none is given
    remark: str

    @property
    def classes(self) -> dict[str, tuple[tuple[float, float], ...]]:
        names = self.values.columns.unique(0)
        return {name: tuple(self.values[name].columns) for name in names}


def _read_one(path: Path) -> pd.DataFrame:
    try:
        table = read_named_numbers(path, _MOST_BYTES)
    except ValueError as error:
        raise HicbayesError(f"{path}: {error}") from None
    index = next((name for name in table if name.lower() in (*_INDEX, "")), None)
    table = table if index is None else table.set_index(index)
    if not table.index.is_unique:
        raise HicbayesError(f"{path}: {index} = {table.index[table.index.duplicated()][0]:g} is in two rows")
    return table


def _joined(paths: Sequence[Path]) -> pd.DataFrame:
    """Side by side: by their column `point` if all have it, and else row by row."""
    tables = list(map(_read_one, paths))
    if any(table.index.name is None for table in tables):
        if len(set(map(len, tables))) > 1:
            raise ValueError("they have different numbers of rows: give each a column `point`")
        tables = [table.reset_index(drop=True) for table in tables]
    return pd.concat(tables, axis=1)


def _split(table: pd.DataFrame) -> Table:
    parameters, data = [], (dict[tuple[str, float, float], str](), dict[tuple[str, float, float], str]())
    for name in table.columns[table.columns.duplicated()]:
        raise ValueError(f"two columns are named {name!r}")
    for name in table:
        if found := _DATUM.fullmatch(name):
            key = _BUILT_IN.get(found[2].lower(), found[2]), float(found[3]), float(found[4])
            if not key[1] < key[2] <= 100:
                raise ValueError(f"the class of {name!r} must rise, from 0 to 100 percent")
            data[bool(found[1] or found[5])][key] = name
        elif re.fullmatch(_NAME, name):
            parameters.append(name)
        else:
            raise ValueError(f"{name!r} is neither a parameter's name, nor OBSERVABLE:LOW-HIGH, nor that after err_")
    values, errors = data
    for key in errors.keys() - values.keys():
        raise ValueError(f"{errors[key]!r} is the error of no column")
    finished = table[np.isfinite(table.to_numpy()).all(axis=1)]
    counts = {
        "parameters": (len(parameters), 1, MOST_PARAMETERS),
        "columns OBSERVABLE:LOW-HIGH": (len(values), 1, MOST_DATA),
    }
    for what, (count, least, most) in (counts | {"complete rows": (len(finished), LEAST_POINTS, MOST_POINTS)}).items():
        if not least <= count <= most:
            raise ValueError(f"it has {count} {what}, and needs {least} to {most}")
    order = list(dict.fromkeys(key[0] for key in values))
    index = pd.MultiIndex.from_tuples(sorted(values, key=lambda key: (order.index(key[0]), *key[1:])))
    found_values, found_errors = (
        finished.reindex(columns=[own.get(key) for key in index], fill_value=0.0).set_axis(index, axis=1)
        for own in data
    )
    for name, low, high in index[(found_errors < 0).any()]:
        raise ValueError(f"an error of {name}:{low:g}-{high:g} is negative")
    lost = len(table) - len(finished)
    return Table(
        finished[parameters], found_values, found_errors, f"{lost} rows lack a number, and are left out" * bool(lost)
    )


@functools.lru_cache(maxsize=32)
def _read(paths: tuple[Path, ...], *changed_at: int) -> Table:
    try:
        return _split(_joined(paths))
    except ValueError as error:
        raise HicbayesError(f"{' and '.join(map(str, paths))}: {error}") from None


def read_runs(files: Mapping[str, tuple[Path, ...]]) -> dict[str, Table]:
    """By system. A parameter whose ranges do not meet, such as a normalisation, is each system's own: SYSTEM.name."""
    tables = {
        system: _read(paths, *(path.stat().st_mtime_ns for path in paths if path.exists()))
        for system, paths in files.items()
    }
    ends = pd.concat(table.design.agg(["min", "max"]).T for table in tables.values()).groupby(level=0)
    common = ends["max"].min() - ends["min"].max()
    for name in common.index[(common > 0) & (common < (ends["max"].max() - ends["min"].min()) / 2)]:
        raise HicbayesError(
            f"runs: the systems' ranges of {name} overlap only in part. If it is each system's own, give it another "
            "name in each table"
        )
    apart = set(common.index[(common <= 0) & (ends["max"].max() > ends["min"].min())])
    return {
        system: table._replace(design=table.design.rename(columns={name: f"{system}.{name}" for name in apart}))
        for system, table in tables.items()
    }


def common_rows(tables: Mapping[str, Table]) -> pd.DataFrame:
    """[point, system]: the labels of the rows at which all systems have the same values of what they share."""
    shared = sorted(set.intersection(*(set(table.design) for table in tables.values())))
    if len(tables) == 1 or not shared:
        return pd.concat({system: pd.Series(table.design.index) for system, table in tables.items()}, axis=1).dropna()
    labels = {}
    for system, table in tables.items():
        rows = pd.Series(table.design.index, pd.MultiIndex.from_frame(table.design[shared].map("{:.4g}".format)))
        labels[system] = rows[~rows.index.duplicated()]
    return pd.concat(labels, axis=1, join="inner").reset_index(drop=True)


def extents(tables: Mapping[str, Table]) -> dict[str, tuple[float, float]]:
    """The least and the largest value of each parameter."""
    design = pd.concat(table.design for table in tables.values())
    return {name: (float(column.min()), float(column.max())) for name, column in design.items()}
