"""What the Snakefile does before its first job, and after a failed one."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hicbayes.campaign import logs
from hicbayes.campaign.checks import check
from hicbayes.campaign.plan import Plan
from hicbayes.campaign.ranges import earlier_ranges, record_ranges
from hicbayes.campaign.replay import find_sources
from hicbayes.campaign.result import is_published
from hicbayes.campaign.snapshot import Snapshot, plan_of
from hicbayes.campaign.survey import record_start
from hicbayes.config import read_file, validate
from hicbayes.config.campaign import merged
from hicbayes.store.atomic import remove_leftovers, write_text
from hicbayes.support.errors import HicbayesError

PAGES = ("report.html", "summary.csv", "verdicts.csv", "validation.csv", "scenarios.csv", "figures/posterior.tex")
VALIDATION_PAGES = ("validation.html", "closure.csv")
_OWNERS = "logs/named-after.json"  # the config files from which the folder has its name


def _require_own_folder(folder: Path, files: list[str]) -> None:
    """Two configs of one file name would replace each other's results."""
    owners = json.loads((folder / _OWNERS).read_bytes()) if (folder / _OWNERS).exists() else files
    if all(map(os.path.exists, owners)):
        theirs, ours = ([Path(file).read_bytes() for file in own] for own in (owners, files))
        if theirs != ours:
            raise HicbayesError(
                f"{folder} holds the results of {', '.join(owners)}. Give {files[-1]} a `name` of its own, or "
                f"`name: {folder.name}` to replace those results"
            )


class Start:
    """A config as Snakemake has read it, checked and frozen. Nothing is written until `begin`."""

    def __init__(self, config: dict[str, Any], config_files: Sequence[Any]):
        files = [os.path.relpath(file) for file in config_files]
        name, source = [read_file(Path(file))["name"] for file in files][-1], ", ".join(files)
        plan = Plan(validate({"name": name} | config, source))
        self._named_after = [] if "name" in config else files
        if self._named_after:
            _require_own_folder(plan.folder, files)
        remarks = check(plan, source)
        if ranges := earlier_ranges(plan):
            plan = Plan(validate(merged(plan.campaign.model_dump(), {"design": {"ranges": ranges}}), source))
            remarks.append(
                "The priors lie within an earlier design, which is kept. design.keep_ranges: false runs a new one."
            )
        sources, self._replayed = find_sources(plan)
        self.remarks = remarks + self._replayed
        self.plan = Plan(plan.campaign, sources=sources)
        self.snapshot = Snapshot(self.plan)
        self.frozen = self.plan  # from `begin` on, it reads the snapshot's files

    def stale(self, targets: Sequence[str]) -> set[str]:
        """The targets that exist, but for other settings. Without .snakemake/, Snakemake itself could not tell."""
        plan, found = self.plan, set()
        stamps = {plan.folder / name: plan.stamp(name in VALIDATION_PAGES) for name in (*PAGES, *VALIDATION_PAGES)}
        for target in targets:
            path = Path(os.path.relpath(target))
            if (path in stamps and not stamps[path].exists()) or (path in plan.stores and not is_published(plan, path)):
                found.add(target if os.path.isabs(target) else str(path))
        return found

    def begin(self, snakefile: Path, targets: Sequence[str]) -> Path:
        """Returns the config file for a cluster's jobs."""
        folder = self.plan.folder
        remove_leftovers(folder)
        record_ranges(self.plan)
        record_start(folder, self.snapshot.values, snakefile, targets)
        if self._named_after:
            write_text(json.dumps(self._named_after), folder / _OWNERS)
        if self._replayed:
            write_text("\n".join([*self._replayed, ""]), folder / "logs" / f"replay-{self.plan.events_folder.name}.txt")
        for_jobs = self.snapshot.write()
        self.frozen = plan_of(self.snapshot.for_jobs())
        return for_jobs


def _cause_of_absence(plan: Plan, branch: Plan, store: Path, failed: dict[Path, str]) -> str | None:
    """That of the failed job which made it, or of one that it waits for."""
    needed = [*branch.networks(), *branch.fitted_stores(), store, branch.main_posterior()]
    own = list(map(plan.log_of, needed))
    events = plan.folder / "logs" / "events" / branch.events_folder.name
    return next((cause for log, cause in failed.items() if log in own or log.is_relative_to(events)), None)


def report_despite_failures(snapshot: dict[str, Any]) -> bool:
    """Snakemake starts no job after a crashed or killed one. If only scenarios are lost, this writes the report."""
    plan = plan_of(snapshot)
    if plan.stamp().exists() or not all(path.exists() for path in [plan.main_posterior(), *plan.fitted_stores()]):
        return False
    failed = {path: log.cause or logs.KILLED for path, log in logs.read_all(plan.folder).items() if log.state != "done"}
    wanted = [(one, path) for one in [plan, *plan.scenarios.values()] for path in one.posteriors().values()]
    wanted += [(rival, rival.evidence()) for rival in plan.rivals()]
    causes = {path: _cause_of_absence(plan, one, path, failed) for one, path in wanted if not path.exists()}
    if not causes or None in causes.values():  # the report itself failed, or the run was interrupted
        return False
    from hicbayes.campaign.jobs.reporting import report

    report(plan, snapshot["config_file"], {path: str(cause) for path, cause in causes.items()})
    return True
