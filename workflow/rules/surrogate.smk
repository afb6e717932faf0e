rule surrogate:
    """Train the network on the events of all systems. A second round fine-tunes that of the first."""
    input:
        events=lambda wildcards: [
            path for system in campaign.systems for path in branch_of(wildcards).event_stores(system, "training")
        ],
        earlier=lambda wildcards: [plan.branches[FIRST].surrogate()] if plan.two_rounds and wildcards.branch == LAST else [],
    output:
        surrogate=work_store("{branch}surrogate"),
    params:
        optional=in_a_scenario,
    log:
        log_file("{branch}surrogate-{key}"),
    priority: 2
    resources:
        **requests("surrogate"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/surrogate.py"
