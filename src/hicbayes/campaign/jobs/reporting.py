"""The jobs that write the pages."""

import xarray as xr

from hicbayes.campaign.jobs.hydro import full_events
from hicbayes.campaign.plan import Plan
from hicbayes.config.campaign import BASELINE
from hicbayes.experiment.measurements import measurements
from hicbayes.report.page import write_report, write_validation
from hicbayes.report.results import Fit, Results, SystemResults
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree


def results_of(plan: Plan) -> Results:
    campaign, rivals = plan.campaign, plan.rivals()
    systems = {
        name: SystemResults(
            read(schemas.EMULATOR, plan.emulator(name)),
            read(schemas.OBSERVABLES, plan.observables(name)),
            measurements(name, campaign),
        )
        for name in campaign.systems
    }
    fits = [
        Fit(
            name,
            branch.campaign,
            sigma_th,
            read_tree(schemas.POSTERIOR, path),
            read(schemas.EVIDENCE, branch.evidence()) if branch in rivals and path == branch.main_posterior() else None,
        )
        for name, branch in {BASELINE: plan, **plan.scenarios}.items()
        for sigma_th, path in branch.posteriors().items()
    ]
    return Results(campaign, systems, fits)


def report(plan: Plan) -> None:
    write_report(results_of(plan), plan.folder)


def validation_report(plan: Plan) -> None:
    closures = xr.concat([read(schemas.CLOSURE, path) for path in plan.closures()], "truth")
    events = {system: full_events(plan, system, "median") for system in plan.campaign.systems}
    write_validation(results_of(plan), closures, events, plan.folder)
