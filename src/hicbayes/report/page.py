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

from hicbayes.experiment.measurements import measured_series
from hicbayes.physics.parameters import RATIOS, VARIABLES, Parameters
from hicbayes.report import assumptions, checks, correlations, evolution, figures, scenarios, sensitivity, spectra
from hicbayes.report.results import QUANTILES, Fit, Results
from hicbayes.report.style import Plot, label
from hicbayes.store.files import replacing, write_table


def interval(median: float, q05: float, q95: float) -> tuple[str, str, str]:
    """The median and its distances to the ends, to two digits of the smaller distance."""
    digits = max(0, 1 - int(np.floor(np.log10(min(median - q05, q95 - median))))) if q05 < median < q95 else 3
    return f"{median:.{digits}f}", f"+{q95 - median:.{digits}f}", f"-{median - q05:.{digits}f}"


def _intervals(fit: Fit) -> pd.Series:
    return fit.summary.set_index("parameter")[list(QUANTILES)].apply(lambda row: interval(*row), axis=1)


def _nuisances(fit: Fit) -> dict[str, tuple[str, str, str]]:
    return _intervals(fit).drop([*VARIABLES, *RATIOS]).to_dict()


def posterior_table(results: Results) -> pd.DataFrame:
    """Intervals by [parameter, sigma_th]."""
    return pd.DataFrame({fit.sigma_th: _intervals(fit) for fit in results.baselines}).sort_index(axis=1)


def latex_table(table: pd.DataFrame) -> str:
    symbols = {name: f"${field.title}$" for name, field in Parameters.model_fields.items()} | {
        name: label(name) for name in VARIABLES
    }
    rows = [["Parameter", *(rf"$\sigma_\mathrm{{th}} = {100 * value:g}\%$" for value in table.columns)]]
    rows += [
        [symbols.get(name, name.replace("_", r"\_")), *("${}^{{{}}}_{{{}}}$".format(*parts) for parts in row)]
        for name, row in table.iterrows()
    ]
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
        first = [key for key in ("system", "observable", "centrality_low", "centrality_high") if key in numbers]
        write_table(numbers[first + numbers.columns.drop(first).tolist()], folder / f"{name}.csv")
        figures[name] = {
            "caption": caption,
            "png": base64.b64encode(png.read_bytes()).decode(),
            "path": f"{folder.name}/{name}",
        }
    return figures


_SLOT = "<!-- validation -->"  # on both sides of each part of report.html that `validate` fills in
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hicbayes.report", "templates"), autoescape=True, undefined=jinja2.StrictUndefined
)


def _context(results: Results, **values: Any) -> dict[str, Any]:
    campaign = results.campaign
    return values | {
        "results": results,
        "campaign": campaign,
        "labels": {name: results.label(name) for name in results.systems},
        "config": yaml.safe_dump(campaign.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        "version": importlib.metadata.version("hicbayes"),
    }


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _write_page(path: Path, results: Results, **values: Any) -> None:
    _write_text(_TEMPLATES.get_template(f"{path.name}.j2").render(_context(results, **values)), path)


def _report_plots(results: Results, moved: pd.DataFrame) -> Iterator[Plot]:
    for plot in (figures.viscosities, figures.marginals, figures.corner, evolution.one_event, checks.surrogate):
        yield plot(results)
    for plot in (correlations.among_parameters, correlations.trade_offs, sensitivity.drivers):
        yield plot(results)
    if results.scenarios:
        yield scenarios.figure(results, moved)
    for system in results.systems:
        yield figures.model_and_data(results, system)
        yield correlations.with_observables(results, system)


def write_report(results: Results, folder: Path) -> None:
    campaign, table, moved = results.campaign, posterior_table(results), scenarios.shifts(results)
    priors, compared = campaign.priors, scenarios.table(results, moved)
    with replacing(folder / "figures") as figure_folder:
        embedded = _save(_report_plots(results, moved), figure_folder)
        (figure_folder / "posterior.tex").write_text(latex_table(table))
        write_table(pd.concat(results.samples, names=["sigma_th"]).reset_index(), figure_folder / "samples.csv")
    write_table(results.summary, folder / "summary.csv")
    write_table(results.validation, folder / "validation.csv")
    write_table(compared, folder / "scenarios.csv")
    main = results.fits[0].summary.set_index("parameter")
    _write_page(
        folder / "report.html",
        results,
        figures=embedded,
        variables=VARIABLES,
        table=table,
        rounded=interval,
        assumptions=assumptions,
        remarks=[one.remark for name in campaign.systems for one in measured_series(name, campaign) if one.remark],
        scenarios=compared,
        nuisances={fit.scenario: _nuisances(fit) for fit in [results.fits[0], *results.scenarios]},
        narrowing={name: (main.q95[name] - main.q05[name]) / (0.9 * np.ptp(priors[name])) for name in results.free},
        validation=results.validation.set_index(["stage", "system", "observable"]).T.to_dict(),
    )


def write_validation(results: Results, closures: xr.Dataset, events: dict[str, xr.Dataset], folder: Path) -> None:
    """`events` are each system's full events at the posterior median."""
    converged = closures["rank"].notnull().all("variable").values
    closures = closures.isel(truth=converged)
    coverage, hydro = checks.coverage(closures, results.free), checks.full_hydro(results, events)
    with replacing(folder / "validation-figures") as figure_folder:
        embedded = _save(
            [checks.ranks(closures, results.free), hydro, spectra.differential(results, events)], figure_folder
        )
    write_table(coverage, folder / "closure.csv")
    pulls = hydro.numbers.groupby("system").pull.agg(lambda pull: np.sqrt((pull**2).mean()))
    context = _context(results, figures=embedded, coverage=coverage, pulls=pulls, unconverged=(~converged).sum())
    macros = _TEMPLATES.get_template("validation.j2").make_module(context)
    parts = {name: getattr(macros, name)() for name in ("verdict", "details")}
    _write_page(folder / "validation.html", results, **parts)
    # A report that is made again has its slots empty, so it never holds the validation of an earlier fit.
    pieces = (folder / "report.html").read_text(encoding="utf-8").split(_SLOT)
    pieces[1::2] = parts.values()
    _write_text(_SLOT.join(pieces), folder / "report.html")
