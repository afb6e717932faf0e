"""The jobs of a campaign, as Snakemake's dry run finds them from the record of its last start."""

import contextlib
import io
import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hicbayes.store.atomic import write_text
from hicbayes.store.records import failure_of
from hicbayes.support.errors import HicbayesError

CONFIG, START = "config.json", "start.json"  # in the campaign's logs/


class Job(NamedTuple):
    rule: str
    log: Path
    left: bool
    expected_seconds: float
    without_result: bool  # it has ended, but its output only holds the cause of a failure


def record_start(folder: Path, config: Mapping[str, Any], snakefile: Path, targets: Iterable[str]) -> None:
    # A Snakefile in the working folder is found again after both have moved.
    place = snakefile.relative_to(Path.cwd()) if snakefile.is_relative_to(Path.cwd()) else snakefile
    for name, content in (CONFIG, config), (START, {"snakefile": str(place), "targets": sorted(targets)}):
        write_text(json.dumps(content, indent=2, default=str), folder / "logs" / name)


def _last_start(folder: Path) -> tuple[Path, Path, list[str]]:
    """The Snakefile, the config and the targets. Without a record, the config is the one of the campaign's name."""
    workdir = folder.parent.parent
    if folder.parent.name != "results":
        raise HicbayesError(f"{folder} is not a campaign's folder: those are results/NAME, where Snakemake ran")
    if (folder / "logs" / START).exists():
        start = json.loads((folder / "logs" / START).read_text())
        return workdir / start["snakefile"], folder / "logs" / CONFIG, start["targets"]
    if not (config := workdir / "config" / f"{folder.name}.yaml").exists():
        raise HicbayesError(f"no campaign has started in {folder}, and there is no {config}")
    return workdir / "Snakefile", config, []


def dry_run(folder: Path) -> tuple[list[str], list[Job]]:
    """The rules in order, and the jobs that have a log. `folder` is absolute, and is WORKDIR/results/NAME."""
    from snakemake.api import SnakemakeApi
    from snakemake.cli import parse_args
    from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings

    snakefile, config, targets = _last_start(folder)
    workdir = folder.parent.parent
    logging.getLogger("snakemake").propagate = False
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.chdir(workdir),
            SnakemakeApi(OutputSettings(dryrun=True)) as api,
        ):
            defaults = parse_args(["--snakefile", str(snakefile)])[1]  # with those of profiles/default
            workflow = api.workflow(
                ResourceSettings(cores=1), ConfigSettings(configfiles=[config]), snakefile=snakefile
            )
            wanted = {workflow._workflow.default_target, *filter(workflow._workflow.is_rule, targets)}
            settings = DAGSettings(targets=wanted, force_incomplete=True, rerun_triggers=defaults.rerun_triggers)
            workflow.dag(settings).execute_workflow("dryrun")
            dag = workflow._workflow.dag  # the API itself only prints it
            return [rule.name for rule in workflow._workflow.rules], [
                Job(
                    job.rule.name,
                    workdir / job.log[0],
                    dag.needrun(job),
                    job.resources.get("expected_seconds", 0),
                    failure_of(workdir / job.output[0]) is not None,
                )
                for job in dag.jobs
                if job.log
            ]
    except Exception as error:  # Snakemake's errors have no common base
        raise HicbayesError(f"a dry run of {snakefile} with {config} fails: {error}") from None
