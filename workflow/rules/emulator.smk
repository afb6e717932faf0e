rule emulator:
    """Principal components and Gaussian processes of one system."""
    input:
        observables=lambda wildcards: branch_of(wildcards).observables(wildcards.system),
        settings=lambda wildcards: branch_of(wildcards).settings_file("emulator", wildcards.system),
    output:
        emulator=directory(BRANCH + "emulator/{system}.zarr"),
    log:
        log_file("{branch}emulator/{system}"),
    resources:
        **requests("emulator"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulator.py"
