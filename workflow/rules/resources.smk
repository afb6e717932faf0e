from hicbayes.campaign import costs
from hicbayes.campaign.running import asks_for_gpu
from hicbayes.surrogate.nodes import interpolated_parameters

ENVIRONMENT = "../../envs/compiler.yaml"


def frozen_plan():
    """Snakemake asks for a job's resources as it starts the job, when the user may have edited a file."""
    return start.frozen if start else plan


def averaging_threads(wildcards):
    """A second core, if no other system's job could use it, or if initial states are found anew at each point."""
    own = frozen_plan().branches[wildcards.get("branch", LAST)].campaign
    fresh = interpolated_parameters(own.chain, own.space, own.system(wildcards.system)) is None
    return 2 if fresh or len(own.systems) == 1 else 1


def requests(rule):
    """A cluster's time and memory for a job of this rule, and the estimate that `hicbayes status` adds up."""

    def cost(wildcards):
        given = {name: resource.raw for name, resource in workflow.get_rule(rule).resources.items()}
        return costs.estimate(frozen_plan(), rule, wildcards, on_gpu=campaign.device == "gpu" or asks_for_gpu(given))

    return {
        "runtime": lambda wildcards, attempt: costs.minutes_to_request(cost(wildcards), attempt),
        "mem_mb": lambda wildcards, attempt: costs.megabytes_to_request(cost(wildcards), attempt),
        "expected_seconds": lambda wildcards: cost(wildcards).seconds,
    }
