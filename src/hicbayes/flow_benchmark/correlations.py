"""Averages over distinct particles, from Q vectors (Bilandzic, Snellings and Voloshin, arXiv:1010.0233)."""

import numpy as np
import pandas as pd
import scipy.linalg
import xarray as xr

from hicbayes.flow_benchmark.response import HARMONICS
from hicbayes.inference.likelihood import Target


def two_particle(events: xr.Dataset) -> np.ndarray:
    """<2> = <exp i n (phi_1 - phi_2)>, over [class, event, harmonic]."""
    q_n, m = events.q_vector.sel(harmonic=HARMONICS).values, int(events.tracks)
    return (np.abs(q_n) ** 2 - m) / (m * (m - 1))


def four_particle(events: xr.Dataset) -> np.ndarray:
    """<4> = <exp i n (phi_1 + phi_2 - phi_3 - phi_4)>, over [class, event, harmonic]."""
    q_n, q_2n = (events.q_vector.sel(harmonic=n).values for n in (HARMONICS, 2 * HARMONICS))
    m = int(events.tracks)
    # Q_n^2 - Q_2n sums over distinct pairs. Its square still holds the terms in which two pairs share a track.
    pairs_of_pairs = np.abs(q_n**2 - q_2n) ** 2
    self_correlations = 4 * (m - 2) * np.abs(q_n) ** 2 - 2 * m * (m - 3)
    return (pairs_of_pairs - self_correlations) / (m * (m - 1) * (m - 2) * (m - 3))


def pair_target(events: xr.Dataset, discrepancy: float) -> Target:
    """The six means of <2>. The harmonics of a class fluctuate together, and the classes are independent."""
    pairs = two_particle(events)
    sampling = scipy.linalg.block_diag(*(np.cov(rows.T) / len(rows) for rows in pairs))
    return Target(pairs.mean(axis=1).ravel(), sampling + discrepancy**2 * np.eye(len(sampling)))


def observations(events: xr.Dataset) -> pd.DataFrame:
    """Both averages with their standard errors, for each class and harmonic."""
    columns = {}
    for estimator in (two_particle, four_particle):
        values = estimator(events)
        columns[estimator.__name__] = values.mean(axis=1).ravel()
        columns[f"{estimator.__name__}_error"] = values.std(axis=1, ddof=1).ravel() / np.sqrt(values.shape[1])
    classes = range(1, events.sizes["event_class"] + 1)
    return pd.DataFrame(columns, pd.MultiIndex.from_product([classes, HARMONICS], names=["class", "n"])).reset_index()
