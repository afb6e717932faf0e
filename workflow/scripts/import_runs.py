from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.runs import import_runs

    import_runs(plan.branches[snakemake.wildcards.branch], snakemake.wildcards.system)
