"""From a YAML file and the command line to a checked config."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from hicbayes.cache import digest
from hicbayes.config.campaign import Campaign
from hicbayes.config.common import describe, suggestion
from hicbayes.errors import HicbayesError
from hicbayes.physics.model import Model
from hicbayes.physics.parameters import RATIOS, Parameters


def validate(values: Mapping[str, Any], source: str = "the config") -> Campaign:
    try:
        campaign = Campaign.model_validate(values)
    except ValidationError as error:
        # An item's error also makes its list too short, which says nothing new.
        problems = [problem for problem in error.errors() if problem["type"] != "too_short" or not problem["input"]]
        lines = "".join(f"\n  {describe(problem, Campaign)}" for problem in problems or error.errors())
        raise HicbayesError(f"{source} is not valid:{lines}") from None
    for name in campaign.scenarios:
        validate(campaign.scenario_values(name), f"{source}, in the scenario {name},")
    return campaign


def _refuse_repeats(node: yaml.Node | None) -> None:
    """YAML keeps the last of two equal keys, and drops the first without a word."""
    seen = set()
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        _refuse_repeats(item)
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value in seen:
            raise yaml.YAMLError(f"{key.value} is given a second time in line {key.start_mark.line + 1}: join the two")
        seen.add(key.value)
        _refuse_repeats(value)


def _name_after(path: Path) -> str:
    letters = "A-Za-z0-9_" if re.search("[A-Za-z]", path.stem) else r"\w"
    return (
        re.sub(f"[^{letters}-]+", "_", path.stem).lstrip("_-")[:64] or f"campaign_{digest(os.fsencode(path.stem))[:8]}"
    )


def read_file(path: Path) -> dict[str, Any]:
    """A campaign is named after its file, unless the file says otherwise."""
    try:
        _refuse_repeats(yaml.compose(text := path.read_bytes()))
        values = yaml.safe_load(text)
    except (OSError, yaml.YAMLError) as error:
        raise HicbayesError(f"cannot read {path}: {error}") from None
    if not isinstance(values, dict):
        raise HicbayesError(f"{path} must hold lines of the form `key: value`")
    return {"name": _name_after(path)} | values


def load(path: Path | None = None, assignments: Iterable[str] = ()) -> Campaign:
    """A YAML file, if any, changed by NAME=VALUE, where NAME is a parameter or a dotted key."""
    values = read_file(path) if path else {}
    for assignment in assignments:
        assign(values, assignment)
    return validate(values, str(path or "the command line"))


def assign(values: dict[str, Any], assignment: str) -> None:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise HicbayesError(f"--set {assignment}: write NAME=VALUE")
    known = [*Campaign.model_fields, *Parameters.model_fields, *RATIOS.values()]
    if "." not in name and name not in known:
        raise HicbayesError(
            f"--set {name}: unknown name{suggestion(name, known + [f'model.{key}' for key in Model.model_fields])}"
        )
    *groups, key = name.split(".") if "." in name or name in Campaign.model_fields else ("parameters", name)
    for group in groups:
        if values.get(group) is None:
            values[group] = {}
        values = values[group]
        if not isinstance(values, dict):
            raise HicbayesError(f"--set {name}: {group} is not a group of settings")
    if groups == ["parameters"]:  # a constant replaces its ratio, and the reverse
        for pair in RATIOS.items():
            if key in pair:
                values.pop(pair[key == pair[0]], None)
    try:
        values[key] = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise HicbayesError(f"--set {name}: {error}") from None
