"""Runs config/smallest.yaml of the current folder through profiles/slurm. Start it with .ci/with-slurm."""

import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

PROFILE = Path("profiles/slurm/config.yaml")
WRAPPERS = Path("wrappers").absolute()
CALLS = WRAPPERS / "calls"
SNAKEMAKE = shlex.split(
    "snakemake --profile profiles/slurm --configfile config/smallest.yaml --slurm-keep-successful-logs "
    "--slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 --slurm-status-command squeue"
)


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def run_before(program, line):
    """Puts a script on the PATH which runs this line, and then the real program."""
    script = WRAPPERS / program
    script.write_text(f'#!/bin/sh\nreal={shutil.which(program)}\n{line}\nexec "$real" "$@"\n')
    script.chmod(0o755)


def submitted():
    """The options that sbatch has received since the last call, without the job's own command."""
    calls = [line.split(" --wrap")[0] + " " for line in CALLS.read_text().splitlines()]
    CALLS.unlink()
    return calls


def option(call, name):
    return re.search(f" {name}[ =](\\S+)", call)[1]


def with_gpu_nodes():
    """Without the GPU's packages no job starts. With empty ones, the jobs that ask for a GPU stop and say so."""
    assert "no GPU can be used without CuPy" in subprocess.run(SNAKEMAKE, capture_output=True, text=True).stderr
    assert not CALLS.exists()
    for package in "cupy", "jax_cuda13_plugin":
        (WRAPPERS / f"{package}.py").touch()
    assert (
        subprocess.run([*SNAKEMAKE, "--retries", "0"], env=os.environ | {"PYTHONPATH": str(WRAPPERS)}).returncode != 0
    )
    calls = submitted()
    assert len(calls) == 2, calls
    for call in calls:
        assert [option(call, name) for name in ("-A", "-p", "--gpus")] == ["my_account", "gpu", "1"], call
    assert output_of("hicbayes", "status", "smallest").count("no GPU can be used") == 2


def first_training_job(snakemake):
    while snakemake.poll() is None:
        for log in Path("results/smallest/logs").glob("surrogate-*.log"):
            if found := re.search(r"SLURM job (\d+)", log.read_text()):
                return found[1]
        time.sleep(0.1)
    raise AssertionError("the campaign ended before its training")


def without_gpu_nodes():
    """The first attempt at training hangs until its time limit, which is brought forward to spare the wait.

    Meanwhile the config and the user's viscosity are spoilt, which the later jobs must not notice.
    """
    snakemake = subprocess.Popen(SNAKEMAKE)
    number = first_training_job(snakemake)
    for spoilt in "config/smallest.yaml", "examples/viscosity.py":
        Path(spoilt).write_text("seed: [")
    output_of("scancel", "--signal=STOP", number)
    assert re.search(r"^surrogate +0 +1 ", output_of("hicbayes", "status", "smallest"), re.MULTILINE)
    output_of("scontrol", "update", f"JobId={number}", "EndTime=now+2")
    assert snakemake.wait(timeout=900) == 0
    assert "JobState=TIMEOUT" in output_of("scontrol", "show", "job", number)

    calls = submitted()
    assert all(option(call, "-p") == "cpu" and "--gpus" not in call for call in calls), calls
    first, second = (call for call in calls if "rule_surrogate" in call)
    for name in "-t", "--mem":
        assert int(option(second, name)) == 2 * int(option(first, name)), (first, second)
    assert Path("results/smallest/report.html").exists()
    print(status := output_of("hicbayes", "status", "smallest"))
    assert re.search(r"(\d+) of \1 jobs done", status)


if __name__ == "__main__":
    assert "hicbayes-ci" in output_of("scontrol", "show", "config"), "this is not the cluster of .ci/with-slurm"
    assert re.search(r"SLURM +ok .*gpu.*no accounting", output_of("hicbayes", "doctor"))
    WRAPPERS.mkdir()
    run_before("sbatch", f'echo "$*" >>{shlex.quote(str(CALLS))}')
    # Snakemake asks less often while jobs run, which would double the test's time. So the answer waits for their end.
    run_before("squeue", 'for _ in $(seq 100); do "$real" --noheader | grep -q . || break; sleep 0.5; done')
    os.environ["PATH"] = f"{WRAPPERS}:{os.environ['PATH']}"
    # The two edits that the profile's comments describe.
    shipped = PROFILE.read_text()
    PROFILE.write_text(shipped.replace("# slurm_account", "slurm_account"))
    with_gpu_nodes()
    PROFILE.write_text(re.sub(r"^set-resources:.*\n(  .*\n)+", "", shipped, flags=re.MULTILINE))
    without_gpu_nodes()
