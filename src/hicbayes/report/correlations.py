"""Pearson correlations within the main posterior (Eq. 26), among parameters, observables and viscosities."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.report.results import TEMPERATURES, VISCOSITIES, Results, viscosity_curves
from hicbayes.report.style import Plot, canvas, label

NOTABLE = 0.3
# (x, y, what sets the colour, lower edge of its class), after the paper's Figs. 10, 11 and 13
_TRADE_OFFS = (
    ("k_sat", "sigma_n", "dNch_deta", 0),
    ("eta_over_s_min", "c_kn_ratio", "v3_2", 30),
    ("t_chem", "zeta_over_s_max", "dN_dy_proton", 0),
)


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
    symbols = [label(name, unit=False) for name in names]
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
    first, *others = figure.subplots(1, 3, sharey=True, width_ratios=(1.5, 1, 1))
    r = pearson(model.value.values, samples[results.free].to_numpy())
    image, tables = (
        _heat_map(first, r),
        [model.value.coords.to_dataset().to_dataframe(), pd.DataFrame(r, columns=results.free)],
    )
    first.set_xticks(
        range(len(results.free)), [label(name, unit=False) for name in results.free], rotation=90, fontsize=8
    )
    first.set_title("with the parameters")
    for axes, name, symbol in zip(others, VISCOSITIES, ("eta", "zeta"), strict=True):
        r = pearson(model.value.values, viscosity_curves(samples, name))
        _heat_map(axes, r, extent=(mev[0], mev[-1], len(r) - 0.5, -0.5))
        axes.set(xlabel="$T$ [MeV]", title=rf"with $\{symbol}/s\,(T)$")
        tables.append(pd.DataFrame(r, columns=[f"{name}_at_{t:.0f}_MeV" for t in mev]))
    groups = tables[0].groupby("observable", sort=False).indices
    first.set_yticks([rows.mean() for rows in groups.values()], [f"${OBSERVABLES[name].symbol}$" for name in groups])
    for axes in (first, *others):
        for rows in groups.values():
            axes.axhline(rows[0] - 0.5, color="black", lw=0.5)
    figure.colorbar(image, ax=others[-1], label="Pearson's $r$")
    figure.suptitle(results.label(system))
    caption = f"{results.label(system)}: correlations of the observables. In each block, central classes are on top."
    return Plot(f"correlations_{system}", caption, figure, pd.concat(tables, axis=1))


def trade_offs(results: Results) -> Plot:
    """For the system with the most data."""
    system = max(results.systems, key=lambda name: results.systems[name].data.fitted.sum().item())
    data, samples = results.systems[system].data, results.thinned
    panels: list[tuple[str, str, str, np.ndarray, dict[str, Any]]] = [
        (
            "t_zeta_max",
            "zeta_width",
            r"$\zeta/s$ at 200 MeV",
            viscosity_curves(samples, "zeta_over_s")[:, np.searchsorted(TEMPERATURES, 0.1999)],
            {},
        )
    ]
    for x, y, name, low in _TRADE_OFFS:
        for datum in np.flatnonzero(data.fitted & (data.observable == name) & (data.centrality_low == low)):
            deviation = results.predictive[system].value.values[:, datum] / data.value.values[datum] - 1
            title = f"${OBSERVABLES[name].symbol}$, {low}-{data.centrality_high.values[datum]:g}%:\nmodel/data - 1"
            panels.append((x, y, title, deviation, {"cmap": "coolwarm", "norm": CenteredNorm()}))
    figure, numbers = canvas(11, 3.4), samples.reset_index(drop=True)
    for axes, (x, y, title, values, options) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        figure.colorbar(axes.scatter(samples[x], samples[y], 7, values, **options), location="top", label=title)
        axes.set(xlabel=label(x), ylabel=label(y))
        numbers[f"colour_{x}_{y}"] = values
    return Plot(
        "trade_offs",
        f"Draws of the posterior, coloured by what they imply for {results.label(system)}.",
        figure,
        numbers,
    )
