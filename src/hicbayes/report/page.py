"""Writes the report: one page that needs no other file, and its figures and tables."""

import base64
import importlib.metadata
import io
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
import yaml

from hicbayes.physics.parameters import VARIABLES
from hicbayes.physics.systems import SYSTEMS
from hicbayes.report.figures import plots
from hicbayes.report.results import Results
from hicbayes.store.files import replacing, write_table


def interval(median: float, q05: float, q95: float) -> tuple[str, str, str]:
    """The median and its distances to the ends, to two digits of the smaller distance."""
    digits = max(0, 1 - int(np.floor(np.log10(min(median - q05, q95 - median))))) if q05 < median < q95 else 3
    return f"{median:.{digits}f}", f"+{q95 - median:.{digits}f}", f"-{median - q05:.{digits}f}"


def posterior_table(results: Results) -> pd.DataFrame:
    """Intervals by [parameter, sigma_th]."""
    summary = results.summary.set_index(["parameter", "sigma_th"])[["median", "q05", "q95"]]
    return summary.apply(lambda row: interval(*row), axis=1).unstack().loc[results.samples[results.main].columns]


def write_report(results: Results, folder: Path) -> None:
    figures = {}
    with replacing(folder / "figures") as figure_folder:
        figure_folder.mkdir()
        for plot in plots(results):
            plot.figure.savefig(image := io.BytesIO(), format="png", dpi=130)
            plot.figure.set_layout_engine("none")  # laid out once
            plot.figure.savefig(figure_folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
            (figure_folder / f"{plot.name}.png").write_bytes(image.getvalue())
            write_table(plot.numbers, figure_folder / f"{plot.name}.csv")
            figures[plot.name] = {"caption": plot.caption, "png": base64.b64encode(image.getvalue()).decode()}

    main = results.summary[results.summary.sigma_th == results.main].set_index("parameter")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("hicbayes.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("page.html.j2").render(
        results=results,
        campaign=results.campaign,
        figures=figures,
        labels={name: SYSTEMS[name].label for name in results.systems},
        variables=VARIABLES,
        table=posterior_table(results),
        narrowing={
            name: (main.q95[name] - main.q05[name]) / (0.9 * np.ptp(results.campaign.priors[name]))
            for name in results.free
        },
        validation=results.validation.set_index(["stage", "system", "observable"]).T.to_dict(),
        config=yaml.safe_dump(results.campaign.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        version=importlib.metadata.version("hicbayes"),
    )
    write_table(results.summary, folder / "summary.csv")
    write_table(results.validation, folder / "validation.csv")
    with replacing(folder / "report.html") as path:
        path.write_text(page, encoding="utf-8")
