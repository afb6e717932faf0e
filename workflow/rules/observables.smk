def if_from(source):
    """Three rules make the same stores. A pattern that matches nothing turns two of them off."""
    return r"\w+" if campaign.source == source else "(?!)"


rule observables:
    """Class averages of surrogate events at the emulator's points, and their numerical errors."""
    input:
        surrogate=lambda wildcards: branch_of(wildcards).surrogate(),
        checks=lambda wildcards: branch_of(wildcards).event_stores(wildcards.system, "check", "coarse", "fine", "depth"),
        draws=lambda wildcards: [plan.draws] if plan.two_rounds and wildcards.branch != FIRST else [],
    output:
        observables=work_store("{branch}observables/{system}"),
    wildcard_constraints:
        system=if_from("network"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}observables/{system}-{key}"),
    threads: averaging_threads
    resources:
        **requests("observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/observables.py"


rule event_averages:
    """Without a network: class averages of the full events at each point of the design."""
    input:
        events=lambda wildcards: branch_of(wildcards).event_stores(wildcards.system, "training", "coarse", "fine"),
        designs=lambda wildcards: [own.design for *_, own in branch_of(wildcards).event_folders(wildcards.system, "training")],
    output:
        observables=work_store("{branch}observables/{system}"),
    wildcard_constraints:
        system=if_from("hydrodynamics"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}observables/{system}-{key}"),
    resources:
        **requests("event_averages"),
    script:
        "../scripts/event_averages.py"


rule import_runs:
    """Another code's tables, in place of any events."""
    localrule: True
    output:
        observables=work_store("{branch}observables/{system}"),
    wildcard_constraints:
        system=if_from("runs"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}observables/{system}-{key}"),
    resources:
        **requests("import_runs"),
    script:
        "../scripts/import_runs.py"
