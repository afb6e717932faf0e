"""Writes the pages, which show without any other file, and their figures and tables."""

import base64
import functools
import importlib.metadata
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
import yaml

from hicbayes.experiment.measurements import measured_series
from hicbayes.report import assumptions, checks, correlations, evolution, figures, scenarios, sensitivity, tables
from hicbayes.report.checks import Validation
from hicbayes.report.results import Results
from hicbayes.report.style import Plot
from hicbayes.report.verdicts import SEVERITY, Verdicts
from hicbayes.store.atomic import write_text
from hicbayes.store.files import write_table
from hicbayes.support.processes import in_forks

WORST_MISSES = 10
_LABELS = ("fit", "system", "observable", "centrality_low", "centrality_high")  # the first columns of a table
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hicbayes.report", "templates"), autoescape=True, undefined=jinja2.StrictUndefined
)


def _write_numbers(numbers: pd.DataFrame, path: Path) -> None:
    first = [key for key in _LABELS if key in numbers]
    write_table(numbers[first + numbers.columns.drop(first).tolist()], path)


def _save(plot: Plot, folder: Path) -> tuple[str, dict[str, str]]:
    """As PDF, PNG and CSV. Returns its name, and what the page needs to embed it."""
    name, caption, figure, numbers = plot
    folder.mkdir(exist_ok=True)
    figure.savefig(png := folder / f"{name}.png", dpi=120)
    figure.set_layout_engine("none")  # laid out once
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # TrueType, since journals refuse Type 3
        figure.savefig(folder / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
    _write_numbers(numbers, folder / f"{name}.csv")
    return name, {
        "caption": caption,
        "png": base64.b64encode(png.read_bytes()).decode(),
        "path": f"{folder.name}/{name}",
    }


def _report_plots(results: Results, moved: pd.DataFrame) -> list[Callable[[Results], Plot]]:
    """The slowest first."""
    source = results.campaign.source
    shown: dict[Callable[[Results], Plot], object] = {
        evolution.one_event: source != "runs",
        sensitivity.drivers: True,
        figures.viscosities: results.curves,
        figures.marginals: True,
        figures.corner: True,
        checks.surrogate: source == "network",
        correlations.among_parameters: len(results.free) > 1,
        correlations.trade_offs: len(results.free) > 1,
        functools.partial(scenarios.figure, moved=moved): results.scenarios,
    }
    of_systems = figures.model_and_data, correlations.with_observables
    shown |= {functools.partial(plot, system=system): True for system in results.systems for plot in of_systems}
    return [plot for plot, wanted in shown.items() if wanted]


def write_report(
    results: Results, validation: Validation | None, config_file: str, stores: list[str], folder: Path, cores: int = 1
) -> Verdicts:
    """Into an empty folder. `config_file` repeats the run, and `stores` will lie beside the pages."""
    campaign, verdicts, moved = results.campaign, Verdicts(results, validation), scenarios.shifts(results)
    embedded = dict(
        in_forks(lambda plot: _save(plot(results), folder / "figures"), _report_plots(results, moved), cores)
    )
    numbers = {
        "verdicts.csv": verdicts.table,
        "summary.csv": tables.summary(results, verdicts),
        "validation.csv": results.validation,
        "scenarios.csv": scenarios.table(results, moved),
        "figures/fits.csv": pd.DataFrame(fit.diagnostics for fit in results.fits),
        "figures/modes.csv": pd.concat(fit.modes for fit in results.fits),
        "figures/sources.csv": tables.sources(results),
        "figures/pulls.csv": results.deviations.drop(columns="fitted"),
        "figures/samples.csv": pd.concat(results.samples, names=["sigma_th"]).reset_index(),
    }
    if validation:
        embedded.update(_save(plot, folder / "validation-figures") for plot in validation.plots)
        numbers["closure.csv"] = validation.coverage
        if len(validation.hydro_coverage):
            numbers["closure_hydro.csv"] = validation.hydro_coverage
    for name, table in numbers.items():
        (_write_numbers if "/" in name else write_table)(table, folder / name)
    write_text(tables.latex(results, verdicts), folder / "figures/posterior.tex")

    context: dict[str, Any] = {
        "results": results,
        "campaign": campaign,
        "validation": validation,
        "verdicts": verdicts,
        "severity": SEVERITY,
        "figures": embedded,
        "numbers": numbers,
        "stores": stores,
        "tables": tables,
        "assumptions": assumptions,
        "parameters": campaign.space.by_name | campaign.space.variables,
        "labels": {name: results.label(name) for name in results.systems},
        "remarks": [one.remark for name in campaign.systems for one in measured_series(name, campaign) if one.remark],
        "misses": results.deviations.sort_values("pull", key=abs, ascending=False).head(WORST_MISSES),
        "config": yaml.safe_dump(campaign.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        "command": shlex.join(
            ["snakemake", *["validate"] * bool(validation), "--cores", "all", "--configfile", config_file]
        ),
        "config_link": Path(*Path(config_file).parts[-2:]).as_posix(),
        "version": importlib.metadata.version("hicbayes"),
    }
    for page in ["report.html", *["validation.html"] * bool(validation)]:
        write_text(_TEMPLATES.get_template(f"{page}.j2").render(context), folder / page)
    return verdicts
