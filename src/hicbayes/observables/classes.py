"""Averages over centrality classes, formed as the experiments form them, with jackknife errors."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple, assert_never

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.observables.catalogue import MULTIPLICITY, OBSERVABLES, Quantity, Series

# Narrow bins are merged until they hold this many events. Below it, the square root of a mean is biased by over 0.5%.
LEAST_EVENTS_PER_BIN = 25
JACKKNIFE_GROUPS = 32
MOST_MISSING = 0.1  # of a class's events, whose value is NaN. With more, the rest no longer stand for the class


class Sample(NamedTuple):
    """Minimum-bias events of equal weight."""

    values: dict[Quantity, np.ndarray]
    # The variance of each flow vector about the value given, where that is a surrogate's best guess.
    scatter: dict[Quantity, np.ndarray]

    def take(self, events: np.ndarray) -> "Sample":
        return Sample(*({quantity: column[events] for quantity, column in part.items()} for part in self))

    @property
    def multiplicity(self) -> np.ndarray:
        return np.nan_to_num(self.values[MULTIPLICITY].astype(float))

    def is_known(self, series: Series) -> np.ndarray:
        finite = (np.isfinite(self.values[quantity]) for quantity in series.quantities)
        return functools.reduce(np.logical_and, (own.all(axis=tuple(range(1, own.ndim))) for own in finite))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _descending(values: np.ndarray) -> np.ndarray:
    """Their order, with ties as they come. Two plain sorts take a fraction of the time of a stable one."""
    order = np.argsort(-values)
    ranked = values[order]
    level = np.cumsum(np.concatenate([[False], ranked[1:] != ranked[:-1]]))
    return np.sort(level * len(order) + order) % len(order)


@functools.lru_cache(maxsize=256)
def _cuts(edges: bytes, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The event at each edge and its part before the edge, where runs of whole events start, and each edge's run."""
    position = np.frombuffer(edges).reshape(-1, 2) * (count / 100)
    whole = np.minimum(position.astype(int), count - 1)
    starts = np.union1d(0, whole)
    return whole, position - whole, starts, np.searchsorted(starts, whole)


