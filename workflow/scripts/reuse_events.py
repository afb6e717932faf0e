from pathlib import Path

from hicbayes.campaign.running import job
from hicbayes.store.atomic import copy

with job(snakemake):
    copy(Path(snakemake.input.events), Path(snakemake.output.events))
