from pathlib import Path

from hicbayes.campaign import jobs
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    jobs.hypercube(plan, int(snakemake.wildcards.block), int(snakemake.wildcards.points), Path(snakemake.output.design))
