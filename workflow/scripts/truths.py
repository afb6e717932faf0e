from hicbayes.campaign import validation
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    validation.truths(plan)
