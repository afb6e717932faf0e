rule observables:
    """Class averages of surrogate events at the emulator's points, and their numerical errors."""
    input:
        surrogate=lambda wildcards: branch_of(wildcards).surrogate(),
        checks=lambda wildcards: branch_of(wildcards).event_stores(wildcards.system, "check", "coarse", "fine", "depth"),
        draws=lambda wildcards: [plan.draws] if plan.two_rounds and wildcards.branch != FIRST else [],
        settings=lambda wildcards: branch_of(wildcards).settings_file("observables", wildcards.system),
    output:
        observables=directory(BRANCH + "observables/{system}.zarr"),
    log:
        log_file("{branch}observables/{system}"),
    resources:
        **requests("observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/observables.py"
