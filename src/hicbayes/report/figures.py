"""The figures of the posterior, and of the model against the data."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from hicbayes.physics.priors import density
from hicbayes.report.results import Results
from hicbayes.report.style import PRIOR_COLOUR, Plot, canvas, colour

_COLUMNS = 4  # of panels


def viscosities(results: Results) -> Plot:
    figure = canvas(10, 3.9)
    for axes, (name, bands), symbol in zip(
        figure.subplots(1, 2), results.bands.groupby("viscosity"), ("eta", "zeta"), strict=True
    ):
        for index, (source, band) in enumerate(bands.groupby("sigma_th", sort=False), -1):
            mev = 1000 * band.temperature
            if source == "prior":
                axes.fill_between(mev, band.q05, band.q95, color=PRIOR_COLOUR, lw=0, label="Prior")
                continue
            text = f"Posterior, {100 * float(source):g}% theory uncertainty"
            if index == 0:
                axes.fill_between(mev, band.q05, band.q95, color=colour(0), alpha=0.35, lw=0, label=text)
                axes.plot(mev, band["median"], color=colour(0), lw=2, label="Its median")
            else:
                axes.plot(mev, band[["q05", "q95"]], color=colour(index), lw=1, ls="--", label=[text, "_"])
        axes.set(xlabel="$T$ [MeV]", ylabel=rf"$\{symbol}/s$", xlim=(mev.min(), mev.max()), ylim=(0, None))
        if name == "eta_over_s":
            axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
            axes.legend(frameon=False, fontsize=8, loc="upper center")
    return Plot(
        "viscosities",
        "Specific shear and bulk viscosity: 90% credible intervals at each temperature.",
        figure,
        results.bands,
    )


def steady_range(values: np.ndarray) -> tuple[float, float]:
    """That of the values, without any that lie so far out that they would flatten the rest (Tukey's outer fences)."""
    values = values[np.isfinite(values)]
    first, third = np.quantile(values, [0.25, 0.75])
    kept = values[np.abs(values - (first + third) / 2) <= 3.5 * (third - first)]
    return kept.min(), kept.max()


def _mark_outside(axes: Axes, rows: pd.DataFrame, values: pd.Series, names: list[str]) -> None:
    """A point beyond the axes becomes a triangle at their edge, with its value."""
    low, high = axes.get_ylim()
    for row, value in zip(rows.itertuples(), values, strict=True):
        if value < low or value > high:
            place = (row.centrality_low + row.centrality_high) / 2, np.clip(value, low, high)
            ink = colour(names.index(row.observable))
            axes.plot(*place, "^" if value > high else "v", color=ink, ms=5, clip_on=False)
            offset = (0, -10 if value > high else 5)
            axes.annotate(f"{value:.2g}", place, offset, textcoords="offset points", ha="center", fontsize=7, color=ink)


def _compare(axes: Axes, rows: pd.DataFrame, index: int, symbol: str) -> None:
    centre, measured = (rows.centrality_low + rows.centrality_high) / 2, rows.measured.notna()
    axes.fill_between(centre, rows.q05, rows.q95, color=colour(index), alpha=0.22, lw=0)
    axes.plot(centre, rows["median"], color=colour(index), lw=1.2, label=symbol)
    for shown, face in (rows.fitted, colour(index)), (measured & ~rows.fitted, "white"):
        points = rows[shown]
        axes.errorbar(
            centre[shown],
            points.measured,
            points.measured_error,
            fmt="o",
            ms=3.5,
            lw=0.8,
            color=colour(index),
            mfc=face,
        )


def _family(axes: Axes, results: Results, table: pd.DataFrame, title: str, names: list[str]) -> None:
    """What has been measured of it. If nothing has, all of it."""
    rows = table[table.observable.isin(names)]
    rows = rows[rows.measured.notna()] if rows.measured.notna().any() else rows
    for name, own in rows.groupby("observable", sort=False):
        _compare(axes, own, names.index(name), results.observable_symbol(name))
    axes.set(
        title=title, yscale="log" if title == "Yield" else "linear", xlim=(0, max(80, table.centrality_high.max()))
    )
    if title == "Yield":
        axes.set_ylim(top=6 * axes.get_ylim()[1])
    elif len(known := rows.dropna(subset="median")):
        ranges = [steady_range(own[["measured", "q05", "q95"]].to_numpy()) for _, own in known.groupby("observable")]
        low, high = np.min(ranges), np.max(ranges)
        axes.set_ylim(low - 0.05 * (high - low), high + 0.3 * (high - low))
        _mark_outside(axes, rows, rows.measured, names)
    axes.legend(frameon=False, fontsize=8, ncols=2, loc="upper center", columnspacing=0.8, handlelength=1.2)


def _ratios(axes: Axes, fitted: pd.DataFrame, names: list[str], sigma_th: float) -> None:
    rows = fitted[fitted.observable.isin(names)]
    ratio, centre = rows["median"] / rows.measured, (rows.centrality_low + rows.centrality_high) / 2
    for index, name in enumerate(names):
        axes.plot(centre[rows.observable == name], ratio[rows.observable == name], ".-", color=colour(index), lw=1)
    axes.axhspan(1 - sigma_th, 1 + sigma_th, color=PRIOR_COLOUR, lw=0)
    axes.axhline(1, color="black", lw=0.5)
    ends = [
        1 - sigma_th,
        1 + sigma_th,
        0.99,
        1.01,
        *(steady_range(ratio.to_numpy()) if np.isfinite(ratio).any() else ()),
    ]
    axes.set_ylim(min(ends) - 0.15 * np.ptp(ends), max(ends) + 0.15 * np.ptp(ends))
    _mark_outside(axes, rows, ratio, names)


def model_and_data(results: Results, system: str) -> Plot:
    table = results.comparison.query("system == @system")
    heights = (3, 1.1) if table.fitted.any() else (3,)
    panels = results.panels(table.observable)
    rows, columns = -(-len(panels) // _COLUMNS), min(len(panels), _COLUMNS)
    figure = canvas(max(2.75 * columns, 5), rows * (sum(heights) + 0.3) + 0.2)
    grid = figure.add_gridspec(rows * len(heights), columns, height_ratios=heights * rows)
    for number, (title, names) in enumerate(panels.items()):
        row, column = divmod(number, columns)
        _family(lowest := figure.add_subplot(grid[row * len(heights), column]), results, table, title, names)
        if table.fitted[table.observable.isin(names)].any():
            lowest.tick_params(labelbottom=False)
            lowest = figure.add_subplot(grid[2 * row + 1, column], sharex=lowest, ylabel="" if column else "Model/data")
            _ratios(lowest, table[table.fitted], names, results.main)
        lowest.set_xlabel("Centrality [%]")
    figure.suptitle(results.label(system))
    caption = (
        f"{results.label(system)}. Bands are 90% intervals of the posterior, with the numerical errors but without the "
        "theory uncertainty. "
    ) + (
        "Filled points are fitted, and open points are not. Below, the same curves over the fitted "
        "data, on the band of the theory uncertainty. A triangle is a point beyond its panel."
        if table.fitted.any()
        else "This system is predicted, and not fitted."
    )
    return Plot(f"data_{system}", caption, figure, table)


def marginals(results: Results) -> Plot:
    rows, columns = -(-len(results.free) // 5), min(len(results.free), 5)
    figure, numbers = canvas(11, 1.9 * rows + 0.4), []
    for position, name in enumerate(results.free, 1):
        axes, (low, high) = figure.add_subplot(rows, columns, position), results.campaign.all_priors[name]
        across = np.linspace(low, high, 200)
        axes.fill_between(
            across, density(across, results.campaign.all_priors[name]), color=PRIOR_COLOUR, lw=0, label="Prior"
        )
        for index, (sigma_th, samples) in enumerate(results.samples.items()):
            heights, edges = np.histogram(samples[name], 25, (low, high), density=True)
            axes.stairs(
                heights,
                edges,
                color=colour(index),
                lw=1 if index else 2,
                label=f"{100 * sigma_th:g}% theory uncertainty",
            )
            numbers.append(
                pd.DataFrame(
                    {"parameter": name, "sigma_th": sigma_th, "low": edges[:-1], "high": edges[1:], "density": heights}
                )
            )
        axes.set(xlim=(low, high), ylim=(0, None), yticks=[])
        axes.set_xlabel(results.symbol(name), fontsize=min(10, 240 / len(name)))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return Plot("marginals", "The marginal posterior of each parameter, across its prior.", figure, pd.concat(numbers))


def corner(results: Results) -> Plot:
    """In one set of axes, where each prior takes one unit: that draws much faster than 120 separate ones."""
    names, samples = results.free, results.samples[results.main]
    count, priors = len(names), results.campaign.all_priors
    figure = canvas(*[min(11, 3 + 1.2 * count)] * 2)
    axes, bins = figure.subplots(), 20
    centres = 0.03 + 0.94 * np.r_[0, (np.arange(bins) + 0.5) / bins, 1]
    for row, column in zip(*np.tril_indices(count), strict=True):
        pair, bottom = [names[row], names[column]], count - 1 - row
        histogram, *_ = np.histogram2d(*samples[pair].to_numpy().T, bins, [tuple(priors[name]) for name in pair])  # type: ignore[call-overload]
        axes.plot(column + centres[[0, -1, -1, 0, 0]], bottom + centres[[0, 0, -1, -1, 0]], color="grey", lw=0.5)
        if row == column:
            height = np.pad(np.diag(histogram), 1, "edge") / np.diag(histogram).max()
            axes.fill_between(
                column + centres, bottom + 0.03, bottom + 0.03 + 0.88 * height, step="mid", color=colour(0), lw=0
            )
            continue
        smooth = gaussian_filter(histogram, 1.0)
        ranked = np.sort(smooth, axis=None)
        levels = np.interp([0.1, 0.5, 1], np.cumsum(ranked) / ranked.sum(), ranked)
        axes.contourf(
            column + centres, bottom + centres, np.pad(smooth, 1, "edge"), levels, colors=["#b3d5e8", colour(0)]
        )
    labels = [f"{results.symbol(name)}\n{low:.3g} to {high:.3g}" for name in names for low, high in [priors[name]]]
    axes.set_xticks(np.arange(count) + 0.5, labels, rotation=90, fontsize=9)
    axes.set_yticks(count - 0.5 - np.arange(1, count), labels[1:], fontsize=9)
    axes.tick_params(length=0)
    axes.set(xlim=(0, count), ylim=(0, count), frame_on=False)
    caption = (
        f"50% and 90% regions of each pair, at {100 * results.main:g}% theory uncertainty. Each box spans the priors."
    )
    return Plot("corner", caption, figure, samples.reset_index())
