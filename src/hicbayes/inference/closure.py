"""Closure tests: the inference repeated on the model's own output, where the answer is known (Appendix B)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from hicbayes.config import Posterior
from hicbayes.design import Priors, prior_box, samples_of
from hicbayes.inference.likelihood import Target, data_variance, joint_target, project
from hicbayes.inference.posterior import Convergence, NotConverged, sample
from hicbayes.observables.classes import is_logarithmic, to_model_space
from hicbayes.physics.parameters import VARIABLES

CALIBRATION_SIGMA_TH = 0.1
# A rank needs fewer draws than a published interval: its error is then at most 0.05.
_CHAINS, _ENOUGH = Posterior(chains=2, warmup=160, draws=250), Convergence(1.05, 100)


class System(NamedTuple):
    emulator: xr.Dataset
    observables: xr.Dataset  # that trained it
    data: xr.Dataset  # which lend their relative errors
    truths: xr.Dataset  # the surrogate's observables at the true points, on other collisions


def pseudo_data(system: System, truth: int, sigma_th: float, rng: np.random.Generator) -> Target:
    """Errors follow from the true values, never from the noisy ones. Without a theory uncertainty there is no noise."""
    emulator, observables, data, truths = system
    value = truths.value.values[truth]
    exact = data.assign(value=("datum", value), error=np.abs(data.error / data.value * value))
    covariance = np.diag(data_variance(exact, sigma_th))
    if sigma_th:
        covariance += observables.covariance.drop_sel(source="sampling").values.sum(axis=0)
    fitted, y = data.fitted.values, to_model_space(value, is_logarithmic(data))
    target = project(emulator, fitted, y, covariance)
    z = rng.multivariate_normal(target.z, target.covariance, method="cholesky") if sigma_th else target.z
    # The two finite sets of collisions already differ by their sampling errors.
    sampling = sum(part.covariance.sel(source="sampling").values for part in (observables, truths))
    return Target(z, project(emulator, fitted, y, covariance + sampling).covariance)


def closure(
    model: Any, systems: Sequence[System], truth: int, sigma_th: float, priors: Priors, seed: Sequence[int]
) -> xr.Dataset:
    rng = np.random.default_rng(seed)
    target = joint_target([pseudo_data(system, truth, sigma_th, rng) for system in systems])
    # Without a theory uncertainty the likelihood has narrow side modes, in which chains from the prior get stuck.
    candidates = None if sigma_th else systems[0].emulator.inputs.values
    try:
        samples = samples_of(sample(model, target, priors, _CHAINS, [*seed, 1], _ENOUGH, candidates))
    except NotConverged:  # the page counts these, and the other tests still stand
        samples = np.full((1, len(VARIABLES)), np.nan)
    low, high = prior_box(priors)
    columns = {
        "rank": np.heaviside(systems[0].truths.design.values[truth] - samples, 0.5).mean(axis=0),
        "width": np.ptp(np.quantile(samples, [0.05, 0.95], axis=0), axis=0) / np.where(high > low, high - low, np.nan),
    }
    variables = {name: (("truth", "variable"), [values]) for name, values in columns.items()}
    return xr.Dataset(variables | {"sigma_th": ("truth", [sigma_th])}, {"variable": list(VARIABLES)})
