import re

from hicbayes.campaign.checks import check
from hicbayes.campaign.plan import FIRST, LAST, PER_SYSTEM, Plan
from hicbayes.config import read_file, validate
from hicbayes.errors import HicbayesError

try:
    config.setdefault("name", [read_file(Path(path))["name"] for path in workflow.configfiles][-1])
    source = ", ".join(map(str, workflow.configfiles))
    plan = Plan(validate(config, source))
    for remark in check(plan, source):
        logger.warning(remark)
except HicbayesError as error:
    raise WorkflowError(str(error)) from None
campaign = plan.campaign
# A target must ask for these itself: Snakemake does not remake a missing input of a result that exists.
SETTINGS = plan.settings_files()
BRANCH = f"{plan.folder}/{{branch}}"


wildcard_constraints:
    branch="|".join(re.escape(branch) or ".{0}" for branch in plan.branches),
    system=r"\w+",


def branch_of(wildcards):
    return plan.branches[wildcards.branch]


def log_file(name):
    return plan.folder / "logs" / f"{name}.log"


def fitted_stores(branch):
    """All that a likelihood is made from."""
    kinds = (branch.emulator, branch.observables, branch.basis)
    return list(dict.fromkeys(kind(system) for system in campaign.systems for kind in kinds))


rule settings:
    """Record what a stage depends on. Removing the old record makes a return to old settings a change too."""
    localrule: True
    output:
        BRANCH + r"settings/{stage,[a-z]+}/{part,\w+}-{key,\w+}.json",
    params:
        text=lambda wildcards: branch_of(wildcards).settings(wildcards.stage, wildcards.part if wildcards.stage in PER_SYSTEM else ""),
        prefix=lambda wildcards, output: str(output[0]).rpartition("-")[0],
    shell:
        "rm -f {params.prefix:q}-*.json && echo {params.text:q} > {output:q}"
