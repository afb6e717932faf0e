from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.validation import truths

    truths(plan)
