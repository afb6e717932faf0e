"""hicbayes predict"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from hicbayes.campaign.jobs.hydro import main_samples
from hicbayes.campaign.plan import Plan
from hicbayes.config import Campaign, assign, validate
from hicbayes.emulator.prediction import predict
from hicbayes.errors import HicbayesError
from hicbayes.observables.classes import observables_table
from hicbayes.physics.parameters import VARIABLES
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree


def run(options: argparse.Namespace) -> None:
    folder = options.campaign if options.campaign.is_dir() else Path("results") / options.campaign
    stores = sorted(folder.glob("posterior/baseline-*.zarr"), key=lambda path: path.stat().st_mtime)
    if not stores:
        raise HicbayesError(f"{folder} holds no finished campaign: run `snakemake` first")
    campaign = Campaign.model_validate_json(read_tree(schemas.POSTERIOR, stores[-1]).attrs["config"])
    plan = Plan(campaign, folder)
    values = {"parameters": dict(zip(VARIABLES, np.median(main_samples(plan), axis=0).tolist(), strict=True))}
    for assignment in options.set:
        assign(values, assignment)
    if set(values) != {"parameters"}:
        raise HicbayesError("an emulator can change only the parameters: other settings need a new campaign")
    point = validate(values, "the command line").parameters.vector()
    for value, (name, (low, high)) in zip(point, campaign.priors.items(), strict=True):
        if not low - 1e-9 <= value <= high + 1e-9:
            raise HicbayesError(
                f"{name} = {value:g} is outside the range {low:g} to {high:g} that the emulator has learnt"
            )
    tables = []
    for system in campaign.systems:
        emulator = read(schemas.EMULATOR, plan.emulator(system))
        found = predict(emulator, read(schemas.OBSERVABLES, plan.observables(system)), np.array([point]))
        tables.append(observables_table(system, found.isel(point=0)))
    pd.concat(tables).to_csv(sys.stdout, index=False, float_format="%.6g")
