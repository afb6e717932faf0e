"""The user's own measurements, read from a CSV file and checked row by row."""

import functools
import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd

from hicbayes.observables.catalogue import OBSERVABLES, Catalogue, Cut, Series
from hicbayes.support.delimited import MissingColumns, read_cells, refuse_rows, to_numbers
from hicbayes.support.errors import HicbayesError, suggestion

log = logging.getLogger(__name__)

COLUMNS = ["system", "observable", "centrality_low", "centrality_high", "value", "stat_err", "sys_err"]
_REQUIRED = COLUMNS[:5]
_EDGES = ["centrality_low", "centrality_high"]
_ERRORS = ["stat_err", "sys_err", "error"]
_BIN = "{centrality_low:g}-{centrality_high:g}%"
# Headers that say which particles were counted, without their case, unit and punctuation.
_PT, _ETA = "(pt|pperp|ptrans)", "(abs)?(eta|pseudorapidity)"
_LOW, _HIGH = "(low|lo|lower|min|from|start)(edge)?", "(high|hi|upper|up|max|to|end)(edge)?"
_CUTS = {"pt_min": f"{_PT}{_LOW}|{_LOW}{_PT}", "pt_max": f"{_PT}{_HIGH}|{_HIGH}{_PT}", "eta_max": f"{_ETA}{_HIGH}"}
_OTHER_BINS = f"({_PT}|{_ETA}|mt|y|rapidity)({_LOW}|{_HIGH}|mid|cent(re|er)|bin|range|cut|gap)?"
MISSING = ("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "none", "null")


def read_measurements(path: Path, catalogue: Catalogue = OBSERVABLES) -> pd.DataFrame:
    """`COLUMNS`, `line` and the cuts that the file states. Errors are absolute, and one that is absent is 0."""
    cells = _measured_cells(path)
    table = cells[["system"]].assign(
        observable=_observables(path, cells.observable, catalogue), **_numbers(path, cells)
    )
    _check_rows(path, table, catalogue)
    _check_overlaps(path, table)
    _refuse_fractions(path, table, cells)
    return table.assign(stat_err=table.stat_err + table.error).reset_index()[[*COLUMNS, "line", *_cuts_in(cells)]]


def _kind_of_bin(header: str) -> str:
    """The cut that a column states, `other` for any other bin of the particles, or nothing."""
    word = re.sub(r"[(\[].*|[\W_]|[gm]ev(/?c)?", "", header.lower())
    cut = next((name for name, pattern in _CUTS.items() if re.fullmatch(pattern, word)), "")
    return cut or "other" * bool(re.fullmatch(_OTHER_BINS, word))


def _cuts_in(cells: pd.DataFrame) -> list[str]:
    return [name for name in _CUTS if list(cells.columns).count(name) == 1]


def _differential(header: str) -> str:
    column = repr(header).replace("{", "{{").replace("}", "}}")
    return (
        f"the column {column} bins the particles, but every observable is an integral over a cut. Give that cut in "
        f"{', '.join(_CUTS)} and under `series`, and remove this column"
    )


def require_cuts(path: Path, rows: pd.DataFrame, system: str, series: Series) -> None:
    """Rows that state their cuts are compared only with a series that has the same."""
    for name in (name for name in Cut._fields if name in rows):
        used = getattr(series.cut, name)
        for row in rows[rows[name].notna() & (rows[name] != used)].itertuples():
            stated = "".join(f", {key}: {getattr(row, key):g}" for key in Cut._fields if key in rows.dropna(axis=1))
            raise HicbayesError(
                f"{path}, line {row.line}: {name} is {getattr(row, name):g}, but {system} {series.observable} is "
                f"computed with {used:g}. For these data, add {{systems: {system}, observables: {series.observable}"
                f"{stated}}} under `series`, with p_T in GeV"
            )


def _measured_cells(path: Path) -> pd.DataFrame:
    try:
        cells = read_cells(path, _REQUIRED, _ERRORS)
    except MissingColumns as error:
        raise HicbayesError(f"{error}. `hicbayes import-data` converts HEPData's and other plain tables") from None
    for name in cells.columns.difference(_REQUIRED + _ERRORS):
        if re.search("err|unc|^stat(?!us)|^sys", name, re.IGNORECASE):
            log.warning(f"{path}: the column {name!r} is ignored: errors are read from {', '.join(_ERRORS)}")
    binned = {name: kind for name in cells.columns.difference(_REQUIRED + _ERRORS) if (kind := _kind_of_bin(name))}
    cells = cells[[*_REQUIRED, *_ERRORS, *binned]]
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(MISSING), ""))
    for name, kind in binned.items():
        if kind not in _CUTS or list(binned.values()).count(kind) > 1:
            refuse_rows(path, cells, cells[name] != "", _differential(name))
    cells = cells.rename(columns=binned)
    empty = cells.value == ""
    if empty.all():
        raise HicbayesError(f"{path} has no row with a value: add one measurement a line below the header")
    if empty.any():
        log.warning(f"{path}: skipped for lack of a value: line {', '.join(map(str, cells.index[empty]))}")
    cells = cells[~empty]
    for name in _REQUIRED:
        refuse_rows(path, cells, cells[name] == "", f"{name} is empty: fill it in on every row")
    return cells


