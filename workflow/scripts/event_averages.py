from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.averages import event_averages

    event_averages(plan.branches[snakemake.wildcards.branch], snakemake.wildcards.system)
