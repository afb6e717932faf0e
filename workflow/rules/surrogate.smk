rule surrogate:
    """Train the network on the events of all systems. A second round fine-tunes that of the first."""
    input:
        events=lambda wildcards: [
            path for system in campaign.systems for path in plan.event_stores(system, "training", wildcards.round)
        ],
        earlier=lambda wildcards: [plan.surrogate(FIRST)] if plan.two_rounds and wildcards.round == LAST else [],
        settings=plan.settings_file("surrogate"),
    output:
        surrogate=directory(plan.surrogate("{round}")),
    log:
        log_file("{round}surrogate"),
    priority: 1
    resources:
        **requests("surrogate"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/surrogate.py"
