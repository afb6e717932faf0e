from hicbayes.campaign import costs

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
