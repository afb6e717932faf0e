from pathlib import Path

from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.hydro import hypercube

    hypercube(plan, int(snakemake.wildcards.block), int(snakemake.wildcards.points), Path(snakemake.output.design))
