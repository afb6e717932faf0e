"""A job's log, from which its state and its cost can be read at any time."""

import contextlib
import logging
import os
import platform
import re
import resource
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hicbayes.errors import HicbayesError, NoResult
from hicbayes.progress import log
from hicbayes.store.atomic import explaining_full_disk
from hicbayes.store.locks import hold, is_held

_START = re.compile(r"^\[(\w+)\] started at (\d+) as process (\d+) on ([^,;]*).*; estimate (\d+) s$", re.MULTILINE)
_END = re.compile(r"^\[(\w+)\] (finished|failed) in (\S+) s(?:: (\S+) CPU seconds, (\S+) GB|: (.*))?$", re.MULTILINE)
KILLED = "killed: by a signal, or at a limit on time or memory"
_HEARTBEAT_SECONDS = 15
_SILENCE_SECONDS = 120  # NFS shows a file's new time up to a minute late


class Log(NamedTuple):
    state: Literal["waiting", "running", "done", "failed"]
    rule: str = ""
    seconds: float = 0.0  # by the clock
    cpu_seconds: float = 0.0
    gigabytes: float = 0.0
    cause: str = ""  # of a failure
    process: int | None = None
    expected_seconds: float = 0.0


def _watch(path: Path, own: os.stat_result) -> None:
    """Touches the log as a sign of life, until another job has it.

    A job can outlive a killed Snakemake. Once the next Snakemake starts it anew, it must write nothing more.
    """
    while True:
        time.sleep(0.5)
        with contextlib.suppress(OSError):
            if not os.path.samestat(now := path.stat(), own):
                os._exit(1)
            if time.time() - now.st_mtime > _HEARTBEAT_SECONDS:
                os.utime(path)


@contextlib.contextmanager
def writing(path: Path, rule: str, expected_seconds: float = 0, optional: bool = False) -> Iterator[None]:
    """Logs the block to the terminal and to `path`. A failure ends the process: well, if it is `optional` work
    that has no result.
    """
    logging.basicConfig(format=f"[{rule}] %(message)s", force=True)
    logging.raiseExceptions = False  # a full disk is reported once, and not for each line
    log.setLevel(logging.INFO)
    start = time.monotonic()
    try:
        with explaining_full_disk(path):
            handler = logging.FileHandler(path, "w")
            handler.setFormatter(logging.root.handlers[0].formatter)
            logging.root.addHandler(handler)
            assert handler.stream
            hold(handler.stream)
            place = platform.node() + (f", in SLURM job {job}" if (job := os.environ.get("SLURM_JOB_ID")) else "")
            began = f"started at {time.time():.0f} as process {os.getpid()} on {place}"
            print(f"[{rule}] {began}; estimate {expected_seconds:.0f} s", file=handler.stream)
            handler.flush()  # on a full disk, stop before the work and not after it
        threading.Thread(target=_watch, args=(path, path.stat()), daemon=True).start()
        yield
    except Exception as error:
        expected = isinstance(error, HicbayesError | OSError)
        log.error(
            f"failed in {time.monotonic() - start:.1f} s: {error if expected else repr(error)}", exc_info=not expected
        )
        sys.exit(0 if optional and isinstance(error, NoResult) else 1)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cost = f"{time.process_time():.1f} CPU seconds, {peak_bytes / 1e9:.2f} GB"
    log.info(f"finished in {time.monotonic() - start:.1f} s: {cost}")


def read(path: Path) -> Log:
    held = is_held(path)  # asked first, so that a job which ends just now does not look killed
    text, changed = path.read_text(errors="replace"), path.stat().st_mtime
    start = _START.search(text)
    unsure = held is None or (start is not None and start[4] != platform.node())  # a lock may not reach other nodes
    running = held or (unsure and time.time() - changed < _SILENCE_SECONDS)
    entry = Log("running") if running else Log("failed", cause="it stopped before it could write its log")
    if start:
        rule, began, process, _, expected = start.groups()
        entry = entry._replace(rule=rule, expected_seconds=float(expected))
        if running:
            entry = entry._replace(seconds=max(0, time.time() - int(began)), process=int(process))
        else:
            entry = entry._replace(seconds=max(0, changed - int(began)), cause=KILLED)
    if end := _END.search(text):
        rule, outcome, seconds, cpu_seconds, gigabytes, cause = end.groups()
        cost = float(seconds), float(cpu_seconds or seconds), float(gigabytes or 0)
        entry = Log(
            "done" if outcome == "finished" else "failed", rule, *cost, cause or "", None, entry.expected_seconds
        )
    return entry


def read_all(folder: Path) -> dict[Path, Log]:
    """The logs of a campaign, oldest first."""
    found = {}
    for path in folder.glob("logs/**/*.log"):
        with contextlib.suppress(FileNotFoundError):  # Snakemake deletes a log as it starts the job again
            found[path.stat().st_mtime, path] = read(path)
    return {path: entry for (_, path), entry in sorted(found.items())}
