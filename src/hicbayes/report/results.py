"""What a campaign found, as tables."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.config.campaign import ALL_POINTS, BASELINE
from hicbayes.emulator.prediction import on_held_out, predict, summarise, thinned
from hicbayes.observables.classes import from_model_space, is_logarithmic, is_usual
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.priors import from_unit_cube
from hicbayes.report.fit import Failure, Fit, quantiles

TEMPERATURES = np.linspace(0.1, 0.45, 71)  # GeV
WORST_CLASS_UP_TO = 60  # percent of centrality
VISCOSITIES = {"eta_over_s": r"\eta/s", "zeta_over_s": r"\zeta/s"}
_FAMILIES = {"yields": "Yield", "mean_pt": "Mean $p_T$ [GeV]", "flow": "Flow", "cumulants": "Symmetric cumulant"}


class SystemResults(NamedTuple):
    emulator: xr.Dataset
    observables: xr.Dataset
    data: xr.Dataset

    @property
    def shown(self) -> np.ndarray:
        """The fitted data. For a system that is only predicted, those that are usually fitted."""
        return self.data.fitted.values if self.data.fitted.any() else is_usual(self.data)


def viscosity_curves(campaign: Campaign, vectors: np.ndarray) -> dict[str, np.ndarray]:
    """[sample, temperature] by the name of each, in the first system. Empty for runs that do not say their form."""
    p, viscosity = campaign.space.columns(vectors), campaign.chain.viscosity
    if not campaign.tables:
        p = campaign.point_in(campaign.systems[0], p)
    elif campaign.model.viscosity == "paper":
        return {}
    return dict(zip(VISCOSITIES, viscosity.curves(TEMPERATURES, p), strict=True))


def accuracy(
    index: xr.Dataset, shown: np.ndarray, prediction: np.ndarray, truth: np.ndarray, error: np.ndarray, noisy: bool
) -> pd.DataFrame:
    """E and H (Eqs. 27-28) of each class `shown`, from [point, datum] of the model space.

    E is absolute for an observable that passes through zero. If the comparison is `noisy`, `error` is its sampling
    error. That is then taken out of E, and gives E a standard error.
    """
    logarithmic, names = is_logarithmic(index), index.observable.values
    values = from_model_space(truth, logarithmic)
    # The cumulant of one point's few events can be anywhere near zero, so all points together set its size.
    size = np.where(logarithmic | (not noisy), values, values.mean(axis=0))
    absolute = np.isin(names, ["nsc_3_2", "nsc_4_3", *names[shown & ~logarithmic & (size <= 0).any(axis=0)]])
    size = np.where(absolute, 1, size)
    miss = (from_model_space(prediction, logarithmic) - values) / size
    noise = (np.where(logarithmic, error, error / size) ** 2).mean(axis=0) * noisy
    squared = np.maximum((miss**2).mean(axis=0) - noise, 0)
    uncertainty = np.sqrt((2 * noise**2 + 4 * noise * squared) / len(miss))  # of `squared`, for Gaussian noise
    columns = {
        "observable": names,
        "E": np.sqrt(squared),
        "H": np.log((((prediction - truth) / error) ** 2).mean(axis=0)) / 2,
        "error": np.sqrt(squared + uncertainty) - np.sqrt(squared) if noisy else np.nan,
        "low": index.centrality_low.values,
        "high": index.centrality_high.values,
    }
    return pd.DataFrame(columns)[shown]


def mean_and_worst(classes: pd.DataFrame) -> pd.Series:
    """Of one observable's `accuracy`: the means over centrality, and the worst class that is not peripheral."""
    found = classes[["E", "H"]].mean().to_dict()
    if len(central := classes[classes.high <= WORST_CLASS_UP_TO].dropna(subset="E")):
        worst = central.iloc[central.E.to_numpy().argmax()]
        found |= {"E_worst": worst.E, "E_worst_error": worst.error, "worst_low": worst.low, "worst_high": worst.high}
    return pd.Series(found, ["E", "H", "E_worst", "E_worst_error", "worst_low", "worst_high"], float)


