from pathlib import Path

from hicbayes.campaign.running import device_of, job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.hydro import events

    wildcards = snakemake.wildcards
    runs, output = range(int(wildcards.first), int(wildcards.end)), Path(snakemake.output.events)
    events(*plan.behind(wildcards.physics, wildcards.system), wildcards.set, runs, output, device_of(snakemake, plan))
