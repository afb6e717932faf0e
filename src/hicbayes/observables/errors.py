"""The numerical errors of the model's class averages, as biases and covariances in the model space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import Sample, class_averages, data_index, is_logarithmic, jackknife, to_model_space


class Error(NamedTuple):
    bias: np.ndarray  # model minus truth
    covariance: np.ndarray


class Comparison(NamedTuple):
    """Two calculations of the same events."""

    approximate: np.ndarray  # class averages, in the model space
    exact: np.ndarray
    covariance: np.ndarray  # of their difference, from the finite number of events


def _averages(sample: Sample, series: list[Series], kept: np.ndarray) -> np.ndarray:
    return to_model_space(class_averages(sample.take(kept), series, len(kept)), is_logarithmic(data_index(series)))


def compare(approximate: Sample, exact: Sample, block: np.ndarray, series: list[Series]) -> Comparison:
    deviations = jackknife(lambda kept: _averages(approximate, series, kept) - _averages(exact, series, kept), block)
    everything = np.ones(len(block), bool)
    first, second = (_averages(sample, series, everything) for sample in (approximate, exact))
    return Comparison(first, second, deviations.T @ deviations)


def sampling_error(sample: Sample, block: np.ndarray, series: list[Series]) -> Error:
    """All points share their collisions, and so this error."""
    deviations = jackknife(lambda kept: _averages(sample, series, kept), block)
    return Error(np.zeros(deviations.shape[1]), deviations.T @ deviations)


def resolution_error(coarse_and_fine: Comparison) -> Error:
    """From dx and dx/2, for a second-order scheme. The correction is taken to be uncertain by its own size."""
    bias = 4 / 3 * (coarse_and_fine.approximate - coarse_and_fine.exact)
    return Error(bias, np.outer(bias, bias) + (4 / 3) ** 2 * coarse_and_fine.covariance)


def surrogate_error(checks: Sequence[Comparison]) -> Error:
    """One point cannot tell a common bias from a local error, so then nothing is subtracted."""
    misses = np.array([check.approximate - check.exact for check in checks])
    bias = misses.mean(axis=0) * (len(checks) > 1)
    noise = np.mean([check.covariance for check in checks], axis=0) / len(checks)
    return Error(bias, (misses - bias).T @ (misses - bias) / max(len(checks) - 1, 1) + noise)


def errors_dataset(errors: dict[str, Error], checks: Sequence[Comparison]) -> xr.Dataset:
    bias, covariance = map(np.array, zip(*errors.values(), strict=True))
    variables = {"bias": (("source", "datum"), bias), "covariance": (("source", "datum", "other_datum"), covariance)}
    if checks:
        surrogate, hydro, noise = map(np.array, zip(*checks, strict=True))
        columns = {
            "check_surrogate": surrogate,
            "check_hydro": hydro,
            "check_error": np.sqrt(np.einsum("kii->ki", noise)),
        }
        variables |= {name: (("check", "datum"), column) for name, column in columns.items()}
    return xr.Dataset(variables, coords={"source": list(errors)})
