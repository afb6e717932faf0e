rule report:
    """The page, its figures and the tables."""
    input:
        posteriors=list(plan.posteriors().values()),
        stores=fitted_stores(plan),
        scenarios=[scenario.main_posterior() for scenario in plan.scenarios.values()],
        evidences=[rival.evidence() for rival in plan.rivals()],
        settings=plan.settings_file("report"),
    output:
        page=plan.folder / "report.html",
        summary=plan.folder / "summary.csv",
        validation=plan.folder / "validation.csv",
        scenarios=plan.folder / "scenarios.csv",
        figures=directory(plan.folder / "figures"),
    log:
        log_file("report"),
    resources:
        **requests("report"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
