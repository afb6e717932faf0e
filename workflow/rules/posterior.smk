for round_ in [FIRST, LAST] if plan.two_rounds else [LAST]:

    rule:
        """NUTS at one theory uncertainty."""
        name:
            "first_posterior" if round_ == FIRST else "posterior"
        input:
            stores=fitted_stores(plan.branches[round_]),
            settings=plan.branches[round_].settings_file("posterior"),
        output:
            posterior=directory(plan.branches[round_].baseline("{sigma_th}")),
        params:
            branch=round_,
        log:
            log_file(round_ + "posterior/{sigma_th}"),
        resources:
            **requests("posterior"),
        conda:
            ENVIRONMENT
        script:
            "../scripts/posterior.py"


rule scenario:
    """The posterior of one scenario."""
    input:
        stores=lambda wildcards: fitted_stores(branch_of(wildcards)),
        settings=lambda wildcards: branch_of(wildcards).settings_file("posterior"),
    output:
        posterior=directory(BRANCH + "posterior.zarr"),
    params:
        branch="{branch}",
    log:
        log_file("{branch}posterior"),
    resources:
        **requests("posterior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/posterior.py"


rule evidence:
    """The log evidence, for the baseline and the scenarios that fit the same data."""
    input:
        stores=lambda wildcards: fitted_stores(branch_of(wildcards)),
        posterior=lambda wildcards: branch_of(wildcards).main_posterior(),
        settings=lambda wildcards: branch_of(wildcards).settings_file("evidence"),
    output:
        evidence=directory(BRANCH + "evidence.zarr"),
    log:
        log_file("{branch}evidence"),
    resources:
        **requests("posterior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/evidence.py"
