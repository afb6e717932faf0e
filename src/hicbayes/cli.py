"""The `hicbayes` command. It imports nothing heavy until it knows what to do."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module, metadata
from pathlib import Path

from hicbayes.support.errors import HicbayesError


def _times(text: str) -> list[float]:
    return sorted({float(word) for word in text.split(",")})


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="hicbayes", description="Heavy-ion collisions and their inference. A whole campaign is run by `snakemake`."
    )
    root.add_argument("--version", action="version", version=f"hicbayes {metadata.version('hicbayes')}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, runs_model: bool = True) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        if runs_model:
            own.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
            own.add_argument("--seed", type=int, metavar="N", help="sets every random number")
            own.add_argument("--device", choices=["auto", "cpu", "gpu"], help="`gpu` never falls back (default: auto)")
            own.add_argument(
                "--set",
                action="append",
                default=[],
                metavar="NAME=VALUE",
                help="a parameter or a dotted key; repeatable",
            )
        return own

    simulate = command("simulate", "Run full events at one parameter point: DIR/events.zarr and DIR/observables.csv.")
    states = command("initial-states", "Sample minimum-bias initial states alone: DIR/initial_states.csv.")
    for own, count in (simulate, 400), (states, 10_000):
        own.add_argument(
            "--system",
            help="AuAu200, PbPb2760, PbPb5020, XeXe5440 or one of `collisions` (default: the config's first)",
        )
        own.add_argument(
            "--events", type=int, default=count, metavar="N", help=f"minimum-bias events (default: {count})"
        )
        own.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")

    evolve = command(
        "evolve", "Run your own initial profiles: DIR/events.zarr, hadrons.csv and, for many, observables.csv."
    )
    evolve.add_argument(
        "profiles",
        type=Path,
        nargs="+",
        metavar="PROFILE",
        help="a text, .npy or HDF5 file of one or more, or a folder",
    )
    evolve.add_argument("--dx", type=float, metavar="FM", help="the spacing of the grid, if the file does not give it")
    evolve.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    evolve.add_argument("--snapshots", type=_times, default=[], metavar="2,5,8", help="times in fm for DIR/fields.zarr")
    meaning = evolve.add_mutually_exclusive_group()
    meaning.add_argument(
        "--entropy", type=float, metavar="NORM", help="the grid, times NORM, is tau_0 s in fm^-2, as from TRENTo"
    )
    meaning.add_argument(
        "--energy", type=float, metavar="NORM", help="the grid, times NORM, is e in GeV/fm^3, or tau e if it streams"
    )
    evolve.add_argument("--order", choices=["yx", "xy"], default="yx", help="xy if a row is one x (default: yx)")
    evolve.add_argument("--system", help="whose cuts observables.csv takes (default: the config's first)")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for own in simulate, states, evolve:
        own.add_argument("--cores", type=int, default=cores, metavar="N", help="CPU cores to use (default: all)")

    predict = command("predict", "Print the observables over the posterior, with errors and intervals, as CSV.", False)
    predict.add_argument(
        "campaign", type=Path, help="a campaign's name or folder, or `reference`, which comes with hicbayes"
    )
    predict.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="predict at one point: the median, with this moved",
    )

    init = command("init", "Start a campaign folder, in which `snakemake` then runs.", False)
    init.add_argument("folder", type=Path, metavar="DIR", help="files that it already holds are kept")

    command("doctor", "Say what works on this machine, and how to install what does not.", False)

    status = command("status", "Show what is done, what is left and what failed.", False)
    status.add_argument("campaign", type=Path, help="a campaign's name, or its folder")

    data = command("import-data", "Print one series of a HEPData table as CSV, in the columns of `data.files`.", False)
    data.add_argument("file", type=Path, help="a YAML, CSV, JSON or YODA export, or a plain table; also .gz")
    data.add_argument(
        "--table", metavar="NAME", help="a YODA object or one of several tables, by name or by index from 0"
    )
    data.add_argument("--column", metavar="NAME", help="a dependent variable, by name or by index from 0")
    data.add_argument("--system", default="", help="what to write in the column `system`")
    data.add_argument("--observable", default="", help="what to write in the column `observable`")
    data.add_argument(
        "--scale", type=float, metavar="X", help="multiplies values and errors, in place of their unit's factor"
    )

    benchmark = command(
        "flow-benchmark", "Run the synthetic benchmark of conditional inference: DIR/summary.csv.", False
    )
    benchmark.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    benchmark.add_argument("--seed", type=int, default=1, metavar="N", help="of the synthetic events (default: 1)")
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hicbayes").setLevel(logging.INFO)
    try:
        import_module(f"hicbayes.commands.{options.command.replace('-', '_')}").run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
    except (HicbayesError, OSError) as error:
        sys.exit(f"hicbayes: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
