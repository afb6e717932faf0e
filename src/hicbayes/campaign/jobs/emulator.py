"""The job that fits an emulator."""

from hicbayes.campaign.jobs.stores import save
from hicbayes.campaign.plan import Plan
from hicbayes.emulator.fitting import fit
from hicbayes.store import schemas
from hicbayes.store.files import read


def emulator(plan: Plan, system: str) -> None:
    campaign, observables = plan.campaign, read(schemas.OBSERVABLES, plan.observables(system))
    save(plan, fit(observables, campaign.priors, campaign.emulator), schemas.EMULATOR, plan.emulator(system))
