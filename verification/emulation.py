"""The emulator against the field's usual one, on JETSCAPE's runs of Pb+Pb at 2.76 TeV."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.preprocessing import StandardScaler

from hicbayes.campaign.jobs.emulator import emulator
from hicbayes.campaign.jobs.runs import import_runs
from hicbayes.campaign.plan import Plan
from hicbayes.config import load
from hicbayes.emulator.prediction import on_held_out
from hicbayes.physics.priors import to_unit_cube
from hicbayes.store import schemas
from hicbayes.store.files import read
from verification import REFERENCES, Result

SYSTEM, COMPONENTS = "PbPb2760", 10  # as many as JETSCAPE kept
RUNS = REFERENCES / f"standard/published/jetscape_grad_design_{SYSTEM}.csv"


def usual_emulator(x, y, new):
    """Whitened principal components of the standardised observables, each a squared exponential plus noise."""
    scaler, pca = StandardScaler(), PCA(COMPONENTS, whiten=True, svd_solver="full")
    kernel = 1.0 * kernels.RBF(np.ones(x.shape[1]), (0.4, 100)) + kernels.WhiteKernel(0.1, (1e-4, 100))
    with warnings.catch_warnings(action="ignore"):  # of length scales at their bound
        z = [
            GaussianProcessRegressor(kernel).fit(x, own).predict(new)
            for own in pca.fit_transform(scaler.fit_transform(y)).T
        ]
    return scaler.inverse_transform(pca.inverse_transform(np.transpose(z)))


def held_out_errors(seed):
    """[(ours, the usual), datum]: root mean squares at the same 100 points, over each datum's spread in the design."""
    runs = {"files": {SYSTEM: RUNS}, "identified_yields": "both_charges"}
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(load(settings={"runs": runs, "observables.held_out": 100, "seed": seed}), Path(folder))
        import_runs(plan, SYSTEM)
        emulator(plan, SYSTEM)
        averages = read(schemas.OBSERVABLES, plan.observables(SYSTEM))
        ours = np.exp(on_held_out(read(schemas.EMULATOR, plan.emulator(SYSTEM)), averages)[0])
    x, y, held = (
        to_unit_cube(averages.design.values, plan.campaign.space.ranges),
        averages.value.values,
        averages.held_out.values,
    )
    misses = np.array([ours, usual_emulator(x[~held], y[~held], x[held])]) - y[held]
    return np.sqrt((misses**2).mean(axis=1)) / y.std(axis=0)


def jetscape(seeds=(1, 2)):
    results = []
    for seed in seeds:
        ours, usual = held_out_errors(seed)
        results += [
            Result(f"Split {seed}: held-out error over the spread, with scikit-learn", usual.mean()),
            Result(f"Split {seed}: the same with hicbayes", ours.mean(), usual.mean()),
            Result(f"Split {seed}: data at which hicbayes is the worse", (ours > usual).mean()),
            Result(f"Split {seed}: its largest excess", (ours / usual).max() - 1),
        ]
    return results
