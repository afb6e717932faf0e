"""The numerical errors of the model's class averages, as biases and covariances in the model space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import Sample, class_averages, jackknife, logarithmic_data, to_model_space

SIGNIFICANCE = 3  # standard errors, from which a measured bias is subtracted


class Error(NamedTuple):
    bias: np.ndarray  # model minus truth
    covariance: np.ndarray


class Comparison(NamedTuple):
    """Two calculations of the same events."""

    approximate: np.ndarray  # class averages, in the model space
    exact: np.ndarray
    covariance: np.ndarray  # of their difference, from the finite number of events


def _averages(sample: Sample, series: list[Series], kept: np.ndarray, ranking: np.ndarray) -> np.ndarray:
    values = class_averages(sample.take(kept), series, len(kept), ranking[kept])
    return to_model_space(values, logarithmic_data(series))


def common_ranking(*samples: Sample) -> np.ndarray:
    """For calculations of the same events. Ranked apart, one swap at a class's edge would swamp their difference."""
    return np.mean([sample.multiplicity for sample in samples], axis=0)


def compare(approximate: Sample, exact: Sample, block: np.ndarray, series: list[Series]) -> Comparison:
    ranking = common_ranking(approximate, exact)
    # An event that one side lacks counts on neither.
    lacking = {key: np.isnan(approximate.values[key] + values) for key, values in exact.values.items()}
    pair = [
        sample._replace(values={key: np.where(where, np.nan, sample.values[key]) for key, where in lacking.items()})
        for sample in (approximate, exact)
    ]

    def both(kept: np.ndarray) -> list[np.ndarray]:
        return [_averages(sample, series, kept, ranking) for sample in pair]

    deviations = jackknife(lambda kept: np.subtract(*both(kept)), block)
    first, second = both(np.ones(len(block), bool))
    return Comparison(first, second, deviations.T @ deviations)


def sampling_error(sample: Sample, block: np.ndarray, series: list[Series]) -> Error:
    """All points share their collisions, and so this error."""
    deviations = jackknife(lambda kept: _averages(sample, series, kept, sample.multiplicity), block)
    return Error(np.zeros(deviations.shape[1]), deviations.T @ deviations)


def mean_error(errors: Sequence[Error]) -> Error:
    return Error(*(np.mean(part, axis=0) for part in zip(*errors, strict=True)))


def _established(difference: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Zero where the difference could be noise, since subtracting that would only add to the error."""
    return difference * (difference**2 > SIGNIFICANCE**2 * variance)


def resolution_error(coarse_and_fine: Comparison) -> Error:
    """From dx and dx/2, for a second-order scheme. The correction is taken to be uncertain by its own size."""
    measured = 4 / 3 * (coarse_and_fine.approximate - coarse_and_fine.exact)
    noise = (4 / 3) ** 2 * coarse_and_fine.covariance
    return Error(_established(measured, np.diag(noise)), np.outer(measured, measured) + noise)


def surrogate_error(checks: Sequence[Comparison]) -> Error:
    """One point cannot tell a common bias from a local error, so then nothing is subtracted.

    The misses also scatter by the noise of each point's few events, which is no error of the network.
    """
    misses, count = np.array([check.approximate - check.exact for check in checks]), len(checks)
    noise = np.mean([check.covariance for check in checks], axis=0) / count
    if count == 1:
        return Error(0 * misses[0], misses.T @ misses + noise)
    mean, scatter = misses.mean(axis=0), np.atleast_2d(np.cov(misses.T))
    bias = _established(mean, np.maximum(np.diag(noise), np.diag(scatter) / count))
    # Subtracting the noise's whole covariance would leave a matrix that is not positive. So the correlations are kept.
    variance = np.diag(scatter)
    share = np.sqrt(np.maximum(variance - count * np.diag(noise), 0) / np.where(variance > 0, variance, 1))
    return Error(bias, np.outer(share, share) * scatter + np.outer(mean - bias, mean - bias) + noise)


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
