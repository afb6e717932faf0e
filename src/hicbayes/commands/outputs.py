"""The table of observables that `simulate` and `evolve` write."""

from pathlib import Path

import numpy as np

from hicbayes.commands.earlier import set_aside
from hicbayes.config import Campaign
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.classes import averages_with_errors, join_samples, missing_classes, observables_table
from hicbayes.observables.cuts import beyond_delta_f, sample_of
from hicbayes.store import schemas
from hicbayes.store.atomic import write_text
from hicbayes.store.files import as_csv, read_parts
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log


def write_observables(store: Path, campaign: Campaign) -> None:
    """Beside a store of minimum-bias events, with the cuts of the campaign's first system."""
    system, path = campaign.systems[0], store.with_name("observables.csv")
    series = series_of(system, campaign)
    parts = [(sample_of(part, series), part.block.values) for part in read_parts(schemas.EVENTS, store, "event")]
    sample, block = join_samples([sample for sample, _ in parts]), np.concatenate([block for _, block in parts])
    table = observables_table(system, averages_with_errors(sample, block, series))
    if path.exists() and path.read_bytes() != as_csv(table).encode():
        set_aside(path.parent, [path.name])
    write_text(as_csv(table), path)
    log.info(f"Wrote {store} and {path}")
    if missing := missing_classes(sample, series):
        causes = "".join(f"\n  {beyond_delta_f(system, one, classes)}" for one, classes in missing.items())
        raise HicbayesError(f"these values are refused, and empty in {path}. Other cuts need no new events:{causes}")
    if table.isna().any(axis=None):
        log.info("Some values or errors are empty: those classes have too few events. 40 events fill them all.")
