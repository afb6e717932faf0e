"""The job that writes the pages, and publishes the result."""

from collections.abc import Mapping
from pathlib import Path

import xarray as xr

from hicbayes.campaign.jobs.stores import full_events
from hicbayes.campaign.plan import Plan
from hicbayes.campaign.result import finished_stores, publish
from hicbayes.config.campaign import BASELINE
from hicbayes.experiment.measurements import measurements
from hicbayes.report.checks import Validation, validation_of
from hicbayes.report.fit import Failure, Fit, fit_name
from hicbayes.report.page import write_report
from hicbayes.report.results import Results, SystemResults
from hicbayes.store import schemas
from hicbayes.store.atomic import scratch_for
from hicbayes.store.files import read, read_tree
from hicbayes.store.records import failure_of
from hicbayes.support.progress import log


def results_of(plan: Plan, crashed: Mapping[Path, str]) -> Results:
    campaign, rivals, fits, failures = plan.campaign, plan.rivals(), [], []
    systems = {
        name: SystemResults(
            read(schemas.EMULATOR, plan.emulator(name)),
            read(schemas.OBSERVABLES, plan.observables(name)),
            measurements(name, campaign),
        )
        for name in campaign.systems
    }

    def has_result(path: Path, name: str) -> bool:
        if (cause := crashed.get(path) or failure_of(path)) is not None:
            failures.append(Failure(name, cause))
        return cause is None

    for scenario, branch in {BASELINE: plan, **plan.scenarios}.items():
        for sigma_th, path in branch.posteriors().items():
            name, evidence = fit_name(scenario, sigma_th), None
            if path == plan.main_posterior() or has_result(path, name):
                compared = branch in rivals and path == branch.main_posterior()
                if compared and has_result(branch.evidence(), f"evidence of {name}"):
                    evidence = read(schemas.EVIDENCE, branch.evidence())
                fits.append(Fit(scenario, branch.campaign, sigma_th, read_tree(schemas.POSTERIOR, path), evidence))
    return Results(campaign, systems, fits, failures)


def _validation(plan: Plan, results: Results) -> Validation | None:
    """If the target `validate` has tested this very fit."""
    if not (plan.closures() and all(path.exists() for path in plan.validation_inputs())):
        return None
    closures = xr.concat([read(schemas.CLOSURE, path) for path in plan.closures()], "truth")
    systems = () if plan.campaign.tables else plan.campaign.systems
    return validation_of(results, closures, {name: full_events(plan, name, "median") for name in systems})


def report(plan: Plan, config_file: str, crashed: Mapping[Path, str] = {}, cores: int = 1) -> None:
    """`crashed` has the cause for each store of a scenario that is missing."""
    results, stores = results_of(plan, crashed), finished_stores(plan)
    with scratch_for(plan.folder / "report.html") as pages:
        verdicts = write_report(results, _validation(plan, results), config_file, list(stores), pages, cores)
        publish(plan, stores, pages, verdicts.failed)
    for name, one in (verdicts.main | verdicts.others).items():
        if one.verdict in ("fail", "warn"):
            log.warning(f"{one.verdict.upper()}, {name}: {one.words}")
