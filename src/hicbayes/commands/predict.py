"""hicbayes predict"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from hicbayes.campaign.result import last_result, store_of
from hicbayes.config import assign, validate
from hicbayes.design import samples_of
from hicbayes.emulator.prediction import predict, summarise, thinned
from hicbayes.errors import HicbayesError
from hicbayes.observables.classes import observables_table
from hicbayes.physics.parameters import VARIABLES
from hicbayes.progress import log
from hicbayes.store import schemas
from hicbayes.store.files import as_csv, read, read_tree


def _moved_median(samples: np.ndarray, assignments: list[str]) -> np.ndarray:
    values = {"parameters": dict(zip(VARIABLES, np.median(samples, axis=0).tolist(), strict=True))}
    for assignment in assignments:
        assign(values, assignment)
    if set(values) != {"parameters"}:
        raise HicbayesError("an emulator can change only the parameters: other settings need a new campaign")
    return np.array([validate(values, "the command line").parameters.vector()])


def run(options: argparse.Namespace) -> None:
    folder = options.campaign if options.campaign.is_dir() else Path("results") / options.campaign
    result = last_result(folder)
    samples = samples_of(read_tree(schemas.POSTERIOR, store_of(folder, result, result.posterior)))
    points, tables = _moved_median(samples, options.set) if options.set else thinned(samples), []
    for system in result.systems:
        emulator = read(schemas.EMULATOR, store_of(folder, result, f"emulator/{system}.zarr"))
        observables = read(schemas.OBSERVABLES, store_of(folder, result, f"observables/{system}.zarr"))
        tables.append(observables_table(system, summarise(predict(emulator, observables, points))))
    if result.failed:
        log.warning(f"This campaign has failed these checks: {', '.join(result.failed)}. See {folder / 'report.html'}")
    sys.stdout.write(as_csv(pd.concat(tables)))
