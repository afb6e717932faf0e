from hicbayes.campaign.running import job, start_jax

with job(snakemake) as plan:
    start_jax("cpu")
    from hicbayes.campaign.jobs.posterior import evidence

    evidence(plan.branches[snakemake.wildcards.branch])
