from hicbayes.campaign.plan import FIRST, LAST, Plan
from hicbayes.config import read_file, validate
from hicbayes.errors import HicbayesError

try:
    config.setdefault("name", [read_file(Path(path))["name"] for path in workflow.configfiles][-1])
    plan = Plan(validate(config, ", ".join(map(str, workflow.configfiles))))
except HicbayesError as error:
    raise WorkflowError(str(error)) from None
campaign = plan.campaign
ROUNDS = [FIRST, LAST] if plan.two_rounds else [LAST]
# A target must ask for these itself: Snakemake does not remake a missing input of a result that exists.
SETTINGS = [plan.settings_file(stage) for stage in ("surrogate", "observables", "emulator", "posterior", "report")]


wildcard_constraints:
    round="|".join(ROUNDS) if plan.two_rounds else ".{0}",
    system="|".join(campaign.systems),


def log_file(name):
    return plan.folder / "logs" / f"{name}.log"


rule settings:
    """Record what a stage depends on. Removing the old record makes a return to old settings a change too."""
    localrule: True
    output:
        plan.folder / "settings" / "{stage}" / "{key}.json",
    params:
        text=lambda wildcards: plan.settings(wildcards.stage),
        folder=lambda wildcards: plan.settings_file(wildcards.stage).parent,
    shell:
        "rm -f {params.folder:q}/*.json && echo {params.text:q} > {output:q}"
