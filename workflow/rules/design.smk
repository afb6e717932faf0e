rule design:
    """One block of the Latin hypercube."""
    localrule: True
    output:
        design=directory(plan.hypercube(r"{block,\d+}", r"{points,\d+}")),
    log:
        log_file("design/{block}x{points}"),
    script:
        "../scripts/design.py"


# Once drawn, the points have no rule, so that a changed first posterior cannot redraw them.
if plan.two_rounds and not plan.draws.exists():

    rule second_design:
        """The second round's points, from the first posterior."""
        localrule: True
        input:
            posterior=plan.branches[FIRST].main_posterior(),
        output:
            draws=directory(plan.draws),
        log:
            log_file("design/posterior"),
        script:
            "../scripts/second_design.py"
