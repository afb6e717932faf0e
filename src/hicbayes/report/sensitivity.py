"""Which parameter drives which observable, over the prior."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from hicbayes.emulator.sensitivity import sobol_indices
from hicbayes.report.results import Results, SystemResults
from hicbayes.report.style import Plot, canvas

NOTABLE = 0.1


def _indices(results: Results, system: SystemResults) -> pd.DataFrame:
    indices = (
        sobol_indices(system.emulator, priors=results.campaign.all_priors)
        .sel(variable=results.free)
        .assign_coords(fitted=("datum", system.data.fitted.values))
    )
    return (
        indices.to_dataframe()
        .reset_index()
        .drop(columns=["datum", "logarithmic"])
        .rename(columns={"variable": "parameter"})
    )


def _panel(axes: Axes, results: Results, table: pd.DataFrame) -> AxesImage:
    free = results.free
    any_fitted = table.groupby("observable").fitted.transform("any")
    shown = table[table.fitted | ~any_fitted]
    total = shown.pivot_table("total", "parameter", "observable", sort=False).loc[free]
    for (row, column), index in np.ndenumerate(total):
        if index >= NOTABLE:
            ink = "white" if index > 0.6 else "black"
            axes.text(column, row, f"{100 * index:.0f}", ha="center", va="center", fontsize=7, color=ink)
    axes.set_xticks(range(total.shape[1]), [results.observable_symbol(name) for name in total], rotation=90, fontsize=9)
    axes.set_yticks(range(len(free)), [results.symbol(name, unit=False) for name in free], fontsize=9)
    for name, tick in zip(total, axes.get_xticklabels(), strict=True):
        tick.set_color("black" if name in set(table.observable[table.fitted]) else "grey")
    axes.hlines(np.arange(1, len(free)) - 0.5, -0.5, total.shape[1] - 0.5, color="lightgrey", lw=0.4)
    return axes.imshow(100 * total, cmap="Blues", vmin=0, vmax=100, aspect="auto", interpolation="nearest")


def drivers(results: Results) -> Plot:
    tables = {name: _indices(results, system) for name, system in results.systems.items()}
    columns = min(len(tables), 2)
    rows = -(-len(tables) // columns)
    figure = canvas(2 + 4.5 * columns, rows * (1.4 + 0.21 * len(results.free)))
    for position, (name, table) in enumerate(tables.items()):
        axes = figure.add_subplot(rows, columns, position + 1)
        image = _panel(axes, results, table)
        axes.set_title(results.label(name))
        axes.tick_params(length=0, labelleft=position % columns == 0)
    figure.colorbar(image, ax=figure.axes, label="Total Sobol index [%]", aspect=20 * rows + 10, pad=0.02)
    caption = (
        "Which parameter drives which observable: the part of the observable's variance over the prior that remains "
        "when all other parameters are known. It includes interactions, so a column may add up to more than 100%. "
        "Positive observables enter as logarithms. Each index is a mean over the fitted classes, or over all classes "
        f"where none is fitted (grey labels), and is written from {NOTABLE:.0%}. "
        "The CSV holds each class's first-order and total index, with its sampling error."
    )
    return Plot("drivers", caption, figure, pd.concat(tables, names=["system"]).reset_index(level="system"))
