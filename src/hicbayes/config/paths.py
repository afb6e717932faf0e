"""The settings that name a user's files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hicbayes.physics.hadronic.lists import hadron_files
from hicbayes.physics.model import BUILT_IN
from hicbayes.physics.nuclei.shapes import NUCLEI
from hicbayes.support.plugins import Plugin

_KEYS = (
    *("data.files", "runs.files.*", "observables.own.*", "model.hadrons"),
    *(f"model.{part}" for part in BUILT_IN),
    *(f"collisions.*.{beam}{end}" for beam in ("nucleus", "projectile", "target") for end in ("", ".file")),
)
_NO_PATHS = {*NUCLEI, *(name for names in BUILT_IN.values() for name in names)}


def _changed(value: Any, key: list[str], change: Callable[[Path], str]) -> Any:
    if key:
        if not isinstance(value, Mapping):
            return value
        return {name: _changed(own, key[1:], change) if key[0] in (name, "*") else own for name, own in value.items()}
    if isinstance(value, list | tuple):
        return [_changed(own, key, change) for own in value]
    if not isinstance(value, str) or value in _NO_PATHS or value.lower() in _NO_PATHS:
        return value
    return f"{change(plugin.file)}:{plugin.name}" if (plugin := Plugin.parse(value)) else change(Path(value))


def with_paths(values: Mapping[str, Any], change: Callable[[Path], str]) -> dict[str, Any]:
    """A config, or a scenario's changes, with each path changed."""
    for key in _KEYS:
        for prefix in "", "scenarios.*.":
            values = _changed(values, (prefix + key).split("."), change)
    return dict(values)


def name_of(path: Path) -> str:
    return path.name.strip(".") or "hadrons"


def with_file_names(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the folders, so that a file and its snapshot read the same."""
    return with_paths(values, name_of)


def files_of(path: Path) -> dict[Path, Path]:
    """All that a path stands for, by its place in a copy: a file, a folder of hadrons, or code and what it uses."""
    if path.is_dir():
        return {Path(name_of(path), file.name): file for file in hadron_files(path)}
    files = Plugin(path, "").contents(whole=True) if path.suffix == ".py" else [path]
    return {file.relative_to(path.parent): file for file in files}
