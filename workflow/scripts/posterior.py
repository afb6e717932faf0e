from pathlib import Path

from hicbayes.campaign.running import job, start_jax

with job(snakemake) as plan:
    start_jax("cpu")  # a step of the chains is too small to keep a GPU busy
    from hicbayes.campaign.jobs.posterior import posterior

    posterior(plan.branches[snakemake.params.branch], Path(snakemake.output.posterior))
