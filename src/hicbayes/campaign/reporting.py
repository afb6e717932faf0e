"""The jobs that write the two pages."""

import xarray as xr

from hicbayes.campaign.jobs import emulated_systems, full_events
from hicbayes.campaign.plan import Plan
from hicbayes.experiment.measurements import measurements
from hicbayes.report.page import write_report, write_validation
from hicbayes.report.results import Results, SystemResults
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree


def results_of(plan: Plan) -> Results:
    systems = {name: SystemResults(*stores, measurements(name)) for name, stores in emulated_systems(plan).items()}
    posteriors = {sigma_th: read_tree(schemas.POSTERIOR, path) for sigma_th, path in plan.posteriors().items()}
    return Results(plan.campaign, systems, posteriors)


def report(plan: Plan) -> None:
    write_report(results_of(plan), plan.folder)


def validation_report(plan: Plan) -> None:
    closures = xr.concat([read(schemas.CLOSURE, path) for path in plan.closures()], "truth")
    events = {system: full_events(plan, system, "median") for system in plan.campaign.systems}
    write_validation(results_of(plan), closures, events, plan.folder)
