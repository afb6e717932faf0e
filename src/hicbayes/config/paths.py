"""The settings that name a user's files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def with_paths(values: Mapping[str, Any], change: Callable[[Path], str]) -> dict[str, Any]:
    """A config, or a scenario's changes, with each path changed."""
    values = dict(values)
    if files := (values.get("data") or {}).get("files"):
        listed = [files] if isinstance(files, str) else files
        values["data"] = values["data"] | {"files": [change(Path(path)) for path in listed]}
    if folder := (values.get("model") or {}).get("hadrons"):
        values["model"] = values["model"] | {"hadrons": change(Path(folder))}
    if "scenarios" in values:
        values["scenarios"] = {name: with_paths(own, change) for name, own in values["scenarios"].items()}
    return values


def with_file_names(scenarios: Mapping[str, Any]) -> dict[str, Any]:
    """Without the folders, so that a file and its snapshot read the same."""
    return with_paths({"scenarios": scenarios}, lambda path: path.name.strip(".") or "hadrons")["scenarios"]
