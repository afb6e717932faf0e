rule observables:
    """Class averages of surrogate events at the emulator's points, and their numerical errors."""
    input:
        surrogate=plan.surrogate("{round}"),
        checks=lambda wildcards: [
            path
            for purpose in ("check", "coarse", "fine")
            if purpose != "check" or wildcards.round == LAST
            for path in plan.event_stores(wildcards.system, purpose)
        ],
        draws=lambda wildcards: [plan.draws] if plan.two_rounds and wildcards.round == LAST else [],
        settings=plan.settings_file("observables"),
    output:
        observables=directory(plan.observables("{system}", "{round}")),
    log:
        log_file("{round}observables/{system}"),
    resources:
        **requests("observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/observables.py"
