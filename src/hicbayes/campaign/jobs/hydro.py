"""The jobs that draw design points and run full events."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.events import EVENT_CODE, EventSet, range_of
from hicbayes.campaign.jobs.stores import main_samples, pool
from hicbayes.campaign.plan import FIRST, Plan
from hicbayes.config import Campaign
from hicbayes.design import latin_hypercube, posterior_draws
from hicbayes.events.simulation import Run, simulate
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import narrowed
from hicbayes.physics.seeds import Block, blocks, stream
from hicbayes.store import schemas
from hicbayes.store.files import read, write
from hicbayes.support.source import code_digest


def hypercube_design(campaign: Campaign, block: int, points: int) -> xr.Dataset:
    return latin_hypercube(campaign.space.ranges, points, stream(campaign.seed, "design", block))


def hypercube(plan: Plan, block: int, points: int, output: Path) -> None:
    write(hypercube_design(plan.campaign, block, points), schemas.DESIGN, output, plan.campaign)


def second_design(plan: Plan) -> None:
    samples = main_samples(plan.branches[FIRST])
    write(
        posterior_draws(samples, plan.campaign.space.ranges, stream(plan.campaign.seed, "draws")),
        schemas.DESIGN,
        plan.draws,
        plan.campaign,
    )


def runs_of(plan: Plan, system: System, chosen: EventSet, numbers: range, design: np.ndarray | None) -> list[Run]:
    """Without a design, all are at the check point."""
    seed = plan.campaign.seed

    def run(number: int) -> Run:
        point, part = divmod(number, chosen.blocks_per_point)
        if chosen.shared:
            row, block = point, blocks(system, chosen.per_point, seed, *chosen.labels)[part]
        elif chosen.purpose == "training":
            row, block = point, Block(system, chosen.per_point, stream(seed, system.name, *chosen.labels, point), point)
        else:
            row = -1 - chosen.skipped - point
            block = blocks(system, chosen.per_point, seed, *chosen.labels, point)[part]
        return Run(block, narrowed(plan.check_point if design is None else plan.campaign.space.at(design[row]), system))

    return [run(number) for number in numbers]


def settings_for(plan: Plan, chosen: EventSet) -> Campaign:
    model = plan.campaign.model
    dx = model.dx / 2 if chosen.purpose == "fine" else model.dx
    return plan.campaign.model_copy(update={"model": model.model_copy(update={"dx": dx})})


def run_set(plan: Plan, chosen: EventSet, runs: list[Run], device: str) -> xr.Dataset:
    return simulate(runs, settings_for(plan, chosen).model, device).assign_attrs(event_code=code_digest(EVENT_CODE))


def events(plan: Plan, system: System, name: str, output: Path, device: str) -> None:
    chosen, design = plan.event_sets()[name], None
    if chosen.design is not None:
        design = pool(plan) if chosen.design == plan.draws else read(schemas.DESIGN, chosen.design).design.values
    runs = runs_of(plan, system, chosen, range_of(output), design)
    write(run_set(plan, chosen, runs, device), schemas.EVENTS, output, settings_for(plan, chosen))
