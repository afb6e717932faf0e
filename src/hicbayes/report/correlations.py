"""Pearson correlations within the main posterior (Eq. 26), among parameters, observables and viscosities."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from hicbayes.report.results import TEMPERATURES, VISCOSITIES, Results
from hicbayes.report.style import Plot, canvas

NOTABLE = 0.3
_TRADE_OFFS = 4


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the columns of a and of b; 0 for a column that does not vary."""
    a, b = ((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-12) for x in (a, b))
    return a.T @ b / len(a)


def _heat_map(axes: Axes, r: np.ndarray, **options: Any) -> Any:
    return axes.imshow(r, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest", **options)


def among_parameters(results: Results) -> Plot:
    names, figure = results.free, canvas(8.5, 6.5)
    matrices = {key: pearson(*[samples[names].to_numpy()] * 2) for key, samples in results.samples.items()}
    axes, r = figure.subplots(), np.where(np.tri(len(names), k=-1), matrices[results.main], np.nan)
    figure.colorbar(_heat_map(axes, r), label="Pearson's $r$", shrink=0.7)
    for row, column in np.argwhere(np.abs(r) > NOTABLE):
        axes.text(column, row, f"{r[row, column]:.2f}", ha="center", va="center", fontsize=7)
    symbols = [results.symbol(name, unit=False) for name in names]
    axes.set_xticks(range(len(names)), symbols, rotation=90)
    axes.set_yticks(range(len(names)), symbols)
    axes.set_frame_on(False)
    tables = {key: pd.DataFrame(matrix, names, names) for key, matrix in matrices.items()}
    caption = f"Among the parameters, at {results.main:.0%} theory uncertainty. |r| > {NOTABLE} is written."
    return Plot(
        "parameter_correlations", caption, figure, pd.concat(tables, names=["sigma_th", "parameter"]).reset_index()
    )


def with_observables(results: Results, system: str) -> Plot:
    samples, fitted = results.thinned, results.systems[system].shown
    model = results.predictive[system].isel(datum=fitted)
    figure, mev = canvas(11, 2 + 0.05 * fitted.sum()), 1000 * TEMPERATURES
    first, *others = figure.subplots(
        1, len(widths := [1.5, *[1] * len(results.curves)]), sharey=True, squeeze=False, width_ratios=widths
    )[0]
    r = pearson(model.value.values, samples[results.free].to_numpy())
    image, tables = (
        _heat_map(first, r),
        [
            model.value.coords.to_dataset().to_dataframe().drop(columns="logarithmic"),
            pd.DataFrame(r, columns=results.free),
        ],
    )
    first.set_xticks(
        range(len(results.free)), [results.symbol(name, unit=False) for name in results.free], rotation=90, fontsize=8
    )
    first.set_title("with the parameters")
    for axes, (name, curves) in zip(others, results.curves.items(), strict=True):
        r = pearson(model.value.values, curves)
        _heat_map(axes, r, extent=(mev[0], mev[-1], len(r) - 0.5, -0.5))
        axes.set(xlabel="$T$ [MeV]", title=rf"with ${VISCOSITIES[name]}\,(T)$")
        tables.append(pd.DataFrame(r, columns=[f"{name}_at_{t:.0f}_MeV" for t in mev]))
    groups = tables[0].groupby("observable", sort=False).indices
    first.set_yticks([rows.mean() for rows in groups.values()], [results.observable_symbol(name) for name in groups])
    for axes in (first, *others):
        for rows in groups.values():
            axes.axhline(rows[0] - 0.5, color="black", lw=0.5)
    figure.colorbar(image, ax=[first, *others][-1], label="Pearson's $r$")
    figure.suptitle(results.label(system))
    caption = f"{results.label(system)}: correlations of the observables. In each block, central classes are on top."
    return Plot(f"correlations_{system}", caption, figure, pd.concat(tables, axis=1))


def trade_offs(results: Results) -> Plot:
    """The most correlated pairs, after the paper's Figs. 10, 11 and 13, for the system with the most data."""
    system = max(results.systems, key=lambda name: results.systems[name].data.fitted.sum().item())
    data, samples = results.systems[system].data, results.thinned[results.free]
    compared = (data.fitted & (data.value != 0)).values
    deviation = results.predictive[system].value.values[:, compared] / data.value.values[compared] - 1
    r, classes = pearson(*[samples.to_numpy()] * 2), data.isel(datum=compared).to_dataframe()
    pairs = sorted(itertools.combinations(range(len(r)), 2), key=lambda pair: -abs(r[pair]))[:_TRADE_OFFS]
    figure, numbers = canvas(max(2.75 * len(pairs), 4), 3.4), results.thinned.reset_index(drop=True)
    for axes, pair in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        (x, y), with_pair = samples.columns[list(pair)], pearson(samples.iloc[:, list(pair)].to_numpy(), deviation)
        explained = (with_pair * np.linalg.solve(r[np.ix_(pair, pair)] + 1e-9 * np.eye(2), with_pair)).sum(axis=0)
        datum, values = classes.iloc[explained.argmax()], deviation[:, explained.argmax()]
        name = f"{results.observable_symbol(datum.observable)}, {datum.centrality_low:g}-{datum.centrality_high:g}%"
        title = f"{name}:\nmodel/data - 1"
        dots = axes.scatter(samples[x], samples[y], 7, values, cmap="coolwarm", norm=CenteredNorm())
        figure.colorbar(dots, location="top", label=title)
        axes.set(xlabel=results.symbol(x), ylabel=results.symbol(y))
        numbers[f"colour_{x}_{y}"] = values
    caption = (
        "Draws of the posterior, for its most correlated pairs. The colour is the point of "
        f"{results.label(system)} that follows each pair most closely."
    )
    return Plot("trade_offs", caption, figure, numbers)
