from hicbayes.campaign import jobs
from hicbayes.campaign.running import job, start_jax

with job(snakemake) as plan:
    start_jax("cpu")  # a step of NUTS is too small to keep a GPU busy
    jobs.posterior(plan, snakemake.params.round)
