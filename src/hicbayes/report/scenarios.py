"""How far each scenario moves the result."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize

from hicbayes.report.assumptions import change_of
from hicbayes.report.fit import Fit, quantiles
from hicbayes.report.results import TEMPERATURES, VISCOSITIES, Results, viscosity_curves
from hicbayes.report.style import PRIOR_COLOUR, Plot, canvas, colour

QUOTED = slice(10, 51, 10)  # of TEMPERATURES: 150 to 350 MeV
LARGEST_SHIFT, LARGEST_WIDTH = 3, 2  # of the colour scales


def _name(viscosity: str, temperature: float) -> str:
    return f"{viscosity}_at_{1000 * temperature:.0f}_MeV"


def _quantities(fit: Fit, free: list[str]) -> pd.DataFrame:
    """[sample, quantity]."""
    curves = {
        _name(name, t): column
        for name, own in viscosity_curves(
            fit.campaign, fit.samples[list(fit.campaign.space.variables)].to_numpy()
        ).items()
        for t, column in zip(TEMPERATURES, own.T, strict=True)
    }
    return pd.DataFrame({name: fit.samples[name].to_numpy() for name in free} | curves)


def shifts(results: Results) -> pd.DataFrame:
    """`shift` is that of the median, in the reference's standard deviations. `width` is over the reference's."""
    values, parts = {fit: _quantities(fit, results.free) for fit in [results.fits[0], *results.scenarios]}, []
    for fit, samples in values.items():
        reference = results.reference_of(fit)
        theirs = values[reference] if reference else np.nan * samples
        own, other, unit = quantiles(samples.to_numpy()), quantiles(theirs.to_numpy()), theirs.std().to_numpy()
        varies = np.where(unit > 1e-12, 1, np.nan)
        change = {
            "shift": (own["median"] - other["median"]) / (unit * varies),
            "width": (own["q95"] - own["q05"]) / ((other["q95"] - other["q05"]) * varies),
            "reference": reference.scenario if reference else "",
        }
        parts.append(pd.DataFrame({"scenario": fit.scenario, "quantity": samples.columns} | own | change))
    return pd.concat(parts, ignore_index=True)


def _evidence(fit: Fit | None) -> tuple[float, float]:
    return (
        (np.nan, np.nan)
        if fit is None or fit.evidence is None
        else (float(fit.evidence.log_evidence), float(fit.evidence.error))
    )


def table(results: Results, moved: pd.DataFrame) -> pd.DataFrame:
    """One row for each scenario and quantity, with the viscosities at a few temperatures."""
    rows = []
    for fit in [results.fits[0], *results.scenarios]:
        reference = results.reference_of(fit)
        (own, error), (other, other_error) = _evidence(fit), _evidence(None if reference is fit else reference)
        rows.append(
            {
                "scenario": fit.scenario,
                "change": change_of(results.campaign, fit.scenario),
                "distance": fit.diagnostics["distance"],
                "components": fit.diagnostics["points"],
                "p_value": fit.diagnostics["p_value"],
                "log_evidence": own,
                "log_evidence_error": error,
                "delta_log_evidence": own - other,
                "delta_log_evidence_error": np.hypot(error, other_error),
            }
        )
    quoted = [*results.free, *(_name(name, t) for name in VISCOSITIES for t in TEMPERATURES[QUOTED])]
    joined = moved[moved.quantity.isin(quoted)].merge(pd.DataFrame(rows))
    return joined[[*joined.columns.drop("reference"), "reference"]]


def figure(results: Results, moved: pd.DataFrame) -> Plot:
    names, mev = [fit.scenario for fit in results.scenarios], 1000 * TEMPERATURES
    page = canvas(11, max(5.5, 2.2 + 0.36 * len(names)))
    widths = [*[1] * len(results.curves), 2.2, 0.55]
    grid = page.subplots(2, len(widths), sharex="col", sharey=True, width_ratios=widths)
    scales = {
        "shift": (
            "Shift of the median\n[reference's $\\sigma$]",
            "RdBu_r",
            Normalize(-LARGEST_SHIFT, LARGEST_SHIFT),
        ),
        "width": ("90% interval\nover the reference's", "PuOr_r", LogNorm(1 / LARGEST_WIDTH, LARGEST_WIDTH)),
    }
    for row, (column, (title, colours, norm)) in zip(grid, scales.items(), strict=True):
        values = moved.pivot(index="scenario", columns="quantity", values=column).loc[names]
        groups = [(mev, [_name(name, t) for t in TEMPERATURES]) for name in results.curves]
        for axes, (x, columns) in zip(row, [*groups, (np.arange(len(results.free)), results.free)], strict=False):
            half = (x[1] - x[0]) / 2 if len(x) > 1 else 0.5
            extent = (x[0] - half, x[-1] + half, len(names) - 0.5, -0.5)
            image = axes.imshow(values[columns], colours, norm, aspect="auto", interpolation="nearest", extent=extent)
        ticks = [0.5, 0.7, 1, 1.4, 2] if column == "width" else None
        page.colorbar(image, ax=row[-1], label=title, ticks=ticks, format="%g", extend="both").minorticks_off()
        row[0].set_yticks(range(len(names)), names, fontsize=8)
    for axes, title in zip(
        grid[0], [*(rf"${VISCOSITIES[name]}\,(T)$" for name in results.curves), "Parameters", "Fit"], strict=True
    ):
        axes.set_title(title)
    fit = [one.diagnostics["distance"] / one.diagnostics["points"] for one in [results.fits[0], *results.scenarios]]
    for axes in grid[:, -1]:
        axes.axvspan(0, 1, color=PRIOR_COLOUR, lw=0)
        axes.axvline(fit[0], color="black", lw=0.6)
        axes.plot(fit[1:], range(len(names)), "o", ms=4, color=colour(0))
        axes.set_xlim(0, 1.15 * max(*fit, 1))
    for axes in grid[1, :-2]:
        axes.set_xlabel("$T$ [MeV]")
    grid[1, -2].set_xticks(
        range(len(results.free)), [results.symbol(name, unit=False) for name in results.free], rotation=90
    )
    grid[1, -1].set_xlabel("$d_M^2$ per\npoint")
    caption = (
        "Above, how far each scenario moves the medians. Below, how it changes the widths. On the right is its "
        "goodness of fit on all points, where the line is the baseline's, and a good fit lies in or near the grey."
    )
    return Plot("scenarios", caption, page, moved)
