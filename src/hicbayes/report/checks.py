"""Figures and tables that test the surrogate, the emulator and the inference."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import binom

from hicbayes.emulator.prediction import predict
from hicbayes.events.simulation import observables_of
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.classes import from_model_space, is_logarithmic
from hicbayes.report.results import Results
from hicbayes.report.spectra import differential
from hicbayes.report.style import PRIOR_COLOUR, Plot, canvas, colour

_RANK_BINS = 10
_LEVELS = (20, 68, 90)  # of the credible intervals, in percent


def surrogate(results: Results) -> Plot:
    parts = []
    for name, (_, observables, _) in results.systems.items():
        both = {
            key: from_model_space(observables[f"check_{key}"].values, is_logarithmic(observables))
            for key in ("hydro", "surrogate")
        }
        table = xr.Dataset(
            {key: (("check", "datum"), values) for key, values in both.items()}, observables.observable.coords
        )
        parts.append(table.to_dataframe().reset_index("check").drop(columns="logarithmic").assign(system=name))
    table, figure = pd.concat(parts, ignore_index=True), canvas(11, 3.1)
    panels = results.panels(table.observable)
    for axes, (title, names) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for index, name in enumerate(names):
            rows = table[table.observable == name]
            axes.plot(rows.hydro, rows.surrogate, ".", ms=3, color=colour(index), label=results.observable_symbol(name))
        ends = table[table.observable.isin(names)].hydro.agg(["min", "max"])
        axes.plot(ends, ends, color="black", lw=0.5)
        scale = "log" if title == "Yield" else "linear"
        axes.set(title=title, xlabel="Full hydrodynamics", xscale=scale, yscale=scale)
        axes.legend(frameon=False, fontsize=7, handletextpad=0, loc="upper left")
    figure.axes[0].set_ylabel("Surrogate")
    return Plot("surrogate", "Class averages of the same unseen events, in every system and class.", figure, table)


def coverage(closures: xr.Dataset, free: list[str]) -> pd.DataFrame:
    rows = []
    for sigma_th, tests in closures.groupby("sigma_th") if closures.sizes["truth"] else ():
        for name in free:
            rank, width = (tests[key].sel(variable=name).values for key in ("rank", "width"))
            covered = {f"coverage_{level}": (np.abs(rank - 0.5) <= level / 200).mean() for level in _LEVELS}
            rows.append(
                {"sigma_th": sigma_th, "parameter": name, "truths": len(rank), **covered, "width_90": width.mean()}
            )
    return pd.DataFrame(
        rows, columns=["sigma_th", "parameter", "truths", *(f"coverage_{n}" for n in _LEVELS), "width_90"]
    )


def ranks(results: Results, closures: xr.Dataset) -> Plot:
    free = results.free
    rank = closures["rank"].isel(truth=closures.sigma_th.values > 0).sel(variable=free).to_pandas()
    rows = -(-len(free) // 5)
    figure = canvas(11, 1.7 * rows + 0.3)
    for position, name in enumerate(free, 1):
        axes = figure.add_subplot(rows, 5, position)
        axes.axhspan(*binom.interval(0.95, len(rank), 1 / _RANK_BINS), color=PRIOR_COLOUR, lw=0)
        axes.stairs(*np.histogram(rank[name], _RANK_BINS, (0, 1)), color=colour(0), lw=1.5)
        axes.set(xlabel=f"Rank of {results.symbol(name, unit=False)}", xlim=(0, 1), xticks=[0, 0.5, 1])
    caption = "The part of each posterior below its truth. If it is calibrated, 95% of the bins lie in the grey band."
    return Plot("ranks", caption, figure, rank)


def full_hydro(results: Results, events: dict[str, xr.Dataset]) -> Plot:
    """Both are at the campaign's dx, so the resolution error is left out."""
    figure, parts = canvas(11, 1.7 * len(events) + 0.6), []
    for axes, (name, system) in zip(
        figure.subplots(len(events), squeeze=False)[:, 0], results.systems.items(), strict=True
    ):
        errors = system.observables.drop_sel(source="resolution", errors="ignore")
        emulated, full = (
            predict(system.emulator, errors, results.median[None]).isel(point=0),
            observables_of(events[name], series_of(name, results.campaign)),
        )
        table = full.to_dataframe().rename(columns={"value": "hydro", "error": "hydro_error"})
        table = table.assign(system=name, emulator=emulated.value, emulator_error=emulated.error)[system.shown]
        table = table.assign(pull=(table.hydro - table.emulator) / np.hypot(table.hydro_error, table.emulator_error))
        groups = table.groupby("observable", sort=False).indices
        axes.axhspan(-1, 1, color=PRIOR_COLOUR, lw=0)
        for index, rows in enumerate(groups.values()):
            axes.plot(rows, table.pull.iloc[rows], ".-", lw=0.7, color=colour(index % 2))
        axes.set_xticks(
            [rows.mean() for rows in groups.values()], [results.observable_symbol(key) for key in groups], fontsize=8
        )
        limit = max(3, 1.1 * table.pull.abs().max())
        axes.set(ylabel="Pull", ylim=(-limit, limit))
        axes.set_title(results.label(name), loc="left", fontsize=10)
        parts.append(table)
    caption = (
        "Full hydrodynamics minus the emulator, over the emulator's stated error and the sampling error of the events "
        "together. In each group, central classes are on the left."
    )
    return Plot("full_hydro", caption, figure, pd.concat(parts))


class Validation(NamedTuple):
    """What the target `validate` found."""

    coverage: pd.DataFrame
    tests: int
    unconverged: int
    pulls: pd.Series  # by system: the root mean square of full hydrodynamics against the emulator
    plots: list[Plot]
    hydro_coverage: pd.DataFrame  # of the truths from full hydrodynamics


def validation_of(results: Results, closures: xr.Dataset, events: dict[str, xr.Dataset]) -> Validation:
    """`events` are each system's full events at the posterior median. Another code's runs have none."""
    converged = closures["rank"].notnull().all("variable").values
    from_hydro, pulls = closures.hydrodynamics.values, pd.Series(dtype=float)
    apart = coverage(closures.isel(truth=converged & from_hydro), results.free)
    closures = closures.isel(truth=converged & ~from_hydro)
    plots = [ranks(results, closures)]
    if events:
        plots += [hydro := full_hydro(results, events), differential(results, events)]
        pulls = hydro.numbers.groupby("system").pull.agg(lambda pull: np.sqrt((pull**2).mean()))
    return Validation(coverage(closures, results.free), len(converged), int((~converged).sum()), pulls, plots, apart)
