from hicbayes.campaign import jobs
from hicbayes.campaign.running import device_of, job, start_jax

with job(snakemake) as plan:
    start_jax(device_of(snakemake, plan))
    jobs.surrogate(plan, snakemake.wildcards.round)
