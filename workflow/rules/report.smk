FITS = [
    *plan.posteriors().values(),
    *plan.fitted_stores(),
    *(scenario.main_posterior() for scenario in plan.scenarios.values()),
    *(rival.evidence() for rival in plan.rivals()),
]


rule report:
    """The page, its figures and the tables. With them it publishes all stores, in place of the last result."""
    input:
        force_stale_targets,
        FITS,
    output:
        stamp=touch(plan.stamp()),
        pages=[update(plan.folder / name) for name in PAGES],
    log:
        log_file("report"),
    threads: 2
    resources:
        **requests("report"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"


rule publish:
    """One store alone, for a target that names it."""
    localrule: True
    input:
        force_stale_targets,
        lambda wildcards: plan.stores[plan.folder / f"{wildcards.store}.zarr"],
    output:
        store=update(directory(plan.folder / "{store}.zarr")),
    wildcard_constraints:
        store="|".join(re.escape(str(path.relative_to(plan.folder).with_suffix(""))) for path in plan.stores),
    log:
        log_file("publish/{store}"),
    script:
        "../scripts/publish.py"
