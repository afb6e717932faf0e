"""The user's own measurements, read from a CSV file and checked row by row."""

import functools
import logging
import re
from pathlib import Path

import pandas as pd

from hicbayes.errors import HicbayesError
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.tables import read_cells, refuse_rows, to_numbers

log = logging.getLogger(__name__)

COLUMNS = ["system", "observable", "centrality_low", "centrality_high", "value", "stat_err", "sys_err"]
_REQUIRED = COLUMNS[:5]
_EDGES = ["centrality_low", "centrality_high"]
_ERRORS = ["stat_err", "sys_err", "error"]
_BIN = "{centrality_low:g}-{centrality_high:g}%"
MISSING = ("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "none", "null")


def read_measurements(path: Path) -> pd.DataFrame:
    """`COLUMNS` and `line`, with absolute errors, of which one that is absent is 0."""
    cells = _measured_cells(path)
    table = cells[["system"]].assign(observable=_observables(path, cells.observable), **_numbers(path, cells))
    _check_rows(path, table)
    _check_overlaps(path, table)
    return table.assign(stat_err=table.stat_err + table.error).reset_index()[[*COLUMNS, "line"]]


def _measured_cells(path: Path) -> pd.DataFrame:
    cells = read_cells(path, _REQUIRED, _ERRORS)
    for name in cells.columns.difference(_REQUIRED + _ERRORS):
        if re.search("err|unc|^stat(?!us)|^sys", name, re.IGNORECASE):
            log.warning(f"{path}: the column {name!r} is ignored: errors are read from {', '.join(_ERRORS)}")
    cells = cells[_REQUIRED + _ERRORS].apply(lambda column: column.mask(column.str.lower().isin(MISSING), ""))
    empty = cells.value == ""
    if empty.all():
        raise HicbayesError(f"{path} has no row with a value: add one measurement a line below the header")
    if empty.any():
        log.warning(f"{path}: skipped for lack of a value: line {', '.join(map(str, cells.index[empty]))}")
    cells = cells[~empty]
    for name in _REQUIRED:
        refuse_rows(path, cells, cells[name] == "", f"{name} is empty: fill it in on every row")
    return cells


def _observables(path: Path, typed: pd.Series) -> pd.Series:
    from hicbayes.config import suggestion  # The config imports this module.

    names = typed.str.lower().map({name.lower(): name for name in OBSERVABLES})
    for line, name in typed[names.isna()].items():
        raise HicbayesError(f"{path}, line {line}: unknown observable {name!r}{suggestion(name, OBSERVABLES)}")
    return names.astype(str)


def _numbers(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    bare = cells[_EDGES + _ERRORS].replace(r"^±\s*|(?<=\d)\s*%$", "", regex=True)
    numbers = to_numbers(path, bare.assign(value=cells.value)).fillna(0)
    for name in _ERRORS:
        numbers[name] = numbers[name].mask(cells[name].str.endswith("%"), numbers[name] * numbers.value.abs() / 100)
    return numbers


def _check_rows(path: Path, table: pd.DataFrame) -> None:
    refuse = functools.partial(refuse_rows, path, table)
    low, high, errors = table.centrality_low, table.centrality_high, table[_ERRORS]
    refuse(low >= high, f"the bin {_BIN} is reversed or empty: centrality_low must be below centrality_high")
    refuse((low < 0) | (high > 100), f"the bin {_BIN} is outside 0-100: give the centrality in percent")
    refuse(
        table.observable.map(lambda name: OBSERVABLES[name].positive).astype(bool) & (table.value <= 0),
        "{observable} must be positive, not {value:g}: correct the value, or empty it to skip the row",
    )
    refuse((errors < 0).any(axis=1), "an error is negative: give its size, without a sign")
    refuse(
        (errors == 0).all(axis=1),
        "the value {value:g} has no error: give stat_err, sys_err or error above 0, or empty the value to skip the row",
    )
    refuse(
        (table.error > 0) & (table.stat_err + table.sys_err > 0),
        "error is given beside stat_err or sys_err: keep either the total or its parts",
    )


def _check_overlaps(path: Path, table: pd.DataFrame) -> None:
    ordered = table.assign(line=table.index).sort_values("centrality_low", kind="stable")
    previous = ordered.groupby([ordered.system.str.lower(), "observable"]).shift()
    refuse_rows(
        path,
        ordered.assign(other=previous.line),
        ordered.centrality_low < previous.centrality_high,
        f"the bin {_BIN} of {{observable}} repeats or overlaps that of line {{other:.0f}}: keep one of the two",
    )
