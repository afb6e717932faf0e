from hicbayes.campaign.running import device_of, job, start_jax

with job(snakemake) as plan:
    start_jax(device_of(snakemake, plan))
    from hicbayes.campaign.jobs.observables import observables

    observables(plan.branches[snakemake.wildcards.branch], snakemake.wildcards.system, snakemake.threads)
