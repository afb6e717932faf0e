"""The errors of the data and of the theory, in the model space, for a table of the fitted points."""

import numpy as np
import pandas as pd

from hicbayes.config import Likelihood
from hicbayes.observables.catalogue import FAMILIES


def _same(labels: pd.Series) -> np.ndarray:
    return labels.to_numpy()[:, None] == labels.to_numpy()


def _covariance(points: pd.DataFrame, error: pd.Series, correlation: np.ndarray) -> np.ndarray:
    size = (error / points.value.where(points.logarithmic, 1)).to_numpy()
    return correlation * np.outer(size, size)


def along_centrality(points: pd.DataFrame, length: float) -> np.ndarray:
    """The correlation exp(-|c - c'|/length) within each series. A length of 0 is independence."""
    if not length:
        return np.eye(len(points))
    centre = ((points.centrality_low + points.centrality_high) / 2).to_numpy()
    return _same(points.system) * _same(points.observable) * np.exp(-np.abs(centre[:, None] - centre) / length)


def experimental(points: pd.DataFrame, settings: Likelihood) -> np.ndarray:
    independent = np.eye(len(points))
    shared = along_centrality(points, settings.systematic_length) - independent
    return _covariance(points, points.error, independent) + _covariance(points, points.systematic, shared)


def theory(points: pd.DataFrame, settings: Likelihood) -> np.ndarray:
    """For a theory uncertainty of 100% of the measured values."""
    own, shared = along_centrality(points, settings.theory_length), settings.theory_shared
    return _covariance(points, points.value, (1 - shared) * own + shared * _same(points.observable))


def saturation(points: pd.DataFrame) -> np.ndarray:
    """The error that all yields of a system share."""
    error = points.yield_error * points.value * points.observable.isin(FAMILIES["yields"])
    return _covariance(points, error, _same(points.system))
