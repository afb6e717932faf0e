from pathlib import Path

from hicbayes.campaign.running import job
from hicbayes.flow_benchmark.events import freeze

with job(snakemake) as plan:
    freeze(Path(snakemake.output.events), plan.campaign.seed)
