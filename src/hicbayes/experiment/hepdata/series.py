"""Turns a dependent variable into rows of measurements, and logs each choice and omission."""

import logging
import math
import re
from typing import NamedTuple

from hicbayes.experiment.hepdata.layout import Axis, Column
from hicbayes.experiment.hepdata.uncertainties import combine, require_clear_units, roles_of, sides
from hicbayes.support.delimited import to_number
from hicbayes.support.errors import HicbayesError

log = logging.getLogger(__name__)

_CENTRALITY = re.compile(r"centralit|\bcentr?\b|percentile", re.IGNORECASE)
_NUMBER = r"(-?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)"
_RANGE = re.compile(f"{_NUMBER}(?:-|to){_NUMBER}")


class Row(NamedTuple):
    """An edge is text where the bin has no numbers. An error that is absent is 0."""

    low: float | str
    high: float | str
    value: float
    stat_err: float
    sys_err: float


def by_centrality(columns: list[Column]) -> list[Column]:
    """Where each column is one class, as its qualifiers say, those of one quantity become the rows of a new column."""
    turned: dict[tuple[str, tuple[tuple[str, str], ...]], Column] = {}
    kept = []
    for column in columns:
        classes = [value for name, value in column.qualifiers if _CENTRALITY.search(name)]
        if not classes or any(_CENTRALITY.search(axis.name) for axis in column.axes):
            kept.append(column)
            continue
        if len(column.points) > 1:
            kept.append(column)
        shared = [pair for pair in column.qualifiers if not _CENTRALITY.search(pair[0])]
        for row, point in enumerate(column.points):
            labels = [*shared, *((axis.name, " to ".join(dict.fromkeys(axis.bins[row]))) for axis in column.axes)]
            new = turned.setdefault(
                (column.name, tuple(labels)), Column(column.name, labels, [Axis("centrality", [])], [])
            )
            new.axes[0].bins.append((classes[0], classes[0]))
            new.points.append(point)
    # A spectrum in one class stays as it is.
    return kept + [column for column in turned.values() if len(column.points) > 1 or not kept]


def rows_of(column: Column) -> list[Row]:
    require_clear_units(column)
    bins, values = _centrality_axis(column).bins, [to_number(point.value) for point in column.points]
    combined = [
        (0.0, 0.0) if math.isnan(y) else combine(one.errors, y) for one, y in zip(column.points, values, strict=True)
    ]
    least = min(
        (math.hypot(*errors) for errors, y in zip(combined, values, strict=True) if y and any(errors)), default=0
    )
    rows, missing, errorless = [], [], []
    for (low, high), point, value, errors in zip(bins, column.points, values, combined, strict=True):
        name = repr(low if low == high else f"{low} to {high}")
        # Formats without a mark for a missing value write 0, with no error or with one below that of any measurement.
        if math.isnan(value) or (value == 0 and (not any(errors) or math.hypot(*errors) < least / 2)):
            missing.append(f"{name} ({point.value!r})")
            continue
        rows.append(Row(*_edges(low, high), value, *errors))
        if not any(errors):
            errorless.append(name)
    if not rows:
        raise HicbayesError(f"{column.name!r} has no value that is a number")
    if missing:
        log.warning(f"Left out, as the value is missing: {', '.join(missing)}.")
    if errorless:
        log.warning(f"No error is given for {', '.join(errorless)}: add one, or delete the row, before a fit.")
    if any(row.low == row.high for row in rows):
        log.warning("Some bins have no edges, so one value stands for both: enter the edges before a fit.")
    _describe_errors(column)
    return rows


def _centrality_axis(column: Column) -> Axis:
    axes = column.axes or [Axis("no variable", [("", "")] * len(column.points))]
    candidates = [axis for axis in axes if _CENTRALITY.search(axis.name)] or list(filter(_in_percent, axes))
    unnamed = [axis for axis in axes if not axis.name and all(to_number(a) < to_number(b) <= 100 for a, b in axis.bins)]
    chosen = (candidates or unnamed or axes)[0]
    if not candidates and chosen.name:
        log.warning(f"The table is not binned in centrality: the centrality columns hold {chosen.name!r}.")
    elif not candidates:
        log.warning("The table does not name its axis: check that it is the centrality in percent.")
    elif all(to_number(high) <= 1 for _, high in chosen.bins):
        log.warning("No bin reaches beyond 1: if these are fractions, multiply the edges by 100.")
    for axis in axes:
        if axis is not chosen:
            log.warning(f"The rows also depend on {axis.name or 'another axis'!r}, which is not printed.")
    return chosen


def _in_percent(axis: Axis) -> bool:
    return bool(re.search(r"%|\bPCT\b", " ".join([axis.name, *(high for _, high in axis.bins)]), re.IGNORECASE))


def _edges(low: str, high: str) -> tuple[float | str, float | str]:
    bare = re.sub(r"[\s%$\\(){}]|pct", "", low.lower())
    bare = re.sub("[\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]" + ("" if bare.startswith("-") else "|--"), "-", bare)
    if low == high and (match := _RANGE.fullmatch(bare)):
        low, high = match.groups()
    return _edge(low), _edge(high)


def _edge(text: str) -> float | str:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        return text


def _describe_errors(column: Column) -> None:
    roles: dict[str, None] = {}
    asymmetric = 0
    for text, errors in column.points:
        if not math.isnan(value := to_number(text)):
            roles |= {f"{error.label!r} as {role}": None for error, role in zip(errors, roles_of(errors), strict=True)}
            asymmetric += any(not math.isclose(*sides(error, value)) for error in errors)
    if roles:
        log.info(f"Errors are taken so: {', '.join(roles)}.".replace("'' as", "the unnamed one as"))
    if asymmetric:
        log.info(f"Asymmetric errors became the mean of their two sides, in {asymmetric} of the rows.")
