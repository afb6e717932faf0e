for round_ in ROUNDS:

    rule:
        """NUTS for each theory uncertainty. They share one job, since compiling takes as long as sampling."""
        name:
            "first_posterior" if round_ == FIRST else "posterior"
        input:
            emulators=[plan.emulator(system, round_) for system in campaign.systems],
            observables=[plan.observables(system, round_) for system in campaign.systems],
            settings=plan.settings_file("posterior"),
        output:
            posteriors=[directory(path) for path in plan.posteriors(round_).values()],
        params:
            round=round_,
        log:
            log_file(f"{round_}posterior"),
        resources:
            **requests("posterior"),
        conda:
            ENVIRONMENT
        script:
            "../scripts/posterior.py"
