from pathlib import Path

from hicbayes.campaign import validation
from hicbayes.campaign.running import job, start_jax

with job(snakemake) as plan:
    start_jax("cpu")
    numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.end))
    validation.closures(plan, numbers, Path(snakemake.output.closure))
