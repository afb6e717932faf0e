"""The job that fits an emulator."""

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import Plan
from hicbayes.emulator.fitting import fit
from hicbayes.physics.numbers import variables_acting_on
from hicbayes.store import schemas
from hicbayes.store.files import read


def emulator(plan: Plan, system: str) -> None:
    campaign, observables = plan.campaign, read(schemas.OBSERVABLES, plan.observables(system))
    if campaign.tables:
        acting = list(campaign.tables[system].design)
    else:
        acting = variables_acting_on(campaign.system(system), campaign.space)
    save(plan, fit(observables, campaign.space, campaign.emulator, acting), schemas.EMULATOR, plan.emulator(system))
