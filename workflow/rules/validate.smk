rule truths:
    """The points at which the analysis is put to the test."""
    localrule: True
    input:
        posterior=plan.main_posterior(),
    output:
        design=directory(plan.truths),
    log:
        log_file(f"validate/design-{plan.key('validate')}"),
    script:
        "../scripts/truths.py"


rule truth_observables:
    """The model's output at those points, on collisions that the emulator has not seen."""
    input:
        design=plan.truths,
        surrogate=plan.networks(),
        events=lambda wildcards: plan.event_stores(wildcards.system, "truth"),
    output:
        observables=work_store("validate/observables/{system}"),
    log:
        log_file("validate/observables/{system}-{key}"),
    threads: averaging_threads
    resources:
        **requests("truth_observables"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/truth_observables.py"


rule closure:
    """One posterior for each of a range of truths."""
    input:
        truths=plan.truths_of_network(),
        stores=plan.fitted_stores(),
    output:
        closure=work_store(r"validate/closure/{first,\d+}-{end,\d+}"),
    log:
        log_file("validate/closure/{first}-{end}-{key}"),
    resources:
        **requests("closure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/closure.py"


rule validation_report:
    """The report again, with the validation, which also gets a page of its own."""
    input:
        force_stale_targets,
        validation=plan.validation_inputs(),
        report=rules.report.output.stamp,
        fits=FITS,
    output:
        stamp=touch(plan.stamp(validated=True)),
        pages=[update(plan.folder / name) for name in VALIDATION_PAGES],
    log:
        log_file("validate/page"),
    threads: 2
    resources:
        **requests("validation_report"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
