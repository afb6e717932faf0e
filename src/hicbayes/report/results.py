"""What a campaign found, as tables."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from hicbayes.config import Campaign
from hicbayes.config.campaign import BASELINE
from hicbayes.design import prior_box
from hicbayes.emulator.prediction import emulate, predict
from hicbayes.observables.classes import from_model_space, is_logarithmic, is_usual, to_model_space
from hicbayes.physics.parameters import VARIABLES
from hicbayes.physics.transport import eta_over_s, zeta_over_s

TEMPERATURES = np.linspace(0.1, 0.45, 71)  # GeV
QUANTILES = {"median": 0.5, "q05": 0.05, "q95": 0.95}
VISCOSITIES = {"eta_over_s": eta_over_s, "zeta_over_s": zeta_over_s}
PREDICTIVE_DRAWS = 500


class SystemResults(NamedTuple):
    emulator: xr.Dataset
    observables: xr.Dataset
    data: xr.Dataset

    @property
    def shown(self) -> np.ndarray:
        """The fitted data. For a system that is only predicted, those that are usually fitted."""
        return self.data.fitted.values if self.data.fitted.any() else is_usual(self.data)


def quantiles(samples: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(QUANTILES, np.quantile(samples, list(QUANTILES.values()), axis=0), strict=True))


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
class Fit:
    """One posterior."""

    scenario: str
    campaign: Campaign
    sigma_th: float
    tree: xr.DataTree
    evidence: xr.Dataset | None

    @functools.cached_property
    def samples(self) -> pd.DataFrame:
        return self.tree.children["posterior"].to_dataset(inherit=False).to_dataframe()[self.tree.parameter.values]

    @property
    def summary(self) -> pd.DataFrame:
        sigma_th = np.nan if "sigma_th" in self.samples else self.sigma_th
        labels = {"scenario": self.scenario, "sigma_th": sigma_th, "parameter": self.samples.columns}
        diagnostics = {"ess": self.tree.ess.values.round(), "r_hat": self.tree.r_hat.values}
        return pd.DataFrame(labels | quantiles(self.samples.to_numpy()) | diagnostics)

    @functools.cached_property
    def diagnostics(self) -> dict[str, Any]:
        statistics, dimensions = self.tree["sample_stats"], int(self.tree.components)
        return {
            "sigma_th": self.sigma_th,
            "r_hat": float(self.tree.r_hat.max()),
            "ess": float(self.tree.ess.min()),
            "draws": statistics.lp.size,
            "divergences": int(statistics.diverging.sum()),
            "distance": float(statistics.distance.mean()),
            "components": dimensions,
            "p_value": chdtrc(dimensions, statistics.distance.values).mean(),  # of the posterior predictive test
        }


@dataclass(frozen=True, eq=False)
class Results:
    campaign: Campaign
    systems: dict[str, SystemResults]
    fits: list[Fit]  # the main one first

    @property
    def baselines(self) -> list[Fit]:
        return [fit for fit in self.fits if fit.scenario == BASELINE]

    @property
    def scenarios(self) -> list[Fit]:
        return [fit for fit in self.fits if fit.scenario != BASELINE]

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
        """Of the baseline, by theory uncertainty."""
        return {fit.sigma_th: fit.samples for fit in self.baselines}

    @property
    def median(self) -> np.ndarray:
        """Of the main posterior, in the order of VARIABLES."""
        return self.samples[self.main][list(VARIABLES)].median().to_numpy()

    def thinned(self, sigma_th: float) -> pd.DataFrame:
        samples = self.samples[sigma_th]
        return samples.iloc[np.linspace(0, len(samples) - 1, PREDICTIVE_DRAWS).astype(int)]

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        fits = sorted(self.baselines, key=lambda fit: fit.sigma_th) + self.scenarios
        return pd.concat([fit.summary for fit in fits], ignore_index=True)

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
        """Each system's observables at draws of the main posterior, and last at its median."""
        points = np.vstack([self.thinned(self.main)[list(VARIABLES)], self.median])
        return {name: predict(system.emulator, system.observables, points) for name, system in self.systems.items()}

    @functools.cached_property
    def comparison(self) -> pd.DataFrame:
        """The data beside the model. The model's interval holds the parameters' spread and its numerical errors."""
        parts, rng = [], np.random.default_rng(0)
        for name, system in self.systems.items():
            value, error = self.predictive[name].value.values, self.predictive[name].error.values
            model = quantiles(rng.normal(value[:-1], error[:-1])) | {"at_median": value[-1]}
            data = system.data.to_dataframe().rename(columns={"value": "measured", "error": "measured_error"})
            columns = [
                "system",
                "observable",
                "centrality_low",
                "centrality_high",
                "fitted",
                "measured",
                "measured_error",
            ]
            parts.append(data.assign(system=name)[columns].assign(**model))
        return pd.concat(parts, ignore_index=True)

    @functools.cached_property
    def deviations(self) -> pd.DataFrame:
        """|model/data - 1| of each fitted point, at the median of the main posterior."""
        fitted = self.comparison[self.comparison.fitted]
        return fitted.assign(deviation=(fitted.at_median / fitted.measured - 1).abs())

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
