"""The series of a system: their cuts and classes, what was measured in those, and what of it is fitted."""

import functools
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hicbayes.config import Campaign
from hicbayes.config.study import LARGEST_CENTRALITY, Data, SeriesRule
from hicbayes.experiment.own import read_measurements, require_cuts
from hicbayes.observables.catalogue import CLASSES, OBSERVABLES, Cut, Observable, Series
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.source import DATA

if TYPE_CHECKING:
    import xarray as xr

BIN_COLUMNS = ["centrality_low", "centrality_high", "value", "stat_err", "sys_err"]
DEFAULT = Campaign()


class Measured(NamedTuple):
    series: Series
    values: np.ndarray  # [class, (value, statistical error, systematic error)], NaN where nothing was measured
    fitted: np.ndarray  # [class]
    remark: str  # on data that go unused
    source: str  # the publication, or the name of the user's file


def _bins(rows: pd.DataFrame) -> np.ndarray:
    return rows[BIN_COLUMNS].fillna(0).to_numpy(float)


def _by_series(table: pd.DataFrame) -> dict[Any, np.ndarray]:
    bins = _bins(table)
    return {key: bins[rows] for key, rows in table.groupby(["system", "observable"]).indices.items()}


@functools.cache
def _built_in() -> tuple[dict[Any, Any], dict[Any, np.ndarray]]:
    series, bins = (pd.read_csv(DATA / "experiment" / f"{name}.csv") for name in ("series", "measurements"))
    return {(row.system, row.observable): row for row in series.fillna("").itertuples()}, _by_series(bins)


class _Sources(NamedTuple):
    """What the user's files are read with."""

    files: tuple[Path, ...]
    systems: tuple[str, ...]
    catalogue: tuple[tuple[str, Observable], ...]

    @classmethod
    def of(cls, campaign: Campaign) -> "_Sources":
        return cls(campaign.data.files, campaign.known_systems, tuple(campaign.catalogue.items()))


@functools.cache
def _own(sources: _Sources) -> dict[Any, tuple[Path, pd.DataFrame]]:
    """By system and observable: the file, and its rows."""
    found: dict[Any, tuple[Path, pd.DataFrame]] = {}
    files, systems, catalogue = sources
    for path in files:
        table = read_measurements(path, dict(catalogue))
        names = table.system.str.lower().map({name.lower(): name for name in systems})
        for row in table[names.isna()].itertuples():
            raise HicbayesError(
                f"{path}, line {row.line}: unknown system {row.system!r}{suggestion(row.system, systems)}"
            )
        for key, rows in table.groupby([names, "observable"]):
            if key in found:
                raise HicbayesError(f"{path} holds {' '.join(key)}, as does an earlier one of data.files: keep one")
            found[key] = path, rows
    return found


def rebin(bins: np.ndarray, low: float, high: float) -> np.ndarray:
    """Value, statistical and systematic error of one class. NaN unless the bins tile it and none is wider than it."""
    lows, highs, value, statistical, systematic = bins.T
    weight = (np.minimum(highs, high) - np.maximum(lows, low)).clip(0) / (high - low)
    if abs(weight.sum() - 1) > 1e-5 or (highs - lows > (high - low) * (1 + 1e-9))[weight > 0].any():
        return np.full(3, np.nan)
    # Neighbouring bins share their systematic errors, which therefore do not shrink.
    return np.array([weight @ value, np.linalg.norm(weight * statistical), weight @ systematic])


def _in_classes(bins: np.ndarray, classes: Any) -> np.ndarray:
    return np.array([rebin(bins, *edges) for edges in classes])


def _classes_for(bins: np.ndarray) -> tuple[tuple[float, float], ...]:
    """The usual classes if these bins fill whole ones, and otherwise the bins themselves."""
    edges = bins[bins[:, 1] <= LARGEST_CENTRALITY, :2]
    filled = np.diff(CLASSES)[np.isfinite(_in_classes(bins, CLASSES)[:, 0])]
    return CLASSES if filled.sum() > np.diff(edges).sum() - 1e-9 else tuple(sorted(map(tuple, edges.tolist())))


def _changed(series: Series, system: str, rules: tuple[SeriesRule, ...]) -> Series:
    for rule in rules:
        if system in (rule.systems or [system]) and series.is_among(rule.observables):
            cut = series.cut._replace(**rule.model_dump(include=set(Cut._fields), exclude_none=True))
            classes = tuple(itertools.pairwise(rule.classes)) if rule.classes else series.classes
            series = Series(series.observable, cut, rule.cumulant_bin or series.cumulant_bin, classes, series.own)
    if series.cut.pt_min >= series.cut.pt_max:
        raise HicbayesError(
            f"series: pt_min is not below pt_max = {series.cut.pt_max:g} for {system} {series.observable}"
        )
    return series


