from pathlib import Path

from hicbayes.campaign.running import device_of, job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.hydro import events

    wildcards = snakemake.wildcards
    branch, system = plan.behind(wildcards.physics, wildcards.collision)
    events(branch, system, wildcards.set, Path(snakemake.output.events), device_of(snakemake, plan))
