rule emulator:
    """Principal components and Gaussian processes of one system."""
    input:
        observables=lambda wildcards: branch_of(wildcards).observables(wildcards.system),
    output:
        emulator=work_store("{branch}emulator/{system}"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}emulator/{system}-{key}"),
    resources:
        **requests("emulator"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulator.py"
