EVENT_SETS = plan.event_sets()
EVENTS = plan.folder / "events" / "{physics}" / "{collision}" / "{set}" / "{first}-{end}.zarr"


wildcard_constraints:
    physics=r"[\w-]+",
    collision=r"[\w-]+",
    first=r"\d+",
    end=r"\d+",


def store_of(wildcards):
    return Path(str(EVENTS).format(**wildcards))


def unless_finished(wildcards, needed):
    """An input that cannot be made leaves finished events without a rule, so nothing deletes them for a rerun."""
    store = store_of(wildcards)
    return store / "finished: delete this store to run it again" if store.exists() else needed


def copy_elsewhere(wildcards):
    store = store_of(wildcards)
    return plan.behind(wildcards.physics, wildcards.collision)[0].copy_elsewhere(store) or store / "no other copy"


ruleorder: reuse_events > events


rule reuse_events:
    """Copy the same events from another campaign."""
    localrule: True
    input:
        events=lambda wildcards: unless_finished(wildcards, copy_elsewhere(wildcards)),
    output:
        events=directory(EVENTS),
    log:
        log_file("events/{physics}/{collision}/{set}/{first}-{end}"),
    script:
        "../scripts/reuse_events.py"


rule events:
    """Full events for a range of design points. The path holds a hash of the model's settings and revisions."""
    input:
        design=lambda wildcards: unless_finished(wildcards, EVENT_SETS[wildcards.set].design or []),
    output:
        events=directory(EVENTS),
    log:
        log_file("events/{physics}/{collision}/{set}/{first}-{end}"),
    priority: lambda wildcards: int(EVENT_SETS[wildcards.set].purpose == "training")  # the rest can run beside the training
    resources:
        **requests("events"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/events.py"
