"""What a campaign found, as tables."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.config.campaign import ALL_POINTS, BASELINE
from hicbayes.design import prior_box
from hicbayes.emulator.prediction import emulate, predict, summarise, thinned
from hicbayes.observables.classes import from_model_space, is_logarithmic, is_usual, to_model_space
from hicbayes.physics.parameters import VARIABLES
from hicbayes.physics.transport import eta_over_s, zeta_over_s
from hicbayes.report.fit import Failure, Fit, quantiles

TEMPERATURES = np.linspace(0.1, 0.45, 71)  # GeV
VISCOSITIES = {"eta_over_s": eta_over_s, "zeta_over_s": zeta_over_s}


class SystemResults(NamedTuple):
    emulator: xr.Dataset
    observables: xr.Dataset
    data: xr.Dataset

    @property
    def shown(self) -> np.ndarray:
        """The fitted data. For a system that is only predicted, those that are usually fitted."""
        return self.data.fitted.values if self.data.fitted.any() else is_usual(self.data)


def viscosity_curves(samples: pd.DataFrame, name: str) -> np.ndarray:
    """[sample, temperature]."""
    return VISCOSITIES[name](
        TEMPERATURES, SimpleNamespace(**{key: samples[key].to_numpy()[:, None] for key in VARIABLES})
    )


def accuracy(index: xr.Dataset, prediction: np.ndarray, truth: np.ndarray, error: np.ndarray) -> pd.DataFrame:
    """E and H (Eqs. 27-28) over [point, datum] of the model space, averaged over centrality.

    E is absolute for NSC(3,2) and NSC(4,3), which pass through zero.
    """
    logarithmic, names = is_logarithmic(index), index.observable.values
    miss = from_model_space(prediction, logarithmic) - from_model_space(truth, logarithmic)
    relative = np.where(np.isin(names, ["nsc_3_2", "nsc_4_3"]), miss, miss / from_model_space(truth, logarithmic))
    e, pull = (np.sqrt((values**2).mean(axis=0)) for values in (relative, (prediction - truth) / error))
    return pd.DataFrame({"observable": names, "E": e, "H": np.log(pull)})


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
        return self.campaign.system(system).label

    @property
    def main(self) -> float:
        return self.fits[0].sigma_th

    @property
    def free(self) -> list[str]:
        return [name for name, (low, high) in self.campaign.priors.items() if low < high]

    @functools.cached_property
    def samples(self) -> dict[float, pd.DataFrame]:
        """Of the baseline, by theory uncertainty, the main one first."""
        return {fit.sigma_th: fit.samples for fit in self.fits if fit.scenario == BASELINE}

    @property
    def median(self) -> np.ndarray:
        """Of the main posterior, in the order of VARIABLES."""
        return self.samples[self.main][list(VARIABLES)].median().to_numpy()

    @functools.cached_property
    def thinned(self) -> pd.DataFrame:
        """The draws of the main posterior at which the observables are predicted."""
        samples = self.samples[self.main]
        return samples.iloc[thinned(np.arange(len(samples)))]

    @property
    def draws(self) -> np.ndarray:
        return self.thinned[list(VARIABLES)].to_numpy()

    @functools.cached_property
    def bands(self) -> pd.DataFrame:
        """Both viscosities against T, for the prior and each posterior."""
        prior = np.random.default_rng(0).uniform(*prior_box(self.campaign.priors), (20_000, len(VARIABLES)))
        sources = {"prior": pd.DataFrame(prior, columns=list(VARIABLES))} | {
            f"{k:g}": v for k, v in self.samples.items()
        }
        return pd.concat(
            pd.DataFrame(
                {"viscosity": name, "sigma_th": label, "temperature": TEMPERATURES}
                | quantiles(viscosity_curves(samples, name))
            )
            for name in VISCOSITIES
            for label, samples in sources.items()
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
                data.drop(columns="systematic").assign(system=name, median=model.value, q05=model.q05, q95=model.q95)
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
            held = observables.isel(point=observables.held_out.values)
            mean, error = emulate(emulator, held.design.values)
            stages = {
                "surrogate": [observables[f"check_{part}"].values for part in ("surrogate", "hydro", "error")],
                "emulator": [mean, to_model_space(held.value.values, is_logarithmic(data)), error],
            }
            shown = data.fitted.values | ~np.isin(data.observable.values, data.observable.values[data.fitted.values])
            parts += [
                accuracy(data, *arrays)[shown].assign(stage=stage, system=name) for stage, arrays in stages.items()
            ]
        return pd.concat(parts).groupby(["stage", "system", "observable"], sort=False).mean().reset_index()
