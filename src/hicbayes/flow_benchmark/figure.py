"""The scenarios side by side."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hicbayes.flow_benchmark.fits import Fit
from hicbayes.flow_benchmark.grid import marginal
from hicbayes.flow_benchmark.response import PLANTED, PRIORS, SCENARIOS
from hicbayes.report.style import PRIOR_COLOUR, canvas, colour

_PLANTED_LINE: dict[str, Any] = {"color": "black", "lw": 0.8, "ls": ":"}


def scenarios_figure(fits: dict[str, Fit]) -> Figure:
    figure = canvas(11, 4)
    joint, viscosity, summary = figure.subplots(1, 3, sharex=True)
    histogram = np.histogram(fits["reference"].draws.c_eta, 40, PRIORS["c_eta"], density=True)
    viscosity.stairs(*histogram, fill=True, color=PRIOR_COLOUR, label="Reference, by HMC")
    beside = summary.get_yaxis_transform()
    for row, (name, (posterior, _, checks)) in enumerate(fits.items()):
        ranked = np.sort(posterior.density.values, axis=None)
        level = np.interp(0.1, ranked.cumsum() / ranked.sum(), ranked)
        joint.contour(posterior.c_eta, posterior.kappa_0, posterior.density.T, [level], colors=colour(row))
        viscosity.plot(posterior.c_eta, marginal(posterior, "c_eta"), color=colour(row), label=SCENARIOS[name].label)
        c_eta = checks.loc["c_eta"]
        summary.plot([c_eta.q05, c_eta.q95], [row, row], color=colour(row), lw=2)
        summary.plot(c_eta["mean"], row, "o", color=colour(row))
        summary.text(0.98, row - 0.18, SCENARIOS[name].label, transform=beside, ha="right", fontsize=9)
        quality = rf"$\chi^2/\nu$ = {c_eta.chi2:.1f}/{c_eta.dof:.0f}" + f"\n$p$ = {c_eta.p_value:.2g}"
        summary.text(1.03, row, quality, transform=beside, va="center", fontsize=9)
    joint.axhline(PLANTED["kappa_0"], **_PLANTED_LINE, label="Planted")
    joint.set(ylabel=r"$\kappa_0$", xlim=PRIORS["c_eta"], ylim=PRIORS["kappa_0"], title="90% regions within the prior")
    viscosity.set(ylabel="Posterior density", title=r"Integrated over $\kappa_0$")
    summary.set(yticks=[], ylim=(len(fits) - 0.5, -0.5), title="Mean and 90% interval")
    for axes in (joint, viscosity, summary):
        axes.axvline(PLANTED["c_eta"], **_PLANTED_LINE)
        axes.set_xlabel(r"$C_\eta$")
    figure.legend(loc="outside upper center", ncols=7, frameon=False, fontsize=9, columnspacing=1.2, handlelength=1.5)
    return figure