def _observables(path: Path, typed: pd.Series, catalogue: Catalogue) -> pd.Series:
    names = typed.str.lower().map({name.lower(): name for name in catalogue})
    for line, name in typed[names.isna()].items():
        raise HicbayesError(f"{path}, line {line}: unknown observable {name!r}{suggestion(name, catalogue)}")
    return names.astype(str)


def _numbers(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    bare = cells[_EDGES + _ERRORS].replace(r"^±\s*|(?<=\d)\s*%$", "", regex=True)
    numbers = to_numbers(path, bare.assign(value=cells.value)).fillna(0)
    for name in _ERRORS:
        numbers[name] = numbers[name].mask(cells[name].str.endswith("%"), numbers[name] * numbers.value.abs() / 100)
    cuts = cells[_cuts_in(cells)]
    if cuts.empty:
        return numbers
    unbounded = cuts.apply(lambda column: column.str.lower().isin(["inf", "infinity", "\N{INFINITY}"]))
    return numbers.join(to_numbers(path, cuts.mask(unbounded, "")).mask(unbounded, float("inf")))


def _check_rows(path: Path, table: pd.DataFrame, catalogue: Catalogue) -> None:
    refuse = functools.partial(refuse_rows, path, table)
    low, high, errors = table.centrality_low, table.centrality_high, table[_ERRORS]
    refuse(low >= high, f"the bin {_BIN} is reversed or empty: centrality_low must be below centrality_high")
    refuse((low < 0) | (high > 100), f"the bin {_BIN} is outside 0-100: give the centrality in percent")
    refuse(
        table.observable.map(lambda name: catalogue[name].positive).astype(bool) & (table.value <= 0),
        "{observable} must be positive, not {value:g}: correct the value, or empty it to skip the row",
    )
    least, most = np.transpose([catalogue[name].possible for name in table.observable])
    refuse_rows(
        path,
        table.assign(least=least, most=most),
        ~table.value.between(least, most),
        "{observable} cannot be {value:g}, but lies from {least:g} to {most:g}: give p_T in GeV, and no percentages",
    )
    refuse((table.observable == "v2_4") & (table.value == 0), "a v2_4 of 0 is no measurement: empty it to skip the row")
    refuse((errors < 0).any(axis=1), "an error is negative: give its size, without a sign")
    refuse(
        (errors == 0).all(axis=1),
        "the value {value:g} has no error: give stat_err, sys_err or error above 0, or empty the value to skip the row",
    )
    refuse(
        (table.error > 0) & (table.stat_err + table.sys_err > 0),
        "error is given beside stat_err or sys_err: keep either the total or its parts",
    )


def _refuse_fractions(path: Path, table: pd.DataFrame, cells: pd.DataFrame) -> None:
    widest = table.groupby([table.system.str.lower(), "observable"]).centrality_high.transform("max")
    refuse_rows(
        path,
        table,
        (widest <= 1) & (table.centrality_high - table.centrality_low < 1) & ~cells.centrality_high.str.endswith("%"),
        f"the bin {_BIN} looks like a fraction: give the centrality in percent. If it is, write its edges with %",
    )


def _check_overlaps(path: Path, table: pd.DataFrame) -> None:
    for name in (name for name in _CUTS if name in table):
        first = table.groupby([table.system.str.lower(), "observable"])[name].transform("first")
        problem = (
            f"{{observable}} has several values of {name}: data in bins of p_T cannot be fitted, so keep one range"
        )
        refuse_rows(path, table, table[name].notna() & (table[name] != first), problem)
    ordered = table.assign(line=table.index).sort_values("centrality_low", kind="stable")
    previous = ordered.groupby([ordered.system.str.lower(), "observable"]).shift()
    refuse_rows(
        path,
        ordered.assign(other=previous.line),
        ordered.centrality_low < previous.centrality_high,
        f"the bin {_BIN} of {{observable}} repeats or overlaps that of line {{other:.0f}}: keep one of the two",
    )
