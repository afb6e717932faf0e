from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.emulator import emulator

    emulator(plan.branches[snakemake.wildcards.branch], snakemake.wildcards.system)
