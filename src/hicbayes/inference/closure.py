"""Closure tests: the inference repeated on the model's own output, where the answer is known (Appendix B)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from hicbayes.config import Posterior
from hicbayes.design import samples_of
from hicbayes.inference.analysis import Analysis
from hicbayes.inference.likelihood import Emulated, Target
from hicbayes.inference.limits import Convergence
from hicbayes.inference.posterior import NotConverged, sample
from hicbayes.observables.classes import from_model_space, is_logarithmic, to_model_space
from hicbayes.physics.priors import prior_box

CALIBRATION_SIGMA_TH = 0.1
# A rank needs fewer draws than a published interval: its error is then at most 0.05.
# Without a theory uncertainty the posterior is a thin curved ridge, which takes many of these short rounds.
_CHAINS, _ENOUGH = Posterior(starts=8, warmup=80, draws=60), Convergence(1.05, 100, rounds=70)
_UNKNOWN_ERROR = 10.0  # in the model space, which leaves a datum without weight

type Truths = Mapping[str, xr.Dataset]  # each system's observables at the true points, on other collisions


def _check_of(truths: Truths, number: int) -> int | None:
    """The row of `check` that has this truth's full events, if any. Such truths come last, but for the median."""
    own = next(iter(truths.values()))
    if "paired" not in own.source:
        return None
    row = number - (own.sizes["point"] - 1 - own.sizes["check"])
    return row if row >= 0 else None


def _from_hydrodynamics(own: xr.Dataset, number: int, check: int) -> xr.Dataset:
    """One system's truth by full hydrodynamics, with the covariance of its `noise`.

    A few hundred events would give noisy and biased averages. So the network's average over many is corrected by how
    full hydrodynamics differs from it on those few. The network drops out of the mean, and only lessens the noise.
    """
    logarithmic, error = is_logarithmic(own), own.check_error.values[check]
    difference = own.check_hydro.values[check] - own.check_surrogate.values[check]
    known = np.isfinite(difference + error)
    # One point has too few blocks for a covariance matrix, so the correlations are those of all points together.
    pooled = own.covariance.sel(source="paired").values
    factor = np.where(known, error, 0) / np.sqrt(np.diag(pooled) + 1e-30)
    y = to_model_space(own.value.values[number], logarithmic) + np.where(known, difference, 0)
    noise = pooled * np.outer(factor, factor) + np.diag(~known * _UNKNOWN_ERROR**2)
    if "noise" in own:
        noise += own.noise.values
    return own.isel(point=number).assign(
        value=("datum", from_model_space(y, logarithmic)), noise=(("datum", "other_datum"), noise)
    )


def pseudo_data(analysis: Analysis, truths: Truths, number: int, sigma_th: float, rng: np.random.Generator) -> Target:
    """Errors follow from the true values, never from the noisy ones. Without a theory uncertainty there is no noise."""
    check = _check_of(truths, number)
    truths = {
        name: own.isel(point=number) if check is None else _from_hydrodynamics(own, number, check)
        for name, own in truths.items()
    }
    data, value = analysis.points, analysis.vector(lambda name, _: truths[name].value.values)
    factor = np.abs(value / data.value.where(data.value != 0)).fillna(1)
    exact = data.assign(value=value, error=factor * data.error, systematic=factor * data.systematic)
    y, covariance = to_model_space(value, data.logarithmic.to_numpy()), analysis.assumed_covariance(exact, sigma_th)

    def numerical(source: str) -> np.ndarray:
        return analysis.matrix(
            lambda _, one: one.observables.covariance.reindex(source=[source], fill_value=0).values[0]
        )

    if sigma_th:
        covariance += numerical("resolution") + (check is None) * numerical("surrogate")
        y = rng.multivariate_normal(y, covariance, method="cholesky")
    if check is not None:  # the network's error is then real, and is allowed for as in a fit of measurements
        y = y + analysis.vector(lambda _, one: one.observables.bias.sel(source="surrogate").values)
        covariance += numerical("surrogate")
    covariance += analysis.matrix(lambda name, one: truths[name].get("noise", 0 * one.observables.covariance[0]).values)
    # The two finite sets of collisions already differ by their sampling errors.
    sampling = analysis.matrix(lambda name, _: truths[name].covariance.sel(source="sampling").values)
    return analysis.projected(y, covariance + sampling + numerical("sampling"))


def on_held_out_points(analysis: Analysis) -> tuple[Analysis, Truths]:
    """For full runs. Their held-out points are draws of the design, and have the same errors as the others."""
    systems = {
        name: one._replace(observables=one.observables.assign(covariance=0 * one.observables.covariance))
        for name, one in analysis.systems.items()
    }
    truths = {name: one.observables.isel(point=one.observables.held_out.values) for name, one in systems.items()}
    design = np.vstack([one.observables.design.values for one in systems.values()])
    priors = dict(zip(analysis.ranges, zip(design.min(axis=0), design.max(axis=0), strict=True), strict=True))
    return replace(analysis, systems=systems, physical_priors=priors), truths


def closure(
    model: Emulated, analysis: Analysis, truths: Truths, number: int, sigma_th: float, seed: Sequence[int]
) -> xr.Dataset:
    target, priors = pseudo_data(analysis, truths, number, sigma_th, np.random.default_rng(seed)), analysis.priors
    try:
        samples = samples_of(sample(model, target, priors, _CHAINS, [*seed, 1], _ENOUGH, analysis.candidates), priors)
    except NotConverged:  # the page counts these, and the other tests still stand
        samples = np.full((1, len(priors)), np.nan)
    low, high = prior_box(priors)
    columns = {
        "rank": np.heaviside(next(iter(truths.values())).design.values[number] - samples, 0.5).mean(axis=0),
        "width": np.ptp(np.quantile(samples, [0.05, 0.95], axis=0), axis=0) / np.where(high > low, high - low, np.nan),
    }
    variables = {key: (("truth", "variable"), [values]) for key, values in columns.items()}
    kind = {"sigma_th": ("truth", [sigma_th]), "hydrodynamics": ("truth", [_check_of(truths, number) is not None])}
    return xr.Dataset(variables | kind, {"variable": list(priors)})