class _Ranked:
    """Sums over intervals of centrality. An event that straddles an edge is shared, so that they vary smoothly."""

    def __init__(self, sample: Sample, ranking: np.ndarray | None = None):
        self.sample = sample.take(_descending(sample.multiplicity if ranking is None else ranking))
        self.multiplicity = self.sample.multiplicity
        self.count = len(self.multiplicity)

    def sums(self, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Over the bins [bin, (low, high)], in percent."""
        whole, beyond, starts, places = _cuts(edges.tobytes(), self.count)
        runs = np.add.reduceat(values, starts, dtype=float)
        cumulative = np.concatenate([[0], runs]).cumsum()[places] + beyond * values[whole]
        return cumulative[:, 1] - cumulative[:, 0]

    def too_many_missing(self, series: Series) -> np.ndarray:
        """[class]."""
        classes = np.array(series.classes, float)
        return (
            self.sums(~self.sample.is_known(series), classes) > MOST_MISSING * self.count * np.diff(classes)[:, 0] / 100
        )

    def squared(self, quantity: Quantity) -> np.ndarray:
        return np.abs(self.sample.values[quantity]) ** 2 + self.sample.scatter.get(quantity, 0)

    def fourth_power(self, quantity: Quantity) -> np.ndarray:
        """For a complex Gaussian scatter."""
        return 2 * self.squared(quantity) ** 2 - (np.abs(self.sample.values[quantity]) ** 2) ** 2


@functools.cache
def _narrow_bins(series: Series, events: int) -> tuple[np.ndarray, np.ndarray]:
    """Edges [bin, (low, high)], and the class of each bin."""
    bins: list[tuple[float, float]] = []
    owner = []
    for index, (low, high) in enumerate(series.classes):
        fitting = min((high - low) / series.cumulant_bin, events * (high - low) / 100 / LEAST_EVENTS_PER_BIN)
        edges = np.linspace(low, high, max(1, int(fitting + 1e-9)) + 1)
        bins += itertools.pairwise(edges)
        owner += [index] * (len(edges) - 1)
    return np.array(bins), np.array(owner)


def _own_average(ranked: _Ranked, series: Series) -> np.ndarray:
    """The mean over each class, unless the user's observable has a method `average`."""
    (quantity,), known = series.quantities, ranked.sample.is_known(series)
    assert quantity.plugin
    average, found = getattr(quantity.plugin.load(), "average", np.mean), []
    for first, end in np.rint(np.array(series.classes) * ranked.count / 100).astype(int):
        values = ranked.sample.values[quantity][first:end][known[first:end]]
        with quantity.plugin.running():
            result = average(values) if len(values) > 1 else None
        what = f"the average of {len(values)} events"
        found.append(quantity.plugin.checked(result, (), what) if len(values) > 1 else np.nan)
    return np.array(found, float)


def _average(ranked: _Ranked, series: Series, events: int) -> np.ndarray:
    kind, quantities, m = series.definition.kind, series.quantities, ranked.multiplicity
    classes, (bins, owner) = np.array(series.classes, float), _narrow_bins(series, events)
    known = ranked.sample.is_known(series)
    complete = known.all()

    def mean(values: np.ndarray, weights: np.ndarray, edges: np.ndarray = bins) -> np.ndarray:
        if not complete:
            values, weights = np.where(known, values, 0), weights * known
        return _ratio(ranked.sums(weights * values, edges), ranked.sums(weights, edges))

    def over_bins(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values) / np.bincount(owner)

    ones = np.ones(ranked.count)
    if kind == "own":
        return _own_average(ranked, series)
    if kind == "yield":
        return mean(ranked.sample.values[quantities[0]], ones, classes)
    if kind == "mean_pt":  # over particles; within a class, every species' yield follows the multiplicity
        return mean(ranked.sample.values[quantities[0]], m, classes)
    if kind == "two_particle":  # over pairs; published bins are then averaged by width, as the data are
        return over_bins(np.sqrt(np.maximum(mean(ranked.squared(quantities[0]), m**2), 0)))

    # Estimates for one bin are unbiased: a product of means leaves out the terms in which an event meets itself.
    size = ranked.sums(ones * known, bins)
    first, second = ranked.squared(quantities[0]), ranked.squared(quantities[-1])
    joint = mean(ranked.fourth_power(quantities[0]) if kind == "four_particle" else first * second, ones)
    separate = _ratio(size * mean(first, ones) * mean(second, ones) - joint, size - 1)
    if kind == "four_particle":  # negative where the cumulant has the wrong sign for a root
        cumulant = 2 * separate - joint
        return over_bins(np.sign(cumulant) * np.abs(cumulant) ** 0.25)
    if kind == "symmetric_cumulant":
        quadruplets = ranked.sums((m**2) ** 2 * known, bins)
        return _ratio(over_bins(quadruplets * joint), over_bins(quadruplets * separate)) - 1
    assert_never(kind)


def class_averages(
    sample: Sample, series: list[Series], events: int | None = None, ranking: np.ndarray | None = None
) -> np.ndarray:
    """One value for each class of each series, in the order of `data_index`.

    It is NaN where a class has no whole event, or too many without a value. `events` sets the narrow bins, so that
    parts of a sample can be binned like the whole. `ranking` orders the events in place of their own multiplicity.
    """
    ranked = _Ranked(sample, ranking)
    values = np.concatenate([_average(ranked, one, events or ranked.count) for one in series])
    if any(np.isnan(column).any() for column in sample.values.values()):
        values[np.concatenate([ranked.too_many_missing(one) for one in series])] = np.nan
    widths = np.concatenate([np.diff(one.classes)[:, 0] for one in series])
    return np.where(widths * (events or ranked.count) >= 100, values, np.nan)


def missing_classes(
    sample: Sample, series: list[Series], ranking: np.ndarray | None = None
) -> dict[Series, np.ndarray]:
    """The series that have classes with too many events without a value, and which classes those are."""
    ranked = _Ranked(sample, ranking)
    return {one: classes for one in series if (classes := ranked.too_many_missing(one)).any()}


def join_samples(parts: list[Sample]) -> Sample:
    """Of full events, which have no scatter."""
    return Sample({key: np.concatenate([part.values[key] for part in parts]) for key in parts[0].values}, scatter={})


def averages_with_errors(sample: Sample, block: np.ndarray, series: list[Series]) -> xr.Dataset:
    """The class averages of events at one parameter point, and their sampling errors."""
    deviations = jackknife(lambda kept: class_averages(sample.take(kept), series, len(block)), block)
    value, error = class_averages(sample, series), np.linalg.norm(deviations, axis=0)
    return data_index(series).assign(value=("datum", value), error=("datum", np.where(np.isnan(value), np.nan, error)))


def jackknife(statistic: Callable[[np.ndarray], np.ndarray], block: np.ndarray) -> np.ndarray:
    """Deviations D[group, datum], whose D^T D is the covariance of `statistic(events kept)`.

    Stratified events are not independent, but blocks are, so whole blocks are left out.
    """
    group = np.unique(block, return_inverse=True)[1] % JACKKNIFE_GROUPS
    count = group.max() + 1
    if count < 2:
        return np.full((1, len(statistic(group == 0))), np.nan)
    replicas = np.array([statistic(group != left_out) for left_out in range(count)])
    return (replicas - replicas.mean(axis=0)) * np.sqrt((count - 1) / count)


def logarithmic_data(series: list[Series]) -> np.ndarray:
    """Whether each datum is compared as a logarithm."""
    return np.array([one.definition.positive for one in series for _ in one.classes])


def data_index(series: list[Series]) -> xr.Dataset:
    """The coordinates of the dimension `datum`."""
    rows = [(one.observable, float(low), float(high)) for one in series for low, high in one.classes]
    columns = dict(zip(("observable", "centrality_low", "centrality_high"), zip(*rows, strict=True), strict=True))
    coordinates = {name: ("datum", list(column)) for name, column in columns.items()}
    return xr.Dataset(coords=coordinates | {"logarithmic": ("datum", logarithmic_data(series))})


def observables_table(system: str, observables: xr.Dataset) -> pd.DataFrame:
    columns = ["system", "observable", "centrality_low", "centrality_high", *observables.data_vars]
    return observables.to_dataframe().assign(system=system)[columns]


def is_logarithmic(index: xr.Dataset) -> np.ndarray:
    return index.logarithmic.values


def is_usual(index: xr.Dataset) -> np.ndarray:
    """Whether analyses usually fit each datum. Every own one counts."""
    low, high = np.array(
        [OBSERVABLES[name].usual if name in OBSERVABLES else (0, 100) for name in index.observable.values]
    ).T
    return (index.centrality_low.values >= low) & (index.centrality_high.values <= high)


def to_model_space(values: np.ndarray, logarithmic: np.ndarray) -> np.ndarray:
    """The space in which observables are emulated and compared: logarithms of those that are positive."""
    return np.where(logarithmic, np.log(np.where(logarithmic & (values > 0), values, np.nan)), values)


def from_model_space(values: np.ndarray, logarithmic: np.ndarray) -> np.ndarray:
    return np.where(logarithmic, np.exp(np.where(logarithmic, values, 0)), values)
