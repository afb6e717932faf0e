"""How far each scenario moves the result."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize

from hicbayes.report.assumptions import change_of
from hicbayes.report.results import TEMPERATURES, VISCOSITIES, Fit, Results, quantiles, viscosity_curves
from hicbayes.report.style import PRIOR_COLOUR, Plot, canvas, colour, label

QUOTED = slice(10, 51, 10)  # of TEMPERATURES: 150 to 350 MeV
LARGEST_SHIFT, LARGEST_WIDTH = 3, 2  # of the colour scales


def _name(viscosity: str, temperature: float) -> str:
    return f"{viscosity}_at_{1000 * temperature:.0f}_MeV"


def _quantities(fit: Fit, free: list[str]) -> pd.DataFrame:
    """[sample, quantity]."""
    curves = {
        _name(name, t): column
        for name in VISCOSITIES
        for t, column in zip(TEMPERATURES, viscosity_curves(fit.samples, name).T, strict=True)
    }
    return pd.DataFrame({name: fit.samples[name].to_numpy() for name in free} | curves)


def shifts(results: Results) -> pd.DataFrame:
    """`shift` is that of the median, in the baseline's standard deviations. `width` is over the baseline's."""
    fits, parts = [results.fits[0], *results.scenarios], []
    baseline = _quantities(fits[0], results.free)
    reference, unit = quantiles(baseline.to_numpy()), baseline.std().where(baseline.std() > 1e-12).to_numpy()
    for fit in fits:
        own = quantiles(_quantities(fit, results.free).to_numpy())
        width = (own["q95"] - own["q05"]) / np.where(unit > 0, reference["q95"] - reference["q05"], np.nan)
        change = {"shift": (own["median"] - reference["median"]) / unit, "width": width}
        parts.append(pd.DataFrame({"scenario": fit.scenario, "quantity": baseline.columns} | own | change))
    return pd.concat(parts, ignore_index=True)


def table(results: Results, moved: pd.DataFrame) -> pd.DataFrame:
    """One row for each scenario and quantity, with the viscosities at a few temperatures."""
    rows, first = [], results.fits[0].evidence
    for fit in [results.fits[0], *results.scenarios]:
        row: dict[str, Any] = {"scenario": fit.scenario, "change": change_of(results.campaign, fit.scenario)}
        row |= {key: fit.diagnostics[key] for key in ("distance", "components", "p_value")}
        known = fit.evidence if first is not None else None
        row["log_evidence"] = np.nan if known is None else float(known.log_evidence)
        row["log_evidence_error"] = np.nan if known is None else float(known.error)
        rows.append(row)
    quoted = [*results.free, *(_name(name, t) for name in VISCOSITIES for t in TEMPERATURES[QUOTED])]
    return moved[moved.quantity.isin(quoted)].merge(pd.DataFrame(rows))


def figure(results: Results, moved: pd.DataFrame) -> Plot:
    names, mev = [fit.scenario for fit in results.scenarios], 1000 * TEMPERATURES
    page = canvas(11, max(5.5, 2.2 + 0.36 * len(names)))
    grid = page.subplots(2, 4, sharex="col", sharey=True, width_ratios=(1, 1, 2.2, 0.55))
    scales = {
        "shift": (
            "Shift of the median\n[baseline's $\\sigma$]",
            "RdBu_r",
            Normalize(-LARGEST_SHIFT, LARGEST_SHIFT),
        ),
        "width": ("90% interval\nover the baseline's", "PuOr_r", LogNorm(1 / LARGEST_WIDTH, LARGEST_WIDTH)),
    }
    for row, (column, (title, colours, norm)) in zip(grid, scales.items(), strict=True):
        values = moved.pivot(index="scenario", columns="quantity", values=column).loc[names]
        groups = [(mev, [_name(name, t) for t in TEMPERATURES]) for name in VISCOSITIES]
        for axes, (x, columns) in zip(row, [*groups, (np.arange(len(results.free)), results.free)], strict=False):
            half = (x[1] - x[0]) / 2 if len(x) > 1 else 0.5
            extent = (x[0] - half, x[-1] + half, len(names) - 0.5, -0.5)
            image = axes.imshow(values[columns], colours, norm, aspect="auto", interpolation="nearest", extent=extent)
        ticks = [0.5, 0.7, 1, 1.4, 2] if column == "width" else None
        page.colorbar(image, ax=row[-1], label=title, ticks=ticks, format="%g", extend="both").minorticks_off()
        row[0].set_yticks(range(len(names)), names, fontsize=8)
    for axes, title in zip(grid[0], (r"$\eta/s\,(T)$", r"$\zeta/s\,(T)$", "Parameters", "Fit"), strict=True):
        axes.set_title(title)
    fit = [one.diagnostics["distance"] / one.diagnostics["components"] for one in [results.fits[0], *results.scenarios]]
    for axes in grid[:, 3]:
        axes.axvspan(0, 1, color=PRIOR_COLOUR, lw=0)
        axes.axvline(fit[0], color="black", lw=0.6)
        axes.plot(fit[1:], range(len(names)), "o", ms=4, color=colour(0))
        axes.set_xlim(0, 1.15 * max(*fit, 1))
    grid[1, 0].set_xlabel("$T$ [MeV]")
    grid[1, 1].set_xlabel("$T$ [MeV]")
    grid[1, 2].set_xticks(range(len(results.free)), [label(name, unit=False) for name in results.free], rotation=90)
    grid[1, 3].set_xlabel("$d_M^2$ per\ndimension")
    caption = (
        "Above, how far each scenario moves the medians. Below, how it changes the widths. On the right is its "
        "goodness of fit, where the line is the baseline's, and a good fit lies in or near the grey."
    )
    return Plot("scenarios", caption, page, moved)
