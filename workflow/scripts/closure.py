from pathlib import Path

from hicbayes.campaign.running import job, start_jax

with job(snakemake) as plan:
    start_jax("cpu")
    from hicbayes.campaign.jobs.validation import closures

    closures(plan, range(int(snakemake.wildcards.first), int(snakemake.wildcards.end)), Path(snakemake.output.closure))
