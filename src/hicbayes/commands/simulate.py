"""hicbayes simulate"""

import argparse

from hicbayes.commands import settings_of
from hicbayes.errors import HicbayesError
from hicbayes.events import Run, observables_of, simulate
from hicbayes.experiment.measurements import series_of
from hicbayes.kernels.device import select_device
from hicbayes.observables.classes import observables_table
from hicbayes.progress import log
from hicbayes.seeds import blocks
from hicbayes.store import schemas
from hicbayes.store.files import write, write_table

MOST_EVENTS = 200_000  # 13 kB each, in memory


def run(options: argparse.Namespace) -> None:
    campaign = settings_of(options, *([f"systems={options.system}"] if options.system else []))
    if not 1 <= options.events <= MOST_EVENTS or options.cores < 1:
        raise HicbayesError(f"--events must be from 1 to {MOST_EVENTS}, and --cores at least 1")
    system, device = campaign.systems[0], select_device(campaign.device).name
    series = series_of(system, campaign)
    options.out.mkdir(parents=True, exist_ok=True)
    log.info(f"{options.events} events of {system} on the {device.upper()}, with dx = {campaign.model.dx} fm")
    runs = [
        Run(block, campaign.parameters)
        for block in blocks(campaign.system(system), options.events, campaign.seed, "simulate")
    ]
    events = simulate(runs, campaign.model, device, options.cores)
    write(events, schemas.EVENTS, options.out / "events.zarr", campaign)
    table = observables_table(system, observables_of(events, series))
    write_table(table, options.out / "observables.csv")
    if table.isna().any(axis=None):
        log.info("Some values or errors are empty: those classes have too few events. 40 events fill them all.")
    log.info(f"Wrote {options.out / 'events.zarr'} and {options.out / 'observables.csv'}")
