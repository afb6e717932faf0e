"""Snakemake's dry runs, each in a fork of one process that has imported the libraries, which is half of a run's time.

Each imports hicbayes itself anew, from where PYTHONPATH says.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "snakemake.cli",
        "snakemake.executors.dryrun",
        "pandas",
        "pydantic",
        "scipy.ndimage",
        "scipy.sparse",
        "scipy.special",
    ]
)


def _run(arguments, folder, environment, output):
    from snakemake.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    with Path(output).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    main(arguments)


def dry_run(arguments, folder, **environment):
    """As `subprocess.run` returns it, with both streams in `stdout`."""
    arguments = [*map(str, arguments), "--dry-run"]
    with tempfile.NamedTemporaryFile("r") as output:
        process = _FORKS.Process(target=_run, args=(arguments, folder, os.environ | environment, output.name))
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, output.read())
