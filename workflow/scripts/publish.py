from pathlib import Path

from hicbayes.campaign.result import publish_alone
from hicbayes.campaign.running import job

with job(snakemake) as plan:
    publish_alone(plan, Path(snakemake.output.store))
