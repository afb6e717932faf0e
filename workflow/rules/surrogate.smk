rule surrogate:
    """Train the network on the events of all systems. A second round fine-tunes that of the first."""
    input:
        events=lambda wildcards: [
            path for system in campaign.systems for path in branch_of(wildcards).event_stores(system, "training")
        ],
        earlier=lambda wildcards: [plan.branches[FIRST].surrogate()] if plan.two_rounds and wildcards.branch == LAST else [],
        settings=lambda wildcards: branch_of(wildcards).settings_file("surrogate"),
    output:
        surrogate=directory(BRANCH + "surrogate.zarr"),
    log:
        log_file("{branch}surrogate"),
    priority: 2
    resources:
        **requests("surrogate"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/surrogate.py"
