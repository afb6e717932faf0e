for round_ in [FIRST, LAST] if plan.two_rounds else [LAST]:

    rule:
        """The posterior at one theory uncertainty."""
        name:
            "first_posterior" if round_ == FIRST else "posterior"
        input:
            stores=plan.branches[round_].fitted_stores(),
        output:
            posterior=work_store(round_ + "posterior/baseline-{sigma_th}"),
        params:
            branch=round_,
            optional=round_ == LAST and (lambda wildcards: wildcards.sigma_th != f"{campaign.posterior.sigma_th[0]:g}"),
        log:
            log_file(round_ + "posterior/baseline-{sigma_th}-{key}"),
        resources:
            **requests("posterior"),
        conda:
            ENVIRONMENT
        script:
            "../scripts/posterior.py"


rule scenario:
    """The posterior of one scenario."""
    input:
        stores=lambda wildcards: branch_of(wildcards).fitted_stores(),
    output:
        posterior=work_store("{branch}posterior"),
    params:
        branch="{branch}",
        optional=True,
    log:
        log_file("{branch}posterior-{key}"),
    resources:
        **requests("posterior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/posterior.py"


rule evidence:
    """The log evidence on all points, for the scenarios that fit the baseline's data."""
    input:
        stores=lambda wildcards: branch_of(wildcards).fitted_stores(),
        posterior=lambda wildcards: branch_of(wildcards).main_posterior(),
    output:
        evidence=work_store("{branch}evidence"),
    params:
        optional=True,
    log:
        log_file("{branch}evidence-{key}"),
    resources:
        **requests("posterior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/evidence.py"
