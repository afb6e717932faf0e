EVENT_SETS = plan.event_sets()


def design_of(wildcards):
    design = EVENT_SETS[wildcards.set].design
    if design in (None, plan.draws, plan.truths):
        return design or []
    return ancient(design)  # a hypercube drawn again is the same one


rule events:
    """Full events for a range of design points. The path holds a hash of the physics settings and code."""
    input:
        design=design_of,
    output:
        events=directory(plan.events_folder / "{system}" / "{set}" / r"{first,\d+}-{end,\d+}.zarr"),
    log:
        log_file("events/{system}/{set}/{first}-{end}"),
    resources:
        **requests("events"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/events.py"
