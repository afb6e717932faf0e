from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.reporting import validation_report

    validation_report(plan)
