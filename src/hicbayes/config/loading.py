"""From a YAML file and the command line to a checked config."""

import copy
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from hicbayes.config.campaign import Campaign
from hicbayes.config.common import describe
from hicbayes.config.priors import by_parameter
from hicbayes.physics.parameters import RATIO
from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError


def validate(values: Mapping[str, Any], source: str = "the config") -> Campaign:
    try:
        campaign = Campaign.model_validate(values)
    except ValidationError as error:
        # An item's error also makes its list too short, which says nothing new.
        problems = [problem for problem in error.errors() if problem["type"] != "too_short" or not problem["input"]]
        lines = "".join(f"\n  {describe(problem, Campaign)}" for problem in problems or error.errors())
        raise HicbayesError(f"{source} is not valid:{lines}") from None
    for name in campaign.scenarios:
        own = validate(campaign.scenario_values(name), where := f"{source}, in the scenario {name},")
        if (own.space.ranges, own.source) != (campaign.space.ranges, campaign.source):
            raise HicbayesError(
                f"{where} is not valid:\n  a scenario shares the design, so it keeps observables.source and gives no "
                "other parameter a prior: make it a campaign of its own"
            )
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


def load(path: Path | None = None, assignments: Iterable[str] = (), settings: Mapping[str, Any] = {}) -> Campaign:
    """A YAML file, if any, changed by NAME=VALUE and then by `settings`. A name is a parameter or a dotted key."""
    values = read_file(path) if path else {}
    for assignment in assignments:
        assign(values, assignment)
    for name, value in settings.items():
        put(values, name, copy.deepcopy(value))
    return validate(values, str(path or ("the settings" if settings else "the command line")))


def with_a_model(campaign: Campaign) -> Campaign:
    if campaign.tables:
        raise HicbayesError("this config holds another code's runs, so it has no model that hicbayes could run")
    return campaign


def parse(assignment: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise HicbayesError(f"--set {assignment}: write NAME=VALUE")
    try:
        return name, yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise HicbayesError(f"--set {name}: {error}") from None


def assign(values: dict[str, Any], assignment: str) -> None:
    put(values, *parse(assignment))


def put_parameter(parameters: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """It replaces its ratio or the reverse, and each system's own."""
    plain = name.removesuffix(RATIO)
    kept = {key: own for key, own in parameters.items() if not f".{key.removesuffix(RATIO)}".endswith(f".{plain}")}
    return kept | {name: value}


def put(values: dict[str, Any], name: str, value: Any) -> None:
    *groups, key = name.split(".")
    if (groups or [key])[0] not in Campaign.model_fields or groups[:1] == ["parameters"]:
        if not isinstance(parameters := by_parameter(values.get("parameters") or {}), dict):
            raise HicbayesError(f"--set {name}: parameters is not a group of settings")
        values["parameters"] = put_parameter(parameters, name.removeprefix("parameters."), value)
        return
    for group in groups:
        if values.get(group) is None:
            values[group] = {}
        values = values[group]
        if not isinstance(values, dict):
            raise HicbayesError(f"--set {name}: {group} is not a group of settings")
    values[key] = value
