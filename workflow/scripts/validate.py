from hicbayes.campaign import reporting
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    reporting.validation_report(plan)
