"""The job that turns another code's tables into the store that an emulator learns from."""

import numpy as np

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import Plan
from hicbayes.design import as_design
from hicbayes.experiment.runs import common_rows
from hicbayes.observables.classes import data_index
from hicbayes.observables.errors import Error, errors_dataset
from hicbayes.physics.seeds import stream
from hicbayes.store import schemas


def import_runs(plan: Plan, system: str) -> None:
    """The held-out points come first, and are those of the other systems as far as the designs agree."""
    campaign, index, tables = plan.campaign, data_index(plan.series(system)), plan.campaign.tables
    table, rng = tables[system], np.random.default_rng(stream(campaign.seed, "held out"))
    common = common_rows(tables).sample(frac=1, random_state=rng)
    others = rng.permutation(table.design.index.difference(common[system]))
    rows, count = [*common[system], *others], plan.held_out(min(len(own.design) for own in tables.values()))

    design = table.design.loc[rows].reindex(columns=list(campaign.space.variables))
    for name, other in tables.items():  # a closure test needs the other systems' parameters at the same points
        design = design.fillna(other.design.loc[common[name]].set_axis(common[system]))
    design = design.fillna(dict(campaign.space.point()))
    values, errors = table.values.loc[rows].to_numpy(), table.errors.loc[rows].to_numpy()
    noise = np.mean((errors / np.where(index.logarithmic, values, 1)) ** 2, axis=0)
    result = as_design(design.to_numpy(), campaign.space.ranges).merge(index)
    result = result.assign(
        value=(("point", "datum"), values),
        held_out=("point", np.arange(len(rows)) < count),
        noise=(("datum", "other_datum"), np.diag(noise)),
    )
    none_shared = errors_dataset({"sampling": Error(0 * noise, np.diag(0 * noise))}, [])
    save(plan, result.merge(none_shared), schemas.OBSERVABLES, plan.observables(system))
