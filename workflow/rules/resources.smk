from hicbayes.campaign import costs
from hicbayes.campaign.survey import record_start
from hicbayes.errors import HicbayesError
from hicbayes.store.atomic import remove_leftovers

ENVIRONMENT = "../../envs/compiler.yaml"


def requests(rule):
    """A cluster's time and memory for a job of this rule, and the estimate that `hicbayes status` adds up."""

    def cost(wildcards):
        return costs.estimate(plan, rule, wildcards)

    return {
        "runtime": lambda wildcards, attempt: costs.minutes_to_request(cost(wildcards), attempt),
        "mem_mb": lambda wildcards, attempt: costs.megabytes_to_request(cost(wildcards), attempt),
        "expected_seconds": lambda wildcards: cost(wildcards).seconds,
    }


onstart:
    remove_leftovers(plan.folder)
    try:
        record_start(plan.folder, config, Path(workflow.main_snakefile), workflow.dag_settings.targets)
    except HicbayesError as error:
        raise WorkflowError(str(error)) from None