def _published(row: Any, classes: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values of a row of series.csv, and which classes lie within those that the paper fits."""
    parts = np.array([_in_classes(_built_in()[1][row.system, name], classes) for name in row.series.split()])
    value, statistical, systematic = row.scale * parts.T
    values = np.column_stack([value.sum(axis=1), np.linalg.norm(statistical, axis=1), systematic.sum(axis=1)])
    lows, highs = np.array([text.split("-") for text in row.fitted_classes.split()], float).reshape(-1, 2).T
    within = [(np.minimum(highs, b) - np.maximum(lows, a)).clip(0).sum() > b - a - 1e-9 for a, b in classes]
    return values, np.isfinite(values[:, 0]) & within


def _uncovered(measured: Any, used: np.ndarray) -> str:
    """The measured bins [bin, (low, high)] that the classes `used` do not cover in full."""
    lows, highs = used.reshape(-1, 2).T
    return ", ".join(
        f"{low:g}-{high:g}%"
        for low, high in measured
        if (np.minimum(highs, high) - np.maximum(lows, low)).clip(0).sum() < high - low - 1e-9
    )


def _with_own_data(series: Series, path: Path, rows: pd.DataFrame) -> Measured:
    bins = _bins(rows)
    values = _in_classes(bins, series.classes)
    fitted = np.isfinite(values[:, 0])
    unused = _uncovered(bins[:, :2], np.array(series.classes)[fitted])
    return Measured(series, values, fitted, unused and f"your data at {unused} fill none of its classes", path.name)


def _with_built_in_data(original: Series, series: Series, row: Any) -> Measured:
    nothing = np.full((len(series.classes), 3), np.nan), np.zeros(len(series.classes), bool)
    if row is None:
        return Measured(series, *nothing, "", "")
    if series.quantities != original.quantities:
        return Measured(
            series, *nothing, "its cuts differ from the experiment's, so the built-in data are not used", ""
        )
    values, fitted = _published(row, series.classes)
    usual = np.array(CLASSES)[_published(row, CLASSES)[1]]
    lost = _uncovered(usual, np.array(series.classes)[fitted])
    remark = lost and f"the built-in data at {lost} do not fill its classes there, and are not fitted in full"
    return Measured(series, values, fitted, remark, row.reference)


@functools.cache
def _compared(
    system: str, name: str, rules: tuple[SeriesRule, ...], sources: _Sources, classes: Any = None
) -> Measured:
    """As far as it does not depend on the choice of data to fit. Another code's runs have their own `classes`."""
    row, own = _built_in()[0].get((system, name)), _own(sources).get((system, name))
    definition = dict(sources.catalogue)[name]
    original = Series(name, definition.cut, 1.0, own=None if name in OBSERVABLES else definition)
    if row:
        original = Series(name, Cut(float(row.pt_min), float(row.pt_max), float(row.eta_max)), float(row.cumulant_bin))
    series = _changed(original._replace(classes=_classes_for(_bins(own[1])) if own else CLASSES), system, rules)
    series = series._replace(classes=classes or series.classes)
    if own and not classes:
        require_cuts(*own, system, series)
    found = _with_own_data(series, *own) if own else _with_built_in_data(original, series, row)
    return found._replace(remark=found.remark and f"{system} {name}: {found.remark}")


def _for_runs(system: str, name: str, campaign: Campaign) -> Measured:
    """The built-in identified yields are of one charge, and most codes add both."""
    sources, charges = _Sources.of(campaign), campaign.runs.identified_yields
    found = _compared(system, name, campaign.series, sources, campaign.tables[system].classes[name])
    definition = found.series.definition
    if not (definition.kind == "yield" and definition.species and found.source) or (system, name) in _own(sources):
        return found
    if charges is None:
        raise HicbayesError(
            f"does {name} of the runs count one_charge or both_charges? Say so in runs.identified_yields"
        )
    return found._replace(values=found.values * (2 if charges == "both_charges" else 1))


def _chosen(measured: Measured, system: str, data: Data) -> Measured:
    name, (low, high), fitted = measured.series.observable, np.array(measured.series.classes).T, measured.fitted
    if name in (data.observables or ()) and not fitted.any():  # asked for by name, though the paper does not fit it
        fitted = np.isfinite(measured.values[:, 0])
        if not (fitted.any() or measured.remark):
            measured = measured._replace(remark=f"{system} {name}: it is in data.observables, but has no data")
    wanted = measured.series.is_among(data.observables) and not measured.series.is_among(data.leave_out)
    inside = (low >= data.centrality[0]) & (high <= data.centrality[1])
    return measured._replace(fitted=fitted & inside & (wanted and system not in data.leave_out))


def measured_series(system: str, campaign: Campaign = DEFAULT) -> list[Measured]:
    """Every observable, with the experiment's cuts unless the config changes them."""
    if campaign.tables:
        found = [_for_runs(system, name, campaign) for name in campaign.tables[system].classes]
    else:
        found = [_compared(system, name, campaign.series, _Sources.of(campaign)) for name in campaign.catalogue]
    return [_chosen(one, system, campaign.data) for one in found]


def own_systems(campaign: Campaign) -> list[str]:
    """Those of which the user's files hold data."""
    return list(dict.fromkeys(system for system, _ in _own(_Sources.of(campaign))))


def own_observables(campaign: Campaign, system: str) -> list[str]:
    """Those of which the user's files hold data."""
    return [name for owner, name in _own(_Sources.of(campaign)) if owner == system]


def series_of(system: str, campaign: Campaign = DEFAULT) -> list[Series]:
    return [measured.series for measured in measured_series(system, campaign)]


def measurements(system: str, campaign: Campaign = DEFAULT) -> "xr.Dataset":
    """On the `datum` axis of `series_of(system)`, with NaN where nothing was measured."""
    from hicbayes.observables.classes import data_index  # xarray, which a dry run need not wait for

    series, values, fitted, *_ = zip(*measured_series(system, campaign), strict=True)
    value, statistical, systematic = np.concatenate(values).T
    columns = {"value": value, "error": np.hypot(statistical, systematic), "systematic": systematic}
    return data_index(list(series)).assign(
        {name: ("datum", column) for name, column in (columns | {"fitted": np.concatenate(fitted)}).items()}
    )
