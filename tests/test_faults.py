"""Kills and a full disk during the first stages of a real campaign, and what `hicbayes status` says of them."""

import random
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from hicbayes.campaign import logs
from hicbayes.campaign.plan import Plan
from hicbayes.cli import main
from hicbayes.config import load
from verification import ROOT, kills

SMALLEST = ROOT / "tests/configs/smallest.yaml"
UNTIL_EVENTS = kills.command(SMALLEST, "--until", "events")
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    kills.finish(kills.start(folder, UNTIL_EVENTS), folder)
    assert len(kills.products(folder)) == 3
    return folder


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "copy")


@pytest.fixture
def job():
    """Starts a process that runs some code as a job does, and returns once it has begun."""
    processes = []

    def start(log, code):
        program = (
            "import sys, time, pathlib\nfrom hicbayes.campaign import logs\n"
            f"with logs.writing(pathlib.Path(sys.argv[1]), 'surrogate'): print(flush=True); {code}"
        )
        processes.append(subprocess.Popen([sys.executable, "-c", program, log], stdout=subprocess.PIPE))
        processes[-1].stdout.readline()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def status(folder, capsys):
    """The counts of done, running, failed and waiting jobs by rule, and the whole text."""
    main(["status", str(folder / "results/smallest")])
    text = capsys.readouterr().out
    rows = re.findall(r"^(\w+)((?: +\d+){4}) ", text, re.MULTILINE)
    return {rule: [int(count) for count in counts.split()] for rule, counts in rows}, text


def test_a_killed_campaign_resumes_to_the_same_stores(unbroken, tmp_path):
    # If the check's job is killed first, Snakemake finishes the other two, and leaves no job for a third kill.
    assert len(list(kills.run_with_kills(tmp_path, UNTIL_EVENTS, unbroken, 3, random.Random(1)))) in (2, 3)
    assert kills.differences(unbroken, tmp_path) == []


def test_the_comparison_notices_other_numbers(unbroken, copy):
    first, second = sorted(copy.glob("results/*/events/*/*/*/*.zarr"))
    shutil.rmtree(first)
    shutil.copytree(second, first)
    assert kills.differences(unbroken, copy) == [first.relative_to(copy)]


def test_a_full_disk_is_named_and_the_campaign_resumes(unbroken, tmp_path):
    mount = "mkdir disk && mount -t tmpfs -o size=1500k tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*PRIVATE_MOUNTS, "sh", "-c", mount], cwd=tmp_path).returncode:
        pytest.skip("needs a private mount for a small disk")
    snakemake = shlex.join(map(str, UNTIL_EVENTS))
    script = f"""
        rmdir disk && {mount} && cd disk && ! {snakemake} && echo RESUMING &&
        mount -o remount,size=20m . && {snakemake} && cp -r results ..
    """
    done = subprocess.run(
        [*PRIVATE_MOUNTS, "sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    before, after = done.stdout.split("RESUMING")
    assert re.search(r"cannot write \S+\.zarr: the disk or your quota is full", before)
    assert "Traceback" not in before
    assert (before + after).count("] finished in") == 3  # no job ran to its end twice
    assert kills.differences(unbroken, tmp_path) == []


def test_a_job_that_outlived_snakemake_leaves_once_it_is_started_again(job, tmp_path):
    orphan = job(log := tmp_path / "job.log", "time.sleep(60)")
    log.unlink()  # as Snakemake does
    job(log, "time.sleep(60)")
    assert orphan.wait(timeout=20) == 1
    assert logs.read(log).state == "running"


def test_a_fresh_copy_of_the_workflow_keeps_the_events(copy):
    main(["init", str(copy)])
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--configfile", SMALLEST]
    planned = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=True).stdout
    assert "rule surrogate:" in planned
    assert "rule events:" not in planned


@pytest.mark.parametrize("metadata", ["kept", "lost"])
def test_status_counts_what_is_done_and_left(copy, capsys, metadata):
    if metadata == "lost":
        shutil.rmtree(copy / ".snakemake")
    counts, text = status(copy, capsys)
    assert (counts["events"], counts["surrogate"], counts["all"][:3]) == ([2, 0, 0, 0], [0, 0, 0, 1], [3, 0, 0])
    spent = sum(log.seconds for log in kills.logs_in(copy).values() if log.rule == "events")
    assert re.search(rf"^events .* {spent:.0f} s +0 s$", text, re.MULTILINE)


def test_status_tells_a_running_job_from_a_killed_or_failed_one(copy, capsys, job):
    plan = Plan(load(SMALLEST), copy / "results/smallest")
    process = job(log := plan.log_of(plan.surrogate()), "time.sleep(60)")
    assert status(copy, capsys)[0]["surrogate"] == [0, 1, 0, 0]
    process.send_signal(signal.SIGKILL)
    process.wait()
    counts, text = status(copy, capsys)
    assert counts["surrogate"] == [0, 0, 1, 0]
    assert f"logs/{log.name}\n  killed" in text
    assert job(log, "1 / 0").wait() == 1
    assert f"logs/{log.name}\n  ZeroDivisionError" in status(copy, capsys)[1]


def test_status_does_not_trust_the_log_of_a_deleted_store(copy, capsys):
    shutil.rmtree(next(copy.glob("results/*/events/*/*/check*")))
    assert status(copy, capsys)[0]["events"] == [1, 0, 0, 1]


def test_status_of_a_campaign_that_has_not_started(tmp_path, capsys, monkeypatch):
    main(["init", str(tmp_path)])
    shutil.copy(SMALLEST, tmp_path / "config")
    assert status(tmp_path, capsys)[0]["events"] == [0, 0, 0, 2]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"no campaign has started in \S+/results/smalest"):
        main(["status", "smalest"])
    with pytest.raises(SystemExit, match="not a campaign's folder"):
        main(["status", "./config/checks"])
    (tmp_path / "config/smallest.yaml").write_text("events: {perpoint: 3}")
    with pytest.raises(SystemExit, match="did you mean per_point"):
        main(["status", "smallest"])
