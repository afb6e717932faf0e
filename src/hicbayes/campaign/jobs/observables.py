"""The jobs that average surrogate events, and measure the numerical errors of those averages."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from hicbayes.campaign.jobs.averages import resolution_errors
from hicbayes.campaign.jobs.stores import full_events, pool, save
from hicbayes.campaign.plan import FIRST, Plan
from hicbayes.config import MOST_CHECK_POINTS
from hicbayes.design import as_design, latin_hypercube
from hicbayes.design.placement import covering
from hicbayes.observables.classes import Sample
from hicbayes.observables.cuts import sample_of
from hicbayes.observables.errors import (
    Comparison,
    Error,
    compare,
    errors_dataset,
    surrogate_error,
)
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.seeds import stream
from hicbayes.store import schemas
from hicbayes.store.files import join_events, read
from hicbayes.support.errors import NoResult
from hicbayes.support.progress import log
from hicbayes.surrogate.averages import Network, Sampling, as_averaged, averages
from hicbayes.surrogate.depth import LARGEST_EXCESS, worst_excess
from hicbayes.surrogate.training import from_dataset

# A first round only places the second's points, so it averages this part of the events, unless they are few.
_FIRST_ROUND_SHARE, _FEW_EVENTS = 1 / 4, 4000


def _emulator_points(plan: Plan) -> xr.Dataset:
    campaign, sizes, ranges = plan.campaign, plan.campaign.observables, plan.campaign.space.ranges
    training = latin_hypercube(ranges, sizes.points, stream(campaign.seed, "emulator")).design.values
    if plan.two_rounds and plan.branch != FIRST:
        held_out, drawn = np.split(pool(plan)[::-1][MOST_CHECK_POINTS:], [sizes.held_out])
        training = np.concatenate([training, drawn[covering(drawn, campaign.space, sizes.points)]])
    else:
        held_out = latin_hypercube(ranges, sizes.held_out, stream(campaign.seed, "held out")).design.values
    points = np.concatenate([training, held_out])
    return as_design(points, ranges).assign(held_out=("point", np.arange(len(points)) >= len(training)))


def _network(plan: Plan) -> Network:
    return Network(*from_dataset(read(schemas.SURROGATE, plan.surrogate())), plan.campaign.chain)


def _averages(
    plan: Plan, network: Network, name: str, points: xr.Dataset, label: str, threads: int
) -> tuple[xr.Dataset, Error]:
    """Class averages at these points, on the collisions that `label` names, and the sampling error that they share."""
    campaign, sizes = plan.campaign, plan.campaign.observables
    events = sizes.events
    if plan.branch == FIRST:
        events = min(events, max(round(_FIRST_ROUND_SHARE * events), _FEW_EVENTS))
    sampling = Sampling(events, sizes.fresh_events, campaign.seed, label, threads)
    return averages(
        network, campaign.system(name), campaign.space, points, plan.series(name), plan.check_point, sampling
    )


def _events_by_point(plan: Plan, system: str, purpose: str, count: int) -> Iterator[xr.Dataset]:
    """Those of one point at a time, since a store can end within a point or hold many."""
    waiting: list[xr.Dataset] = []
    for path in plan.event_stores(system, purpose):
        events = join_events([*waiting, read(schemas.EVENTS, path)])
        whole = events.sizes["event"] // count * count
        yield from (events.isel(event=slice(start, start + count)) for start in range(0, whole, count))
        waiting = [events.isel(event=slice(whole, None))]


def observables(plan: Plan, system: str, threads: int) -> None:
    campaign, series, network = plan.campaign, plan.series(system), _network(plan)
    errors, checks = resolution_errors(plan, system), []

    def both_ways(events: xr.Dataset, collision: System) -> tuple[Sample, Sample]:
        return as_averaged(network, events, collision, campaign.space), sample_of(events, series)

    if plan.branch != FIRST:
        pairs = []
        for events in _events_by_point(plan, system, "check", campaign.events.check):
            pairs.append(both_ways(events, plan.learnt(system)))
            checks.append(compare(*pairs[-1], events.block.values, series))
        errors["surrogate"] = surrogate_error(checks)
        if campaign.system(system) != plan.learnt(system):
            _refuse_if_lost(both_ways(full_events(plan, system, "depth"), campaign.system(system)), pairs[0], system)
    result, sampling = _averages(plan, network, system, _emulator_points(plan), "averages", threads)
    result = result.merge(errors_dataset({"sampling": sampling} | errors, checks))
    save(plan, result, schemas.OBSERVABLES, plan.observables(system))


def _refuse_if_lost(new: tuple[Sample, Sample], familiar: tuple[Sample, Sample], system: str) -> None:
    quantity, ratio, least = worst_excess(new, familiar)
    finding = f"on the changed {system}, the surrogate misses `{quantity.name}` by {ratio:.2f} times its usual error"
    if least > LARGEST_EXCESS:
        raise NoResult(
            f"this scenario is refused: {finding}. Remove it, or put the nucleus under `collisions` in a campaign of "
            "its own, which trains the network on it"
        )
    log.info(f"at worst, {finding}")


def truth_observables(plan: Plan, system: str, threads: int) -> None:
    points = read(schemas.DESIGN, plan.truths)
    points = points.assign(held_out=("point", np.ones(points.sizes["point"], bool)))
    campaign, network, series, checks = plan.campaign, _network(plan), plan.series(system), list[Comparison]()
    result, sampling = _averages(plan, network, system, points, "truths", threads)
    errors = {"sampling": sampling}
    for events in _events_by_point(plan, system, "truth", campaign.validation.hydro_events):
        pair = as_averaged(network, events, plan.learnt(system), campaign.space), sample_of(events, series)
        checks.insert(0, compare(*pair, events.block.values, series))  # they ran from the design's end
    if checks:
        errors["paired"] = Error(0 * sampling.bias, np.nan_to_num([check.covariance for check in checks]).mean(axis=0))
    result = result.merge(errors_dataset(errors, checks))
    save(plan, result, schemas.OBSERVABLES, plan.truth_observables(system))
