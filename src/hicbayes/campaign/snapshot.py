"""A copy of the config and of the user's files, taken as a run starts. Its jobs read nothing else of the user's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from hicbayes.campaign.events import EVENT_CODE, Sources
from hicbayes.campaign.plan import Plan
from hicbayes.config import validate
from hicbayes.config.paths import files_of, name_of, with_paths
from hicbayes.store.atomic import replacing, write_text
from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError
from hicbayes.support.source import code_digest


class Snapshot:
    def __init__(self, plan: Plan):
        self._plan, self._files = plan, dict[Path, bytes]()
        self.values = with_paths(plan.campaign.model_dump(mode="json"), self._keep)
        self.config_file = plan.folder / "inputs" / f"config-{digest(json.dumps(self.values))[:8]}.yaml"

    def _keep(self, path: Path) -> str:
        """Reads all that a path stands for, and returns where its copy will be."""
        try:
            contents = {place: file.read_bytes() for place, file in files_of(path).items()}
        except OSError as error:
            raise HicbayesError(f"{error.filename}: {error.strerror}") from None
        folder = self._plan.folder / "inputs" / digest(*contents.values())[:8]
        self._files |= {folder / place: content for place, content in contents.items()}
        return str(folder / name_of(path))

    def for_jobs(self) -> dict[str, Any]:
        return {
            "config": self.values,
            "config_file": str(self.config_file),
            "event_folders": dict(self._plan.sources.own),
            "event_code": code_digest(EVENT_CODE),
        }

    def write(self) -> Path:
        """Returns a config file from which a cluster's jobs learn the same as `for_jobs`."""
        for path, content in self._files.items():
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        write_text(yaml.safe_dump(self.values, sort_keys=False, default_flow_style=None), self.config_file)
        text = json.dumps({"snapshot": self.for_jobs()})
        write_text(text, path := self._plan.folder / "inputs" / f"jobs-{digest(text)[:8]}.json")
        return path


def plan_of(snapshot: Mapping[str, Any]) -> Plan:
    return Plan(validate(snapshot["config"]), sources=Sources(snapshot["event_folders"]))


def require_unchanged(snapshot: Mapping[str, Any], plan: Plan, output: Path) -> None:
    """The package itself is not copied. A job that would now give another result than its name says must stop."""
    if output.is_relative_to(plan.folder / "events"):
        unchanged = snapshot["event_code"] == code_digest(EVENT_CODE)
    else:
        unchanged = not output.is_relative_to(plan.folder / "work") or output in [
            *plan.stores.values(),
            plan.stamp(),
            plan.stamp(validated=True),
        ]
    if not unchanged:
        raise HicbayesError("hicbayes or its built-in data have changed since this run started: start it again")
