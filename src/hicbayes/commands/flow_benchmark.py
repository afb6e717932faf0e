"""hicbayes flow-benchmark"""

import argparse

from hicbayes.campaign.running import start_jax
from hicbayes.flow_benchmark.events import freeze
from hicbayes.support.progress import log


def run(options: argparse.Namespace) -> None:
    freeze(store := options.out / "events.zarr", options.seed)
    start_jax("cpu")
    from hicbayes.flow_benchmark.outputs import write_fits

    checks = write_fits(store, options.seed)
    shown = ["scenario", "parameter", "mean", "q05", "q95", "chi2", "p_value"]
    print(checks[shown].to_string(index=False, float_format="{:.4f}".format))
    log.info(f"Wrote summary.csv, checks.csv, observations.csv and scenarios.png in {options.out}")
