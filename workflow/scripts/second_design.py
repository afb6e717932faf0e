from hicbayes.campaign import jobs
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    jobs.second_design(plan)
