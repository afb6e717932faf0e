rule report:
    """The page, its figures and the tables."""
    input:
        posteriors=rules.posterior.output,
        emulators=rules.posterior.input.emulators,
        observables=rules.posterior.input.observables,
        settings=plan.settings_file("report"),
    output:
        page=plan.folder / "report.html",
        summary=plan.folder / "summary.csv",
        validation=plan.folder / "validation.csv",
        figures=directory(plan.folder / "figures"),
    log:
        log_file("report"),
    resources:
        **requests("report"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
