from hicbayes.campaign import jobs
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    jobs.emulator(plan, snakemake.wildcards.system, snakemake.wildcards.round)
