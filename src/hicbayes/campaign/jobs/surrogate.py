"""The job that trains the network."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import FIRST, LAST, Plan
from hicbayes.observables.classes import join_samples, missing_classes
from hicbayes.observables.cuts import beyond_delta_f, sample_of
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import read
from hicbayes.support.errors import NoResult
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.training import train


def _centralities(block: np.ndarray) -> np.ndarray:
    """From 0 to 1. Each block runs from central to peripheral, at its own point."""
    _, first, own, size = np.unique(block, return_index=True, return_inverse=True, return_counts=True)
    return (np.arange(len(block)) - first[own] + 0.5) / size[own]


def _training_events(plan: Plan) -> Iterator[tuple[System, xr.Dataset]]:
    """One store at a time. A series that too many of them cannot give is refused before training starts."""
    for name in plan.campaign.systems:
        series, samples, centralities = plan.series(name), [], []
        for path in plan.event_stores(name, "training"):
            events = read(schemas.EVENTS, path)
            samples.append(sample_of(events, series))
            centralities.append(_centralities(events.block.values))
            yield plan.learnt(name), events
        if missing := missing_classes(join_samples(samples), series, ranking=-np.concatenate(centralities)):
            causes = "; ".join(beyond_delta_f(name, one, classes) for one, classes in missing.items())
            raise NoResult(f"in much of the prior, {causes}. The events are kept")


def surrogate(plan: Plan) -> None:
    campaign, path = plan.campaign, plan.surrogate()
    fine_tuning = plan.two_rounds and plan.branch == LAST
    checkpoint = Checkpoint(path.with_suffix(".checkpoint"), plan.key("surrogate"))
    network = train(
        _training_events(plan),
        plan.quantities,
        campaign.surrogate,
        campaign.chain,
        stream(campaign.seed, "surrogate"),
        read(schemas.SURROGATE, plan.branches[FIRST].surrogate()) if fine_tuning else None,
        checkpoint,
        scratch=plan.folder,
    )
    save(plan, network, schemas.SURROGATE, path)
    checkpoint.path.unlink(missing_ok=True)
