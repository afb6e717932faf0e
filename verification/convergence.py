"""The numerical error of the observables, from the same events under other settings."""

import numpy as np
import pandas as pd

from hicbayes.events.simulation import Run, simulate
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.observables.classes import class_averages, data_index
from hicbayes.observables.cuts import sample_of
from hicbayes.observables.errors import common_ranking
from hicbayes.physics.model import Model, Regulator
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import blocks
from verification import DEVICE, PAPER, Result, largest

SYSTEM = "PbPb5020"
RANGES = ((0, 20), (20, 40), (40, 60), (60, 80))  # percent
VARIANTS = {
    "dx = 0.28 fm": Model(dx=0.28),
    "default": Model(),
    "dx = 0.07 fm": Model(dx=0.07),
    "no coarsening": Model(coarsening=False),
    "half step": Model(courant=Model().courant / 2),
    "loose regulator": Model(regulator=Regulator(shear=1, bulk=0.5, dilute=1e-4)),
    "margin of 4 fm": Model(margin=4),
}
UNFITTED = ("v5_2", "v2_4", "nsc_3_2", "nsc_4_3")


def run_variants(events, processes):
    """Class averages, as [(observable, centrality), variant], and the events at the default settings."""
    series = [one._replace(classes=RANGES) for one in series_of(SYSTEM) if one.observable not in UNFITTED]
    runs = [Run(block, PAPER.point()) for block in blocks(SYSTEMS[SYSTEM], events, 1, "convergence")]
    datasets = {name: simulate(runs, model, DEVICE.name, processes) for name, model in VARIANTS.items()}
    index = pd.MultiIndex.from_frame(data_index(series).to_dataframe()[["observable", "centrality_low"]])
    samples = {name: sample_of(data, series) for name, data in datasets.items()}
    ranking = common_ranking(*samples.values())
    table = pd.DataFrame({name: class_averages(one, series, ranking=ranking) for name, one in samples.items()}, index)
    return table, datasets["default"]


def errors(table):
    """Of each grid against the limit of a second-order scheme, and of each other variant against the default."""
    limit = table["dx = 0.07 fm"] + (table["dx = 0.07 fm"] - table["default"]) / 3
    against = dict.fromkeys(list(VARIANTS)[:3], limit) | dict.fromkeys(list(VARIANTS)[3:], table["default"])
    # NSC passes near zero, so its errors are relative to 1 + NSC.
    shift = np.array([not OBSERVABLES[name].positive for name in table.index.get_level_values(0)])
    return pd.DataFrame({name: (table[name] + shift) / (reference + shift) - 1 for name, reference in against.items()})


def summarise(error, events):
    results = []
    for label, rows in ("0-60%", error.query("centrality_low < 60")), ("60-80%", error.query("centrality_low >= 60")):
        families = {
            "yields": ("dN", 0.01),
            "mean p_T": ("mean_pt", 0.01),
            "v2": ("v2", 0.01),
            "v3": ("v3", 0.01),
            "v4": ("v4", 0.02),
            "1 + NSC(4,2)": ("nsc", 0.01),
        }
        for name, (prefix, limit) in families.items():
            chosen = rows["default"][rows.index.get_level_values(0).str.startswith(prefix)]
            results.append(
                Result(f"Default settings against the converged value, {label}: {name}", largest(chosen), limit)
            )
    ranked = events.sortby("initial_entropy", ascending=False).decoupled_fraction.values
    for low, high in (0, 5), (70, 80), (90, 100):
        fraction = ranked[len(ranked) * low // 100 : len(ranked) * high // 100].mean()
        results.append(Result(f"Entropy that is decoupled at tau_0, {low}-{high}%", float(fraction)))
    return results
