from hicbayes.support.source import code_digest

BENCHMARK = Path("results/flow-benchmark")

# Once frozen, the events have no rule, so that not even a forced run can replace them.
if not (BENCHMARK / "events.zarr").exists():

    rule flow_benchmark_events:
        """The synthetic events, as Q vectors."""
        localrule: True
        output:
            events=directory(BENCHMARK / "events.zarr"),
        log:
            BENCHMARK / "logs" / "events.log",
        script:
            "../scripts/flow_benchmark_events.py"


rule flow_benchmark:
    """The synthetic benchmark of conditional inference: the same events under each assumption."""
    localrule: True
    input:
        events=BENCHMARK / "events.zarr",
    output:
        [BENCHMARK / name for name in ("summary.csv", "checks.csv", "observations.csv", "scenarios.png")],
    params:
        seed=campaign.seed,
        code=code_digest("flow_benchmark.outputs"),
    log:
        BENCHMARK / "logs" / "fits.log",
    script:
        "../scripts/flow_benchmark.py"
