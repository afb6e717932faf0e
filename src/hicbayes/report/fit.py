"""One posterior of a campaign, and what can be said of it alone."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from hicbayes.config import Campaign
from hicbayes.config.campaign import BASELINE
from hicbayes.emulator.prediction import QUANTILES
from hicbayes.physics.priors import to_unit_cube

# An interval leans on an edge if the gap between the two is below this part of its distance from the median.
# A Gaussian does so within about 1.3 standard deviations of the edge.
_LEANING = 0.2
_UNINFORMED = 0.9  # of the width of the prior's own interval


def quantiles(samples: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(QUANTILES, np.quantile(samples, list(QUANTILES.values()), axis=0), strict=True))


def what_sets(median: float, q05: float, q95: float, low: float, high: float) -> str:
    """`data`, `lower edge`, `upper edge`, `prior` or `fixed`, for an interval within a uniform prior."""
    if low == high:
        return "fixed"
    lower, upper = q05 - low < _LEANING * (median - q05), high - q95 < _LEANING * (q95 - median)
    if (lower and upper) or q95 - q05 > _UNINFORMED * 0.9 * (high - low):
        return "prior"
    return "lower edge" if lower else "upper edge" if upper else "data"


def fit_name(scenario: str, sigma_th: float) -> str:
    return f"sigma_th {sigma_th:g}" if scenario == BASELINE else f"scenario {scenario}"


class Failure(NamedTuple):
    """A posterior or an evidence that has no result."""

    name: str
    cause: str


@dataclass(frozen=True, eq=False)
class Fit:
    scenario: str
    campaign: Campaign
    sigma_th: float
    tree: xr.DataTree
    evidence: xr.Dataset | None

    @property
    def name(self) -> str:
        return fit_name(self.scenario, self.sigma_th)

    def group(self, name: str) -> xr.Dataset:
        return self.tree.children[name].to_dataset(inherit=False)

    @functools.cached_property
    def samples(self) -> pd.DataFrame:
        return self.group("posterior").to_dataframe()[self.tree.parameter.values]

    def _prior(self, name: str) -> tuple[float, float]:
        likelihood = self.campaign.likelihood
        nuisance = 0, likelihood.theory_fitted if name == "sigma_th" else likelihood.nonflow
        return self.campaign.all_priors.get(name, nuisance)

    def _set_by(self, name: str) -> str:
        """Judged in the quantiles of its prior. A parameter whose prior is on a ratio is marked as that is."""
        ratios = self.campaign.space.ratios
        prior = self._prior(name := ratios[name].variable if name in ratios else name)
        ends = np.array(list(quantiles(self.samples[name].to_numpy()).values()))
        median, q05, q95 = to_unit_cube(ends[:, None], {name: prior})[:, 0]
        return what_sets(median, q05, q95, 0, float(prior[0] < prior[1]))

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        sigma_th = np.nan if "sigma_th" in self.samples else self.sigma_th
        labels = {"scenario": self.scenario, "sigma_th": sigma_th, "parameter": self.samples.columns}
        diagnostics = {"ess": self.tree.ess.values.round(), "r_hat": self.tree.r_hat.values}
        table = pd.DataFrame(labels | quantiles(self.samples.to_numpy()) | diagnostics)
        return table.assign(set_by=table.parameter.map(self._set_by))

    @functools.cached_property
    def diagnostics(self) -> dict[str, Any]:
        """The distance and its p-value, that of the posterior predictive test, are on all fitted points."""
        distance, points = self.group("goodness").distance.values, self.group("goodness").sizes["fitted"]
        return {
            "fit": self.name,
            "r_hat": float(self.tree.r_hat.max()),
            "ess": float(self.tree.ess.min()),
            **{name: int(self.tree[name].item()) for name in ("trajectories", "divergences", "clones")},
            "pareto_k": float(self.tree.pareto_k),
            "modes": self.group("modes").sizes["mode"],
            "distance": float(distance.mean()),
            "points": points,
            "components": int(self.tree.components),
            "p_value": chdtrc(points, distance).mean(),
        }

    @property
    def modes(self) -> pd.DataFrame:
        modes = self.group("modes")
        peaks = modes.peak.to_pandas().rename_axis(columns=None)
        return modes.drop_dims("sampled_variable").to_dataframe().join(peaks).reset_index().assign(fit=self.name)
