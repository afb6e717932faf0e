from hicbayes.campaign.running import device_of, job, start_jax

with job(snakemake) as plan:
    start_jax(device_of(snakemake, plan))
    from hicbayes.campaign.jobs.observables import truth_observables

    truth_observables(plan, snakemake.wildcards.system, snakemake.threads)
