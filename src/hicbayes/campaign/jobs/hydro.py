"""The jobs that draw design points and run full events."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.plan import FIRST, Plan
from hicbayes.config import MOST_CHECK_POINTS
from hicbayes.design import latin_hypercube, posterior_draws, samples_of
from hicbayes.errors import HicbayesError
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.systems import System
from hicbayes.seeds import Block, blocks, stream
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree, write


def hypercube(plan: Plan, block: int, points: int, output: Path) -> None:
    design = latin_hypercube(plan.campaign.priors, points, stream(plan.campaign.seed, "design", block))
    write(design, schemas.DESIGN, output, plan.campaign)


def main_samples(plan: Plan) -> np.ndarray:
    """[sample, variable] of a branch's first posterior."""
    return samples_of(read_tree(schemas.POSTERIOR, plan.main_posterior()))


def second_design(plan: Plan) -> None:
    samples = main_samples(plan.branches[FIRST])
    write(posterior_draws(samples, stream(plan.campaign.seed, "draws")), schemas.DESIGN, plan.draws, plan.campaign)


def pool(plan: Plan) -> np.ndarray:
    """The second round's points. Hydrodynamics takes them from the start, and everything else from the end."""
    points, sizes = read(schemas.DESIGN, plan.draws).design.values, plan.campaign.observables
    needed = plan.campaign.design.posterior_points + MOST_CHECK_POINTS + sizes.held_out + sizes.points
    if len(points) < needed:
        raise HicbayesError(
            f"the second round needs {needed} draws, not {len(points)}: raise posterior.draws and design.redraw"
        )
    return points


def events(plan: Plan, system: System, name: str, runs: range, output: Path, device: str) -> None:
    from hicbayes.events import Run, simulate

    campaign, chosen = plan.campaign, plan.event_sets()[name]
    vectors = None
    if chosen.design is not None:
        vectors = pool(plan) if chosen.design == plan.draws else read(schemas.DESIGN, chosen.design).design.values

    def run(number: int) -> Run:
        point, part = divmod(number, chosen.blocks_per_point)
        if chosen.purpose == "training":
            seed = stream(campaign.seed, system.name, *chosen.labels, point)
            row, block = point, Block(system, chosen.per_point, seed, point)
        else:
            row, block = -1 - point, blocks(system, chosen.per_point, campaign.seed, *chosen.labels, point)[part]
        return Run(block, campaign.parameters if vectors is None else Parameters.from_vector(vectors[row]))

    if chosen.purpose == "fine":
        model = campaign.model.model_copy(update={"dx": campaign.model.dx / 2})
        campaign = campaign.model_copy(update={"model": model})
    write(simulate([run(number) for number in runs], campaign.model, device), schemas.EVENTS, output, campaign)


def full_events(plan: Plan, system: str, purpose: str) -> xr.Dataset:
    from hicbayes.events import join_events

    return join_events(read(schemas.EVENTS, path) for path in plan.event_stores(system, purpose))
