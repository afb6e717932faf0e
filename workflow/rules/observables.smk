rule observables:
    """Class averages of surrogate events at the emulator's points, and their numerical errors."""
    input:
        surrogate=lambda wildcards: branch_of(wildcards).surrogate(),
        checks=lambda wildcards: branch_of(wildcards).event_stores(wildcards.system, "check", "coarse", "fine", "depth"),
        draws=lambda wildcards: [plan.draws] if plan.two_rounds and wildcards.branch != FIRST else [],
    output:
        observables=work_store("{branch}observables/{system}"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}observables/{system}-{key}"),
    resources:
        **requests("observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/observables.py"
