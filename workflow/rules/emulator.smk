# The systems share a machine's cores. A cluster has no such number, and its jobs take one each.
CORES = workflow.resource_settings.cores or 1


rule emulator:
    """Principal components and Gaussian processes of one system."""
    input:
        observables=lambda wildcards: branch_of(wildcards).observables(wildcards.system),
        settings=lambda wildcards: branch_of(wildcards).settings_file("emulator", wildcards.system),
    output:
        emulator=directory(BRANCH + "emulator/{system}.zarr"),
    log:
        log_file("{branch}emulator/{system}"),
    threads: max(1, min(4, CORES // len(campaign.systems)))
    resources:
        **requests("emulator"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulator.py"
