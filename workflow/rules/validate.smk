rule truths:
    """The points at which the analysis is put to the test."""
    localrule: True
    input:
        posterior=plan.main_posterior(),
        settings=plan.settings_file("validate"),
    output:
        design=directory(plan.truths),
    log:
        log_file("validate/truths"),
    script:
        "../scripts/truths.py"


rule truth_observables:
    """The model's output at those points, on collisions that the emulator has not seen."""
    input:
        design=plan.truths,
        surrogate=plan.surrogate(),
    output:
        observables=directory(plan.truth_observables("{system}")),
    log:
        log_file("validate/observables/{system}"),
    resources:
        **requests("truth_observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/truth_observables.py"


rule closure:
    """One posterior for each of a range of truths."""
    input:
        truths=[plan.truth_observables(system) for system in campaign.systems],
        stores=fitted_stores(plan),
        settings=plan.settings_file("closure"),
    output:
        closure=directory(plan.closure(r"{first,\d+}", r"{end,\d+}")),
    log:
        log_file("validate/closure/{first}-{end}"),
    resources:
        **requests("closure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/closure.py"


rule validation_report:
    """The page, its figures and closure.csv. The same section is added to report.html."""
    input:
        closures=plan.closures(),
        events=[path for system in campaign.systems for path in plan.event_stores(system, "median")],
        report=rules.report.output.summary,
    output:
        page=plan.folder / "validation.html",
        closure=plan.folder / "closure.csv",
        figures=directory(plan.folder / "validation-figures"),
    log:
        log_file("validate/page"),
    resources:
        **requests("validation_report"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/validate.py"
