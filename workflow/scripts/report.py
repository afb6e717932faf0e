from hicbayes.campaign.running import job

with job(snakemake) as plan:
    from hicbayes.campaign.jobs.reporting import report

    report(plan, snakemake.config["snapshot"]["config_file"], cores=snakemake.threads)
