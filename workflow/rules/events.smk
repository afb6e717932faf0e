EVENT_SETS = plan.event_sets()
EVENTS = plan.folder / "events" / "{physics}" / "{system}" / "{set}" / "{first}-{end}.zarr"


def design_of(wildcards):
    design, store = EVENT_SETS[wildcards.set].design, Path(str(EVENTS).format(**wildcards))
    if design != plan.truths and store.exists():
        # An input that cannot be made leaves finished events without a rule, so nothing deletes them for a rerun.
        return store / "finished: delete this store to run it again"
    return design or []


rule events:
    """Full events for a range of design points. The path holds a hash of the physics settings and code."""
    input:
        design=design_of,
    output:
        events=directory(EVENTS),
    wildcard_constraints:
        physics=r"\w+",
        system=r"[\w-]+",
        first=r"\d+",
        end=r"\d+",
    log:
        log_file("events/{physics}/{system}/{set}/{first}-{end}"),
    priority: lambda wildcards: int(EVENT_SETS[wildcards.set].purpose == "training")  # the rest can run beside the training
    resources:
        **requests("events"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/events.py"
