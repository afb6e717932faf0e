"""Prints the table of docs/performance.md. Times are CPU seconds of one core, except where a row says otherwise."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import Row, campaign, events, peers
from benchmarks.early_stage import early_stage
from hicbayes.campaign.plan import Plan
from hicbayes.config import load
from verification import REFERENCES

PARTS = {
    part.__name__: part
    for part in (
        events.one_core,
        events.from_python,
        events.two_cores,
        events.many_events,
        events.start_up,
        early_stage,
        events.gpu,
    )
}


def probe_seconds(folder):
    """A bare hydrodynamic event in a fixed program, which measures the speed of the machine."""
    environment = os.environ | {"BACKEND": "trace-cpu", "SIDE": "224", "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.run(
        [sys.executable, "run.py"], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    return float(re.search(r"run (\S+)s", output.stdout)[1])


def rows(options):
    probe = probe_seconds(options.probe) if options.probe.is_dir() else None
    yield Row("The probe", f"{probe:.2f} s" if probe else "not found")
    if REFERENCES.is_dir():
        profile = peers.peer_event()
        ours = peers.time_hicbayes(profile)
        yield Row("Hydrodynamics and surface of one event", f"{ours:.2f} s")
        for name, program, run in (
            ("osu-hydro", options.osu_hydro, peers.time_osu_hydro),
            ("MUSIC", options.music, peers.time_music),
        ):
            if program:
                seconds = run(program.resolve(), profile)
                yield Row(f"The same in {name}", f"{seconds:.0f} s", f"{seconds / ours:.0f} times as long")
    for name in options.parts:
        yield from PARTS[name](probe)
    for plan in (Plan(load(path)) for path in options.campaign):
        yield from campaign.rules(plan)
    if options.emcee:
        from benchmarks.sampling import against_emcee

        yield from against_emcee(Plan(load(options.emcee)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--osu-hydro", type=Path, metavar="PROGRAM")
    parser.add_argument("--music", type=Path, metavar="PROGRAM")
    parser.add_argument("--probe", type=Path, default=REFERENCES.parent / "probe", metavar="DIR")
    parser.add_argument("--campaign", type=Path, nargs="+", default=[], metavar="CONFIG", help="of finished campaigns")
    parser.add_argument("--emcee", type=Path, metavar="CONFIG", help="race the sampler on this finished campaign")
    arguments = parser.parse_args()
    print("| What | Found | Beside |\n|---|--:|---|")
    with threadpool_limits(1):
        for row in rows(arguments):
            print(f"| {' | '.join(row)} |", flush=True)
