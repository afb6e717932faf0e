import contextlib
import re

from snakemake.settings.types import DeploymentMethod

from hicbayes.campaign.needs import require
from hicbayes.campaign.plan import FIRST, LAST, WORK
from hicbayes.campaign.snapshot import plan_of
from hicbayes.campaign.starting import PAGES, VALIDATION_PAGES, Start, report_despite_failures
from hicbayes.support.errors import HicbayesError


@contextlib.contextmanager
def plain_errors():
    try:
        yield
    except HicbayesError as error:
        raise WorkflowError(str(error)) from None


with plain_errors():
    if "snapshot" in config:  # a cluster's job, which reads this file again
        start, plan = None, plan_of(config["snapshot"])
    else:
        start = Start(config, workflow.configfiles)
        plan, config["snapshot"] = start.plan, start.snapshot.for_jobs()
        for remark in start.remarks:
            logger.warning(remark)
campaign = plan.campaign
WITH_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method


onstart:
    with plain_errors():
        jobs = {job.rule.name: job for job in workflow.dag.needrun_jobs()}
        require({rule: job.resources for rule, job in jobs.items()}, campaign.device, workflow.local_exec, WITH_CONDA)
        for_jobs = start.begin(Path(workflow.main_snakefile), workflow.dag_settings.targets)
    # Snakemake passes these on to a cluster's jobs, in place of the files that the user may edit meanwhile.
    workflow.config_settings.configfiles, workflow.config_settings.config_args = [for_jobs.absolute()], None


onerror:
    with plain_errors():
        if report_despite_failures(config["snapshot"]):
            logger.warning(f"{plan.folder}/report.html was written all the same, and shows what has failed.")


wildcard_constraints:
    branch="|".join(re.escape(branch) or ".{0}" for branch in plan.branches),
    system=r"\w+",
    key="[0-9a-f]{8}",


def force_stale_targets(wildcards):
    """An input function without files: Snakemake knows its targets only once it builds the graph of jobs."""
    if start:
        workflow.dag.forcefiles.update(start.stale(workflow.dag_settings.targets))
    return []


def branch_of(wildcards):
    return plan.branches[wildcards.branch]


def in_a_scenario(wildcards):
    return wildcards.branch not in (FIRST, LAST)


def work_store(name):
    """The key is a hash of all that the store depends on, so a change asks for a new file."""
    return directory(plan.folder / WORK / f"{name}-{{key}}.zarr")


def log_file(name):
    return plan.folder / "logs" / f"{name}.log"
