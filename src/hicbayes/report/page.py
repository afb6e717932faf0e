"""Writes the pages, which need no other file, and their figures and tables."""

import base64
import importlib.metadata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr
import yaml

from hicbayes.physics.parameters import VARIABLES, Parameters
from hicbayes.physics.systems import SYSTEMS
from hicbayes.report import checks, correlations, evolution, figures, spectra
from hicbayes.report.results import Results
from hicbayes.report.style import Plot, label
from hicbayes.store.files import replacing, write_table


def interval(median: float, q05: float, q95: float) -> tuple[str, str, str]:
    """The median and its distances to the ends, to two digits of the smaller distance."""
    digits = max(0, 1 - int(np.floor(np.log10(min(median - q05, q95 - median))))) if q05 < median < q95 else 3
    return f"{median:.{digits}f}", f"+{q95 - median:.{digits}f}", f"-{median - q05:.{digits}f}"


def posterior_table(results: Results) -> pd.DataFrame:
    """Intervals by [parameter, sigma_th]."""
    summary = results.summary.set_index(["parameter", "sigma_th"])[["median", "q05", "q95"]]
    return summary.apply(lambda row: interval(*row), axis=1).unstack().loc[results.samples[results.main].columns]


def latex_table(table: pd.DataFrame) -> str:
    symbols = {name: f"${field.title}$" for name, field in Parameters.model_fields.items()} | {
        name: label(name) for name in VARIABLES
    }
    rows = [["Parameter", *(rf"$\sigma_\mathrm{{th}} = {100 * value:g}\%$" for value in table.columns)]]
    rows += [[symbols[name], *("${}^{{{}}}_{{{}}}$".format(*parts) for parts in row)] for name, row in table.iterrows()]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    return "\n".join([rf"\begin{{tabular}}{{l{'r' * table.shape[1]}}}", header, r"\hline", *body, r"\end{tabular}", ""])


def _save(plots: Iterable[Plot], folder: Path) -> dict[str, dict[str, str]]:
    """Each as PDF, PNG and CSV. Returns what the page needs to embed them."""
    folder.mkdir()
    figures = {}
    for name, caption, figure, numbers in plots:
        figure.savefig(png := folder / f"{name}.png", dpi=120)
        figure.set_layout_engine("none")  # laid out once
        figure.savefig(folder / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
        write_table(numbers, folder / f"{name}.csv")
        figures[name] = {
            "caption": caption,
            "png": base64.b64encode(png.read_bytes()).decode(),
            "path": f"{folder.name}/{name}",
        }
    return figures


def _write_page(path: Path, results: Results, **values: Any) -> None:
    loader = jinja2.PackageLoader("hicbayes.report", "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    page = templates.get_template(f"{path.name}.j2").render(
        results=results,
        campaign=results.campaign,
        labels={name: SYSTEMS[name].label for name in results.systems},
        config=yaml.safe_dump(results.campaign.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        version=importlib.metadata.version("hicbayes"),
        **values,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _report_plots(results: Results) -> Iterator[Plot]:
    for plot in (figures.viscosities, figures.marginals, figures.corner, evolution.one_event, checks.surrogate):
        yield plot(results)
    for plot in (correlations.among_parameters, correlations.trade_offs):
        yield plot(results)
    for system in results.systems:
        yield figures.model_and_data(results, system)
        yield correlations.with_observables(results, system)


def write_report(results: Results, folder: Path) -> None:
    table, priors = posterior_table(results), results.campaign.priors
    with replacing(folder / "figures") as figure_folder:
        embedded = _save(_report_plots(results), figure_folder)
        (figure_folder / "posterior.tex").write_text(latex_table(table))
        write_table(pd.concat(results.samples, names=["sigma_th"]).reset_index(), figure_folder / "samples.csv")
    write_table(results.summary, folder / "summary.csv")
    write_table(results.validation, folder / "validation.csv")
    main = results.summary[results.summary.sigma_th == results.main].set_index("parameter")
    _write_page(
        folder / "report.html",
        results,
        figures=embedded,
        variables=VARIABLES,
        table=table,
        narrowing={name: (main.q95[name] - main.q05[name]) / (0.9 * np.ptp(priors[name])) for name in results.free},
        validation=results.validation.set_index(["stage", "system", "observable"]).T.to_dict(),
    )


def write_validation(results: Results, closures: xr.Dataset, events: dict[str, xr.Dataset], folder: Path) -> None:
    """`events` are each system's full events at the posterior median."""
    converged = closures["rank"].notnull().all("variable").values
    closures = closures.isel(truth=converged)
    coverage, hydro = checks.coverage(closures, results.free), checks.full_hydro(results, events)
    with replacing(folder / "validation-figures") as figure_folder:
        embedded = _save([checks.ranks(closures, results.free), hydro, spectra.differential(events)], figure_folder)
    write_table(coverage, folder / "closure.csv")
    pulls = hydro.numbers.groupby("system").pull.agg(lambda pull: np.sqrt((pull**2).mean()))
    _write_page(
        folder / "validation.html",
        results,
        figures=embedded,
        coverage=coverage,
        pulls=pulls,
        unconverged=(~converged).sum(),
    )
