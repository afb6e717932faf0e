from hicbayes.campaign.running import device_of, job, start_jax

with job(snakemake) as plan:
    start_jax(device_of(snakemake, plan))
    from hicbayes.campaign.jobs.surrogate import surrogate

    surrogate(plan.branches[snakemake.wildcards.branch])
