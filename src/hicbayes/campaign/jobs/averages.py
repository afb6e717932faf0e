"""The job that averages full events at each point of the design, in a campaign without a network."""

from pathlib import Path

import numpy as np

from hicbayes.campaign.jobs.stores import full_events, save
from hicbayes.campaign.plan import Plan
from hicbayes.design import as_design
from hicbayes.observables.classes import Sample, class_averages, data_index, join_samples
from hicbayes.observables.cuts import sample_of
from hicbayes.observables.errors import Error, compare, errors_dataset, mean_error, resolution_error, sampling_error
from hicbayes.store import schemas
from hicbayes.store.files import read

_JACKKNIFED_POINTS = 8


def resolution_errors(plan: Plan, system: str) -> dict[str, Error]:
    """By its name, if it is measured."""
    if not plan.campaign.events.paired:
        return {}
    series, (coarse, fine) = plan.series(system), (full_events(plan, system, purpose) for purpose in ("coarse", "fine"))
    return {
        "resolution": resolution_error(
            compare(sample_of(coarse, series), sample_of(fine, series), coarse.block.values, series)
        )
    }


def _samples_by_design(plan: Plan, system: str) -> dict[Path, tuple[list[Sample], np.ndarray]]:
    """The events at each point of each design, and their blocks, which are the same at all points."""
    series, found = plan.series(system), dict[Path, tuple[list[Sample], np.ndarray]]()
    for folder in plan.event_folders(system, "training"):
        stores, own = (read(schemas.EVENTS, path) for path in plan.stores_of(*folder)), folder[2]
        parts, blocks = zip(*((sample_of(events, series), events.block.values) for events in stores), strict=True)
        whole, block = join_samples(list(parts)), np.concatenate(blocks)[: own.per_point]
        samples = [whole.take(rows) for rows in np.arange(own.points * own.per_point).reshape(own.points, -1)]
        assert own.design
        if own.design in found:  # a block of events that was appended
            earlier, before = found[own.design]
            samples = [join_samples(list(pair)) for pair in zip(earlier, samples, strict=True)]
            block = np.r_[before, before.max() + 1 + block]
        found[own.design] = samples, block
    return found


def event_averages(plan: Plan, system: str) -> None:
    series, by_design = plan.series(system), _samples_by_design(plan, system)
    points = np.vstack([read(schemas.DESIGN, path).design.values[: len(own)] for path, (own, _) in by_design.items()])
    samples, block = [sample for own, _ in by_design.values() for sample in own], next(iter(by_design.values()))[1]
    sampling = mean_error([sampling_error(sample, block, series) for sample in samples[-_JACKKNIFED_POINTS:]])
    result = as_design(points, plan.campaign.space.ranges).merge(data_index(series))
    result = result.assign(
        value=(("point", "datum"), np.array([class_averages(sample, series) for sample in samples])),
        held_out=("point", np.arange(len(points)) < plan.held_out(sum(plan.campaign.design.points))),
    )
    errors = errors_dataset({"sampling": sampling} | resolution_errors(plan, system), [])
    save(plan, result.merge(errors), schemas.OBSERVABLES, plan.observables(system))
