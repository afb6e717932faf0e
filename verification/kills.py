"""Kills one campaign at random, resumes it, and compares it with an unbroken one: `python -m verification.kills`."""

import argparse
import contextlib
import filecmp
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xarray as xr

from hicbayes.campaign import logs
from hicbayes.store.atomic import UNFINISHED
from verification import ROOT

JOB, SNAKEMAKE, BOTH = "the job", "Snakemake alone", "Snakemake and the job"


def command(config, *options):
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
    return [*snakemake, "--configfile", config, "--cores", "1", *options]


def start(folder, arguments):
    folder.mkdir(exist_ok=True)
    with (folder / "output.txt").open("a") as output:
        return subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=output, start_new_session=True)


def finish(process, folder):
    if process.wait():
        raise RuntimeError(f"Snakemake failed:\n{(folder / 'output.txt').read_text()[-3000:]}")


def logs_in(folder):
    campaigns = folder.glob("results/*")
    return {path.relative_to(folder): log for one in campaigns for path, log in logs.read_all(one).items()}


def _belongs_to(snakemake, log):
    """A job that outlived an earlier Snakemake is in another process group."""
    with contextlib.suppress(ProcessLookupError):
        return log.process and os.getpgid(log.process) == snakemake.pid


def _is_writing(job):
    with contextlib.suppress(OSError):
        return any(UNFINISHED in os.readlink(file) for file in Path(f"/proc/{job}/fd").iterdir())


def _kill_once(snakemake, folder, durations, earliest, rng):
    """Waits until `earliest` jobs are done, and kills during the next. Returns what it did, if there was a next."""
    while snakemake.poll() is None:
        found = logs_in(folder)
        running = [path for path, log in found.items() if _belongs_to(snakemake, log)]
        if running and sum(log.state == "done" for log in found.values()) >= earliest:
            break
        time.sleep(0.05)
    else:
        return None
    path, victim = running[0], rng.choice([JOB, SNAKEMAKE, BOTH])
    job, moment = found[path].process, rng.choice(["at work", "at work", "writing", "ending"])
    deadline = time.monotonic() + rng.uniform(0, durations[path])
    while logs.read(folder / path).state == "running":
        if (moment == "at work" and time.monotonic() > deadline) or (moment == "writing" and _is_writing(job)):
            break
        time.sleep(0.01)
    else:  # the kill meets Snakemake as it records the job and prepares the next
        moment, victim = "ending", BOTH
        time.sleep(rng.uniform(0, 0.5))
    with contextlib.suppress(ProcessLookupError):
        os.kill({JOB: job, SNAKEMAKE: snakemake.pid, BOTH: -snakemake.pid}[victim], signal.SIGKILL)
    snakemake.wait()
    return victim, f"{moment}, {Path(*path.parts[3:]).with_suffix('')}"


def run_with_kills(folder, arguments, unbroken, kills, rng):
    """The kills are spread over the jobs of the `unbroken` run. Yields a line about each."""
    durations = {path: log.seconds for path, log in logs_in(unbroken).items()}
    for number in range(kills):
        outcome = _kill_once(start(folder, arguments), folder, durations, number * len(durations) // kills, rng)
        if outcome is None:
            break
        yield f"{number + 1}: killed {outcome[0]}, {outcome[1]}"
        if outcome[0] != JOB:
            finish(start(folder, [*arguments, "--unlock"]), folder)
    finish(start(folder, arguments), folder)


def products(folder):
    found = (path for pattern in ("*.zarr", "*.csv", f"*{UNFINISHED}") for path in (folder / "results").rglob(pattern))
    return {path.relative_to(folder) for path in found}


def _same(first, second):
    if first.suffix == ".csv":
        return filecmp.cmp(first, second, shallow=False)
    return xr.open_datatree(first, engine="zarr").equals(xr.open_datatree(second, engine="zarr"))


def differences(first, second):
    """The stores, tables and leftovers that only one folder has, or that differ in any number."""
    ours, theirs = products(first), products(second)
    return sorted((ours ^ theirs) | {path for path in ours & theirs if not _same(first / path, second / path)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=ROOT / "tests/configs/tiny.yaml")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    scratch, snakemake = Path(tempfile.mkdtemp(prefix="hicbayes-kills-")), command(options.config.absolute())
    unbroken, broken = scratch / "unbroken", scratch / "broken"
    print(f"The two campaigns are in {scratch}.", flush=True)
    finish(start(unbroken, snakemake), unbroken)
    for line in run_with_kills(broken, snakemake, unbroken, options.kills, random.Random(options.seed)):
        print(line, flush=True)
    if different := differences(unbroken, broken):
        sys.exit("\n".join(["These differ:", *map(str, different)]))
    print(f"All {len(products(unbroken))} stores and tables are the same.")
