from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.hydro import second_design

    second_design(plan)
