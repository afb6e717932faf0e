rule emulator:
    """Principal components and Gaussian processes of one system."""
    input:
        observables=plan.observables("{system}", "{round}"),
        settings=plan.settings_file("emulator"),
    output:
        emulator=directory(plan.emulator("{system}", "{round}")),
    log:
        log_file("{round}emulator/{system}"),
    resources:
        **requests("emulator"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulator.py"
