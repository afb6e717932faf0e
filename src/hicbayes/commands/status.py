"""hicbayes status"""

import argparse
import os
from pathlib import Path

from hicbayes.campaign.logs import Log, read_all
from hicbayes.campaign.survey import Job, dry_run

STATES = ("done", "running", "failed", "waiting")


def _state_of(job: Job, log: Log | None) -> Log:
    if log is None or job.left == (log.state == "done" or job.without_result):  # there is no log of this run of the job
        return Log("waiting" if job.left else "done", job.rule, expected_seconds=job.expected_seconds)
    return log._replace(rule=job.rule, expected_seconds=job.expected_seconds)


def seconds_left(jobs: list[Log]) -> float:
    """The estimates of one rule's jobs, scaled by how its finished jobs compare with theirs."""
    timed = [job for job in jobs if job.state == "done" and job.seconds and job.expected_seconds]
    scale = sum(job.seconds for job in timed) / sum(job.expected_seconds for job in timed) if timed else 1
    return sum(
        max(0, scale * job.expected_seconds - (job.seconds if job.state == "running" else 0))
        for job in jobs
        if job.state != "done"
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _row(name: str, jobs: list[Log], left: float) -> list[str]:
    counts = (sum(job.state == state for job in jobs) for state in STATES)
    return [name, *map(str, counts), _duration(sum(job.seconds for job in jobs)), _duration(left)]


def run(options: argparse.Namespace) -> None:
    given = options.campaign
    is_name = len(given.parts) == 1 and given.name != ".." and not (given / "logs").is_dir()
    folder = Path(os.path.abspath(Path("results") / given if is_name else given))
    logs = read_all(folder)
    rules, planned = dry_run(folder)
    # Finished events, and a first round once the second is drawn, are no longer in Snakemake's graph.
    by_log = {path: log for path, log in logs.items() if log.rule and log.state != "failed"}
    by_log |= {job.log: _state_of(job, logs.get(job.log)) for job in planned}
    jobs = list(by_log.values())
    names = dict.fromkeys([*rules, *(job.rule for job in jobs)])
    by_rule = {rule: own for rule in names if (own := [job for job in jobs if job.rule == rule])}
    left = {rule: seconds_left(own) for rule, own in by_rule.items()}

    done = sum(job.state == "done" for job in jobs)
    print(f"{folder.name}: {done} of {len(jobs)} jobs done\n")
    rows = [["rule", *STATES, "spent", "left"], *(_row(rule, own, left[rule]) for rule, own in by_rule.items())]
    width = max(len(row[0]) for row in rows)
    for name, *cells in [*rows, _row("all", jobs, sum(left.values()))]:
        print(name.ljust(width), *(cell.rjust(9) for cell in cells))
    if done < len(jobs):
        print("\nTimes are summed over jobs. Until a job of a rule is done, what is left is estimated for a CPU core.")
    for path, job in by_log.items():
        if job.state == "failed":
            print(f"\nFailed: {os.path.relpath(path)}\n  {job.cause}")
