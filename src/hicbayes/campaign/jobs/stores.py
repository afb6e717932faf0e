"""Reading and writing that several jobs share."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.campaign.plan import Plan
from hicbayes.campaign.result import publish_if_first
from hicbayes.config import MOST_CHECK_POINTS
from hicbayes.design import samples_of
from hicbayes.store import schemas
from hicbayes.store.files import join_events, read, read_tree, write
from hicbayes.support.errors import HicbayesError


def save(plan: Plan, data: xr.Dataset | xr.DataTree, schema: schemas.Schema, path: Path) -> None:
    """A store in work/. It keeps its own name, by which a published copy is known."""
    data.attrs["source"] = str(path.relative_to(plan.folder))
    write(data, schema, path, plan.campaign)
    publish_if_first(plan, path)


def main_samples(plan: Plan) -> np.ndarray:
    """[sample, variable] of a branch's first posterior."""
    return samples_of(read_tree(schemas.POSTERIOR, plan.main_posterior()), plan.campaign.space.variables)


def pool(plan: Plan) -> np.ndarray:
    """The second round's points. Hydrodynamics takes them from the start, and everything else from the end."""
    points, sizes = read(schemas.DESIGN, plan.draws).design.values, plan.campaign.observables
    needed = plan.campaign.design.posterior_points + MOST_CHECK_POINTS + sizes.held_out + sizes.points
    if len(points) < needed:
        raise HicbayesError(
            f"the second round needs {needed} draws, not {len(points)}: raise posterior.draws and design.redraw"
        )
    return points


def full_events(plan: Plan, system: str, purpose: str) -> xr.Dataset:
    return join_events(read(schemas.EVENTS, path) for path in plan.event_stores(system, purpose))
