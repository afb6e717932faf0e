"""Turns a dependent variable into rows of measurements, and logs each choice and omission."""

import logging
import math
import re
from typing import NamedTuple

from hicbayes.errors import HicbayesError
from hicbayes.experiment.hepdata.layout import Axis, Column
from hicbayes.experiment.hepdata.uncertainties import combine, roles_of, sides
from hicbayes.tables import to_number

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


def rows_of(column: Column) -> list[Row]:
    bins = _centrality_axis(column).bins
    rows, missing, errorless = [], [], []
    for (low, high), point in zip(bins, column.points, strict=True):
        value = to_number(point.value)
        errors = (0.0, 0.0) if math.isnan(value) else combine(point.errors, value)
        name = repr(low if low == high else f"{low} to {high}")
        # Formats without a mark for a missing value write 0 +- 0.
        if math.isnan(value) or not any((value, *errors)):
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
    chosen = (candidates or axes)[0]
    if not candidates and chosen.name:
        log.warning(f"The table is not binned in centrality: the centrality columns hold {chosen.name!r}.")
    elif not candidates:
        log.warning("The table does not name its axis: check that it is the centrality in percent.")
    elif all(to_number(high) <= 1 for _, high in chosen.bins):
        log.warning("No bin reaches beyond 1: if these are fractions, multiply the edges by 100.")
    for axis in axes:
        if axis is not chosen:
            log.warning(f"The rows also depend on {axis.name!r}, which is not printed.")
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
