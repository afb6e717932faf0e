"""A job's log, and the record beside it from which its state and its cost can be read at any time."""

import contextlib
import json
import logging
import os
import platform
import resource
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hicbayes.store.atomic import explaining_full_disk, write_text
from hicbayes.store.locks import hold, is_held
from hicbayes.support.errors import HicbayesError, NoResult
from hicbayes.support.progress import log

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


def record_of(log_file: Path) -> Path:
    return log_file.with_suffix(".json")


@contextlib.contextmanager
def writing(path: Path, rule: str, expected_seconds: float = 0, optional: bool = False) -> Iterator[None]:
    """Logs the block to the terminal and to `path`. A failure ends the process: well, if it is `optional` work
    that has no result.
    """
    logging.basicConfig(format=f"[{rule}] %(message)s", force=True)
    logging.raiseExceptions = False  # a full disk is reported once, and not for each line
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # nor for each chunk that zarr was still writing
    log.setLevel(logging.INFO)
    start, entry = time.monotonic(), Log("running", rule, process=os.getpid(), expected_seconds=expected_seconds)
    origin = {"host": platform.node(), "began": time.time()}

    def record(entry: Log) -> None:
        write_text(json.dumps(entry._asdict() | origin), record_of(path))

    try:
        with explaining_full_disk(path):
            record_of(path).unlink(missing_ok=True)
            handler = logging.FileHandler(path, "w")
            handler.setFormatter(logging.root.handlers[0].formatter)
            logging.root.addHandler(handler)
            assert handler.stream
            hold(handler.stream)
            place = platform.node() + (f", in SLURM job {job}" if (job := os.environ.get("SLURM_JOB_ID")) else "")
            print(f"[{rule}] started as process {os.getpid()} on {place}", file=handler.stream)
            handler.flush()  # on a full disk, stop before the work and not after it
            record(entry)
        threading.Thread(target=_watch, args=(path, path.stat()), daemon=True).start()
        yield
    except Exception as error:
        expected, seconds = isinstance(error, HicbayesError | OSError), time.monotonic() - start
        cause = str(error) if expected else repr(error)
        log.error(f"failed in {seconds:.1f} s: {cause}", exc_info=not expected)
        with contextlib.suppress(HicbayesError, OSError):  # the disk may be full
            record(entry._replace(state="failed", seconds=seconds, cause=cause, process=None))
        sys.exit(0 if optional and isinstance(error, NoResult) else 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    cpu_seconds = sum(os.times()[:4])  # with the processes that it started
    record(entry := Log("done", rule, time.monotonic() - start, cpu_seconds, peak, "", None, expected_seconds))
    log.info(f"finished in {entry.seconds:.1f} s: {entry.cpu_seconds:.1f} CPU seconds, {peak:.2f} GB")


def read(path: Path) -> Log:
    held = is_held(path)  # asked first, so that a job which ends just now does not look killed
    changed = path.stat().st_mtime
    try:
        fields = json.loads(record_of(path).read_bytes())
    except FileNotFoundError:
        return Log("running") if held else Log("failed", cause="it stopped before it could write its record")
    host, began = fields.pop("host"), fields.pop("began")
    if (entry := Log(**fields)).state != "running":
        return entry
    unsure = held is None or host != platform.node()  # a lock may not reach other nodes
    if held or (unsure and time.time() - changed < _SILENCE_SECONDS):
        return entry._replace(seconds=max(0, time.time() - began))
    return entry._replace(state="failed", seconds=max(0, changed - began), cause=KILLED, process=None)


def read_all(folder: Path) -> dict[Path, Log]:
    """The logs of a campaign, oldest first."""
    found = {}
    for path in folder.glob("logs/**/*.log"):
        with contextlib.suppress(FileNotFoundError):  # Snakemake deletes a log as it starts the job again
            found[path.stat().st_mtime, path] = read(path)
    return {path: entry for (_, path), entry in sorted(found.items())}
