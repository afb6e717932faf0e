"""One module for each command of `hicbayes`, with a function run(options)."""

import argparse

from hicbayes.config import Campaign, load
from hicbayes.config.loading import with_a_model


def settings_of(options: argparse.Namespace, *assignments: str) -> Campaign:
    flags = [f"{name}={value}" for name in ("seed", "device") if (value := getattr(options, name)) is not None]
    return with_a_model(load(options.config, [*options.set, *flags, *assignments]))
