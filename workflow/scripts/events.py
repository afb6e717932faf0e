from pathlib import Path

from hicbayes.campaign import jobs
from hicbayes.campaign.running import device_of, job

with job(snakemake) as plan:
    system, name = snakemake.wildcards.system, snakemake.wildcards.set
    runs = range(int(snakemake.wildcards.first), int(snakemake.wildcards.end))
    jobs.events(plan, system, name, runs, Path(snakemake.output.events), device_of(snakemake, plan))
