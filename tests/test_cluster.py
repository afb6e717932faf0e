"""The profiles, the jobs' requests and `hicbayes init`. `.ci/installed` runs them on a real SLURM."""

import os
import re
import subprocess
import sys

import pytest
import yaml
from dry_runs import dry_run

from hicbayes.campaign import costs
from hicbayes.campaign.logs import Log
from hicbayes.campaign.plan import Plan
from hicbayes.cli import main
from hicbayes.commands.status import seconds_left
from hicbayes.config import load
from verification import ROOT


def requests(folder, *options, **environment):
    """The resources of each rule's last job in a dry run, which submits nothing."""
    done = dry_run(["validate", "--snakefile", ROOT / "Snakefile", *options], folder, **environment)
    assert done.returncode == 0, done.stdout
    jobs = re.findall(r"^rule (\w+):\n(?:    .*\n)*?    resources: (.*)", done.stdout, re.MULTILINE)
    return {rule: dict(item.split("=") for item in resources.split(", ")) for rule, resources in jobs}


def rules_that_use_a_device():
    text = "".join(path.read_text() for path in (ROOT / "workflow/rules").glob("*.smk"))
    rules = re.findall(r'^ *rule (\w+):\n(?: .*\n)*? +"\.\./(scripts/\w+\.py)"', text, re.MULTILINE)
    return {rule for rule, script in rules if "device_of(" in (ROOT / "workflow" / script).read_text()}


@pytest.mark.parametrize("profile", ["slurm", "local-gpu"])
def test_a_profile_gives_a_gpu_to_the_rules_that_use_one(profile):
    settings = yaml.safe_load((ROOT / "profiles" / profile / "config.yaml").read_text())
    assert {rule for rule, given in settings["set-resources"].items() if given["gpu"]} == rules_that_use_a_device()


def test_requests_follow_the_config_up_to_the_clusters_limits(tmp_path):
    options = "--profile", ROOT / "profiles/slurm", "--executor", "dryrun", "--configfile"
    quick, paper = (requests(tmp_path, *options, ROOT / f"config/{name}.yaml") for name in ("quick", "paper"))
    for rule in "events", "surrogate", "observables", "emulator", "posterior":
        assert int(quick[rule]["runtime"]) <= int(paper[rule]["runtime"]) < 1440
        assert int(quick[rule]["mem_mb"]) <= int(paper[rule]["mem_mb"]) <= 180_000
    assert int(paper["surrogate"]["mem_mb"]) > 22_000  # its images
    assert int(paper["events"]["runtime"]) < 30  # 5000 events take an H100 two minutes
    assert [(quick[rule]["slurm_partition"], quick[rule].get("gpu")) for rule in ("events", "posterior")] == [
        ("gpu", "1"),
        ("cpu", None),
    ]


def test_an_unknown_rule_gets_a_request_that_grows():
    cost = costs.estimate(Plan(load()), "new_rule", {})
    for request in costs.minutes_to_request, costs.megabytes_to_request:
        assert 0 < request(cost, 1) < request(cost, 2) < request(cost, 3)


def test_what_is_left_is_scaled_by_what_is_done():
    times = [("done", 30, 10), ("done", 500, 0), ("running", 20, 10), ("failed", 7, 20)]
    jobs = [Log(state, seconds=spent, expected_seconds=expected) for state, spent, expected in times]
    assert seconds_left(jobs) == (30 - 20) + 60


def with_cards(folder, **cards):
    """An environment whose nvidia-smi describes these cards, under names that no real job claims."""
    named = {f"{name}-{os.getpid()}": description for name, description in cards.items()}
    cases = "".join(f"*--id={name}) echo '{description}';;\n" for name, description in named.items())
    (folder / "nvidia-smi").write_text(f'#!/bin/sh\ncase "$*" in\n{cases}*) echo {" ".join(named)};;\nesac\n')
    (folder / "nvidia-smi").chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    return environment


def test_jobs_share_a_card_only_as_far_as_its_memory_goes(tmp_path):
    program = (
        "import os, sys; from hicbayes.campaign.cards import claim_card, log; "
        "log.info = lambda text: print(text, flush=True); claim_card(int(sys.argv[1])); "
        "print(os.environ['CUDA_VISIBLE_DEVICES'].split('-')[0], flush=True); sys.stdin.read()"
    )
    environment = with_cards(tmp_path, small="16384, Default", large="32768, Default")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs, answers = [], []
    for megabytes in "15000", "90000", "2000", "2000":  # the second is larger than any card, and takes an empty one
        jobs.append(subprocess.Popen([sys.executable, "-c", program, megabytes], env=environment, **pipes))
        answers.append(jobs[-1].stdout.readline().strip())
    jobs[1].kill()
    answers += [job.communicate()[0].strip() for job in reversed(jobs)][:1]
    assert answers == ["large", "small", "large", "waiting for a free GPU", "small"]


def test_the_local_profile_counts_the_shares_of_the_cards(tmp_path):
    environment = with_cards(tmp_path, a="81559, Default", b="81559, Exclusive_Process", c="[N/A], Default")
    (tmp_path / "Snakefile").write_text("rule:\n  run: print('shares', workflow.global_resources['gpu'].value)")
    command = [sys.executable, "-m", "snakemake", "--profile", ROOT / "profiles/local-gpu", "--force-use-threads"]
    assert "shares 10" in subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout


def test_init_adds_only_what_is_missing(tmp_path, caplog):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/quick.yaml").write_text("seed: 7")
    (tmp_path / "config/paper.yaml").symlink_to("nowhere")
    main(["init", str(tmp_path)])
    assert (tmp_path / "config/quick.yaml").read_text() == "seed: 7"
    assert (tmp_path / "config/paper.yaml").is_symlink()
    assert caplog.text.count("kept your") == 2
    assert (tmp_path / "profiles/slurm/config.yaml").read_text() == (ROOT / "profiles/slurm/config.yaml").read_text()
    with pytest.raises(SystemExit, match="is a file"):
        main(["init", str(tmp_path / "Snakefile")])


def test_a_closed_pipe_ends_a_command_quietly(tmp_path):
    main(["init", str(tmp_path)])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", "from hicbayes.cli import main; main(['status', 'quick'])"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
