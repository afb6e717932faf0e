"""The tables of the parameters and of the data."""

import re

import numpy as np
import pandas as pd
from markupsafe import Markup

from hicbayes.emulator.prediction import QUANTILES
from hicbayes.experiment.measurements import measured_series
from hicbayes.physics.priors import prior_box
from hicbayes.report.fit import Fit
from hicbayes.report.results import Results
from hicbayes.report.verdicts import Verdicts
from hicbayes.support.delimited import as_text

_LATEX_MARKS = {"prior": r"\ast", "lower edge": r"\downarrow", "upper edge": r"\uparrow"}


def interval(median: float, q05: float, q95: float) -> tuple[str, str, str]:
    """The median and its distances to the ends, to two digits of the smaller distance."""
    digits = max(0, 1 - int(np.floor(np.log10(min(median - q05, q95 - median))))) if q05 < median < q95 else 3
    return f"{median:.{digits}f}", f"+{q95 - median:.{digits}f}", f"-{median - q05:.{digits}f}"


def intervals(fit: Fit) -> pd.Series:
    """By parameter: the three parts of `interval`, and what sets it."""
    return fit.summary.set_index("parameter").apply(lambda row: (*interval(*row[list(QUANTILES)]), row.set_by), axis=1)


def headlines(results: Results) -> dict[str, Markup]:
    """The parameters that the page quotes first: those that the parts mark, or else the two best known."""
    variables, table = results.campaign.space.variables, results.fits[0].summary.set_index("parameter")
    low, high = prior_box({name: results.campaign.all_priors[name] for name in results.free})
    narrowest = ((table.q95 - table.q05)[results.free] / (high - low)).nsmallest(2).index
    marked = {name: _as_html(one.latex) for name, one in variables.items() if one.headline and "." not in name}
    return marked or {name: Markup("<code>{}</code>").format(name) for name in narrowest}


def _as_html(latex: str) -> Markup:
    base, _, index = latex.replace(r"\eta", "η").replace(r"\zeta", "ζ").partition(r"_\mathrm{")
    return Markup("{}<sub>{}</sub>").format(base, index.removesuffix("}"))


def summary(results: Results, verdicts: Verdicts) -> pd.DataFrame:
    fits = results.baselines + results.scenarios
    return pd.concat([fit.summary.assign(verdict=verdicts.label(fit)) for fit in fits], ignore_index=True)


def latex(results: Results, verdicts: Verdicts) -> str:
    symbols = {name: results.symbol(name) for name in [*results.campaign.space.by_name, *results.variables]}
    fits = results.baselines

    def cell(median: str, above: str, below: str, set_by: str) -> str:
        return f"${median}^{{{above}}}_{{{below}}}" + (
            rf"\,{{{_LATEX_MARKS[set_by]}}}$" if set_by in _LATEX_MARKS else "$"
        )

    def across(text: str) -> str:
        return rf"\multicolumn{{{len(fits) + 1}}}{{l}}{{{text}}} \\"

    labels = {rf"$\sigma_\mathrm{{th}} = {100 * fit.sigma_th:g}\%$": verdicts.label(fit) for fit in fits}
    failures = [
        across(rf"\textbf{{At {name}, {text.partition(';')[0]}}}") for name, text in labels.items() if "fail" in text
    ]
    rows = [["Parameter", *labels]] + [
        [symbols.get(name, name.replace("_", r"\_")), *(cell(*parts) for parts in row)]
        for name, row in pd.concat(map(intervals, fits), axis=1).iterrows()
    ]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    key = across(r"\footnotesize Set by: $\ast$ the prior; $\downarrow$, $\uparrow$ its lower or upper edge.")
    comments = [f"% {fit.name}: {verdicts.label(fit)}" for fit in fits]
    table = [rf"\begin{{tabular}}{{l{'r' * len(fits)}}}", *failures, header, r"\hline", *body, r"\hline", key]
    return "\n".join([*comments, *table, r"\end{tabular}", ""])


def _ranges(classes: np.ndarray) -> str:
    """Such as 0-10, 20-80."""
    edges, counts = np.unique(classes, return_counts=True)
    return ", ".join(f"{low:g}-{high:g}" for low, high in edges[counts == 1].reshape(-1, 2))


def sources(results: Results) -> pd.DataFrame:
    """One row for each fitted series."""
    return pd.DataFrame(
        {
            "system": name,
            "observable": one.series.observable,
            "points": one.fitted.sum(),
            "centrality": _ranges(np.array(one.series.classes)[one.fitted]),
            **one.series.cut._asdict(),
            "source": as_text(one.source),
            "arxiv": found[1]
            if (found := re.fullmatch(r"[A-Z]+ (\d{4}\.\d{4,5}|[a-z-]+/\d{7}) .*", one.source))
            else "",
        }
        for name in results.systems
        for one in measured_series(name, results.campaign)
        if one.fitted.any()
    )