@dataclass(frozen=True, eq=False)
class Results:
    campaign: Campaign
    systems: dict[str, SystemResults]
    fits: list[Fit]  # the main one first
    failures: list[Failure]

    @property
    def baselines(self) -> list[Fit]:
        """By rising theory uncertainty."""
        return sorted((fit for fit in self.fits if fit.scenario == BASELINE), key=lambda fit: fit.sigma_th)

    @property
    def scenarios(self) -> list[Fit]:
        return [fit for fit in self.fits if fit.scenario != BASELINE]

    def reference_of(self, fit: Fit) -> Fit | None:
        """The fit in the same space that a scenario is compared with, if that has a result."""
        if (
            ALL_POINTS not in self.campaign.changes
            or fit.scenario == ALL_POINTS
            or not fit.campaign.likelihood.on_all_points
        ):
            return self.fits[0]
        return next((other for other in self.fits if other.scenario == ALL_POINTS), None)

    def label(self, system: str) -> str:
        campaign = self.campaign
        return campaign.system(system).label if system in (*SYSTEMS, *campaign.collisions) else system

    def symbol(self, name: str, unit: bool = True) -> str:
        """Of a parameter or of its ratio, for a figure."""
        one = (self.campaign.space.by_name | self.campaign.space.variables)[name]
        return f"${one.latex}$" + (f" [{one.unit}]" if unit and one.unit else "")

    def observable_symbol(self, name: str) -> str:
        return f"${self.campaign.catalogue[name].symbol}$"

    def panels(self, names: Iterable[str]) -> dict[str, list[str]]:
        """These observables by the title of their panel, which an own one has to itself."""
        found: dict[str, list[str]] = {}
        for name in sorted(set(names), key=list(self.campaign.catalogue).index):
            title = _FAMILIES.get(self.campaign.catalogue[name].family) or self.observable_symbol(name)
            found.setdefault(title, []).append(name)
        return found

    @property
    def variables(self) -> list[str]:
        return list(self.campaign.space.variables)

    @property
    def main(self) -> float:
        return self.fits[0].sigma_th

    @property
    def free(self) -> list[str]:
        return [name for name, (low, high) in self.campaign.all_priors.items() if low < high]

    @functools.cached_property
    def samples(self) -> dict[float, pd.DataFrame]:
        """Of the baseline, by theory uncertainty, the main one first."""
        return {fit.sigma_th: fit.samples for fit in self.fits if fit.scenario == BASELINE}

    @property
    def median(self) -> np.ndarray:
        """Of the main posterior, in the order of the variables."""
        return self.samples[self.main][self.variables].median().to_numpy()

    @functools.cached_property
    def thinned(self) -> pd.DataFrame:
        """The draws of the main posterior at which the observables are predicted."""
        samples = self.samples[self.main]
        return samples.iloc[thinned(np.arange(len(samples)))]

    @property
    def draws(self) -> np.ndarray:
        return self.thinned[self.variables].to_numpy()

    @functools.cached_property
    def curves(self) -> dict[str, np.ndarray]:
        """The viscosities at those draws."""
        return viscosity_curves(self.campaign, self.draws)

    @functools.cached_property
    def bands(self) -> pd.DataFrame:
        """Both viscosities against T, for the prior and each posterior."""
        prior = from_unit_cube(np.random.default_rng(0).random((20_000, len(self.variables))), self.campaign.all_priors)
        sources = {"prior": prior} | {f"{k:g}": own[self.variables].to_numpy() for k, own in self.samples.items()}
        curves = {label: viscosity_curves(self.campaign, vectors) for label, vectors in sources.items()}
        return pd.concat(
            pd.DataFrame({"viscosity": name, "sigma_th": label, "temperature": TEMPERATURES} | quantiles(own[name]))
            for name in VISCOSITIES
            for label, own in curves.items()
        )

    @functools.cached_property
    def predictive(self) -> dict[str, xr.Dataset]:
        """Each system's observables at the thinned draws."""
        return {name: predict(one.emulator, one.observables, self.draws) for name, one in self.systems.items()}

    @functools.cached_property
    def comparison(self) -> pd.DataFrame:
        """The data beside the model. The model's interval holds the parameters' spread and its numerical errors."""
        parts = []
        for name, system in self.systems.items():
            model = summarise(self.predictive[name])
            data = system.data.to_dataframe().rename(columns={"value": "measured", "error": "measured_error"})
            parts.append(
                data.drop(columns=["systematic", "logarithmic"]).assign(
                    system=name, median=model.value, q05=model.q05, q95=model.q95
                )
            )
        return pd.concat(parts, ignore_index=True)

    @functools.cached_property
    def deviations(self) -> pd.DataFrame:
        """|model/data - 1| and the pull of each fitted point, in the main posterior."""
        fitted, pull = self.comparison[self.comparison.fitted], self.fits[0].group("goodness").pull.values
        return fitted.assign(deviation=(fitted["median"] / fitted.measured - 1).abs(), pull=pull)

    @functools.cached_property
    def validation(self) -> pd.DataFrame:
        """For a fitted observable, over its fitted classes."""
        parts = []
        for name, (emulator, observables, data) in self.systems.items():
            stages: dict[str, Any] = {"emulator": on_held_out(emulator, observables)}
            if "check_surrogate" in observables:
                stages = {
                    "surrogate": [observables[f"check_{key}"].values for key in ("surrogate", "hydro", "error")]
                } | stages
            shown = data.fitted.values | ~np.isin(data.observable.values, data.observable.values[data.fitted.values])
            parts += [
                accuracy(data, shown, prediction, truth, error, noisy=stage == "surrogate").assign(
                    stage=stage, system=name
                )
                for stage, (prediction, truth, error) in stages.items()
            ]
        groups = pd.concat(parts).groupby(["stage", "system", "observable"], sort=False)
        return groups.apply(mean_and_worst).reset_index()
