"""The measurements of a system, in the model's centrality classes, and the cuts with which they were made."""

import functools

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.observables.catalogue import OBSERVABLES, Cut, Series
from hicbayes.observables.classes import data_index
from hicbayes.tables import DATA


@functools.cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "experiment" / f"{name}.csv")


def _rows(system: str) -> pd.DataFrame:
    return _table("series").query("system == @system").set_index("observable").fillna({"fitted_classes": ""})


def series_of(system: str) -> list[Series]:
    """Every observable, with this system's experimental cuts where it has been measured."""
    rows, series = _rows(system), []
    for name, observable in OBSERVABLES.items():
        if name in rows.index:
            row = rows.loc[name]
            series.append(Series(name, Cut(*map(float, row[list(Cut._fields)])), float(row.cumulant_bin)))
        else:
            series.append(Series(name, observable.cut, 1.0))
    return series


def rebin(bins: pd.DataFrame, low: float, high: float) -> np.ndarray:
    """Value, statistical and systematic error of one class. NaN unless the bins tile it and none is wider than it."""
    overlap = (np.minimum(bins.centrality_high, high) - np.maximum(bins.centrality_low, low)).clip(lower=0)
    used = bins[overlap > 0]
    if not np.isclose(overlap.sum(), high - low) or (used.centrality_high - used.centrality_low > high - low).any():
        return np.full(3, np.nan)
    weight = overlap[overlap > 0] / (high - low)
    # Neighbouring bins share their systematic errors, which therefore do not shrink.
    return np.array(
        [weight @ used.value, np.linalg.norm(weight * used.stat_err.fillna(0)), weight @ used.sys_err.fillna(0)]
    )


def measurements(system: str) -> xr.Dataset:
    """On the `datum` axis of `series_of(system)`, with NaN where nothing was measured."""
    rows, table = _rows(system), _table("measurements").query("system == @system")
    index = data_index(series_of(system))
    value, error = np.full((2, index.sizes["datum"]), np.nan)
    fitted = np.zeros(len(value), bool)
    for i, (name, low, high) in enumerate(index.to_dataframe().itertuples(index=False)):
        if name in rows.index:
            row = rows.loc[name]
            values, stat, sys = (
                row.scale
                * np.array([rebin(table[table.observable == part], low, high) for part in row.series.split()]).T
            )
            value[i], error[i] = values.sum(), np.hypot(np.linalg.norm(stat), sys.sum())
            fitted[i] = f"{low:g}-{high:g}" in row.fitted_classes.split()
    return index.assign(value=("datum", value), error=("datum", error), fitted=("datum", fitted))
