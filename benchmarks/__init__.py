"""Timings: `python -m benchmarks` prints one table. docs/performance.md gives the method."""

import os
import subprocess
import time
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    found: str
    beside: str = ""


class Usage(NamedTuple):
    cpu: float  # seconds, user and system, children included
    wall: float  # seconds
    memory: float  # GB, the peak of the largest process


def measure(command, **options):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(map(str, command))} failed")
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e6)


def cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start
