from pathlib import Path

from hicbayes.campaign.running import job, start_jax

with job(snakemake):
    start_jax("cpu")
    from hicbayes.flow_benchmark.outputs import write_fits

    write_fits(Path(snakemake.input.events), snakemake.params.seed)
