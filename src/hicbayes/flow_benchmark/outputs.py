"""Fits the frozen events under every scenario, and writes the tables and the figure beside them."""

from pathlib import Path

import pandas as pd

from hicbayes.flow_benchmark.correlations import observations
from hicbayes.flow_benchmark.events import read_frozen
from hicbayes.flow_benchmark.figure import scenarios_figure
from hicbayes.flow_benchmark.fits import fit
from hicbayes.flow_benchmark.response import SCENARIOS
from hicbayes.store.atomic import replacing
from hicbayes.store.files import write_table
from hicbayes.support.progress import log


def write_fits(store: Path, seed: int) -> pd.DataFrame:
    """Returns the table of checks."""
    events, fits = read_frozen(store, seed), {}
    log.info(f"Fitting {store}, whose content hash is {events.content_hash}")
    for name in SCENARIOS:
        log.info(f"scenario {name}")
        fits[name] = fit(events, name, seed)
    checks = pd.concat({name: one.checks for name, one in fits.items()}, names=["scenario"]).reset_index()
    write_table(checks[["scenario", "parameter", "mean", "q05", "q95"]], store.parent / "summary.csv")
    write_table(checks.assign(content_hash=events.content_hash), store.parent / "checks.csv")
    write_table(observations(events), store.parent / "observations.csv")
    with replacing(store.parent / "scenarios.png") as temporary:
        scenarios_figure(fits).savefig(temporary, dpi=120)
    return checks
