"""The settings of a campaign, checked before any job starts."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from hicbayes.errors import HicbayesError
from hicbayes.physics.model import Model
from hicbayes.physics.parameters import RATIOS, VARIABLES, Parameters, Settings
from hicbayes.physics.systems import SYSTEMS

MOST_CHECK_POINTS = 32  # the end of the second round's pool is kept for them


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


type OneOrMore[Item] = Annotated[tuple[Item, ...], BeforeValidator(_listed), Field(min_length=1)]


class Design(Settings):
    points: OneOrMore[Annotated[int, Field(ge=1, le=20_000)]] = (480,)
    """Points of the Latin hypercube. To add more, append a block: [480, 100]."""
    posterior_points: int = Field(0, ge=0, le=20_000)
    """Points of a second round, drawn from the first posterior. 0 means one round."""
    redraw: int = Field(0, ge=0)
    """Those points stay once drawn. Raise this number to draw them anew, and run their hydrodynamics."""


class Events(Settings):
    per_point: OneOrMore[Annotated[int, Field(ge=1, le=1000)]] = (8,)
    """Full events for each design point and system. To add more, append a block: [8, 4]."""
    per_job: int = Field(480, ge=1, le=1_000_000)
    """About how many events one job runs. Results do not depend on it."""
    check: int = Field(400, ge=40, le=200_000)
    """Unseen events of each system and check point, which measure the error of the surrogate."""
    check_points: int = Field(4, ge=1, le=MOST_CHECK_POINTS)
    """With two rounds, how many posterior points are checked. One round checks at `parameters` alone."""
    paired: int = Field(60, ge=0, le=20_000)
    """Events of each system run at both dx and dx/2, which measure the resolution bias. 0, or at least 40."""

    @field_validator("paired")
    @classmethod
    def _fill_every_class(cls, count: int) -> int:
        if 0 < count < 40:
            raise ValueError("must be 0, or at least 40 so that every centrality class has two events")
        return count


class Surrogate(Settings):
    image_cells: Literal[32, 64, 128, 256] = 32
    """Side of the image, which is 21 fm across."""
    blocks: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field((2, 2, 2, 2), min_length=1, max_length=4)
    """Layers in each block of the DenseNet-BC."""
    growth: int = Field(8, ge=2, le=64)
    """Channels that each layer adds."""
    width: int = Field(64, ge=8, le=1024)
    """Units in the dense layers."""
    head_epochs: int = Field(120, ge=1, le=10_000)
    """Epochs that train the dense layers on the known geometry alone, which is fast."""
    epochs: int = Field(15, ge=1, le=10_000)
    """Epochs that then train the whole network. A second round repeats both, for half as long."""
    batch: int = Field(64, ge=4, le=4096)
    """Events per step."""
    learning_rate: float = Field(1e-2, gt=0, le=0.1)
    """Peak of Adam's cosine schedule."""


class Observables(Settings):
    points: int = Field(400, ge=20, le=2000)
    """Points at which the surrogate trains the emulator. A second round adds as many, from the first posterior."""
    held_out: int = Field(50, ge=5, le=5000)
    """Further points, which only validate the emulator."""
    events: int = Field(8000, ge=40, le=2_000_000)
    """Surrogate events at each point, for each system."""


class Emulator(Settings):
    variance: float = Field(0.999, ge=0.5, lt=1)
    """The part of the variance that the principal components keep."""
    iterations: int = Field(60, ge=1, le=5000)
    """Steps that tune the kernels."""


class Posterior(Settings):
    sigma_th: OneOrMore[Annotated[float, Field(ge=0, le=1)]] = (0.2, 0.1, 0.3)
    """Theory uncertainties, as fractions of the measured values. The first is the main result."""
    chains: int = Field(4, ge=2, le=256)
    """Chains of NUTS."""
    warmup: int = Field(400, ge=50, le=100_000)
    """Adaptation steps of each chain."""
    draws: int = Field(1000, ge=20, le=1_000_000)
    """Draws of each chain. As many again are added, up to seven times, until the chains have converged."""


class Validation(Settings):
    posterior_truths: int = Field(20, ge=1, le=1000)
    """Closure tests at points of the posterior, with the experimental errors alone."""
    prior_truths: int = Field(100, ge=1, le=10_000)
    """Closure tests at points of the prior, with noise and a theory uncertainty of 10%."""
    events: int = Field(1000, ge=40, le=200_000)
    """Full events of each system at the posterior median."""


class Campaign(Settings):
    name: str = Field("quick", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
    """Results go to results/NAME. A config without a name takes that of its file."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Sets every random number."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """`auto` uses a GPU where one works. `gpu` stops if none does."""
    systems: OneOrMore[str] = ("PbPb5020",)
    """The collision systems to fit."""
    parameters: Parameters = Parameters()
    """The point of `simulate`, `evolve` and `predict`, and of a campaign's checks."""
    priors: dict[str, tuple[float, float]] = Field({}, validate_default=True)
    """Uniform priors as [low, high], or one number to fix a parameter. The defaults are the paper's."""
    model: Model = Model()
    design: Design = Design()
    events: Events = Events()
    surrogate: Surrogate = Surrogate()
    observables: Observables = Observables()
    emulator: Emulator = Emulator()
    posterior: Posterior = Posterior()
    validation: Validation = Validation()

    @field_validator("systems")
    @classmethod
    def _known_systems(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(SYSTEMS):
            raise ValueError(f"unknown system {name!r}{suggestion(name, SYSTEMS)}")
        return tuple(dict.fromkeys(names))

    @field_validator("priors", mode="before")
    @classmethod
    def _complete_priors(cls, priors: Any) -> Any:
        if not isinstance(priors, Mapping):
            return priors
        for name in set(priors) - set(VARIABLES):
            raise ValueError(f"unknown parameter {name!r}{suggestion(str(RATIOS.get(name, name)), VARIABLES)}")
        given = {name: value if isinstance(value, list | tuple) else (value, value) for name, value in priors.items()}
        return {name: variable.prior for name, variable in VARIABLES.items()} | given

    @field_validator("priors")
    @classmethod
    def _check_priors(cls, priors: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in priors.items():
            if low > high:
                raise ValueError(f"{name} is reversed: write [{high:g}, {low:g}]")
        if all(low == high for low, high in priors.values()):
            raise ValueError("every parameter is fixed, so there is nothing to infer")
        for corner in zip(*priors.values(), strict=True):
            try:
                Parameters.from_vector(corner)
            except ValidationError as error:
                raise ValueError("; ".join(_describe(problem, Parameters) for problem in error.errors())) from None
        return priors

    @model_validator(mode="after")
    def _enough_design(self) -> Self:
        if sum(self.design.points) < 4:
            raise ValueError("design.points must be at least 4, so that some can be held out")
        return self


def suggestion(word: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f": did you mean {names[close[0]]}?" if close else f": choose from {', '.join(names.values())}"


def _describe(problem: Any, root: Any) -> str:
    location, value = problem["loc"], problem["input"]
    key = ".".join(map(str, location))
    if problem["type"] == "extra_forbidden":
        for part in location[:-1]:
            root = root.model_fields[part].annotation
        return f"{key}: unknown key{suggestion(str(location[-1]), root.model_fields)}"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    name = str(location[-1]) if location else ""
    in_gev = name.startswith("t_") or (name in VARIABLES and VARIABLES[name].unit == "GeV")
    in_mev = in_gev and isinstance(value, int | float) and value > 5
    return f"{key}: {problem['msg']}, not {value!r}" + (
        f". The unit is GeV: did you mean {value / 1000:g}?" if in_mev else ""
    )


def validate(values: Mapping[str, Any], source: str = "the config") -> Campaign:
    try:
        return Campaign.model_validate(values)
    except ValidationError as error:
        # An item's error also makes its list too short, which says nothing new.
        problems = [problem for problem in error.errors() if problem["type"] != "too_short" or not problem["input"]]
        lines = "".join(f"\n  {_describe(problem, Campaign)}" for problem in problems or error.errors())
        raise HicbayesError(f"{source} is not valid:{lines}") from None


def _refuse_repeats(node: yaml.Node | None) -> None:
    """YAML keeps the last of two equal keys, and drops the first without a word."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value in seen:
            raise yaml.YAMLError(f"{key.value} is given a second time in line {key.start_mark.line + 1}: join the two")
        seen.add(key.value)
        _refuse_repeats(value)


def read_file(path: Path) -> dict[str, Any]:
    """A campaign is named after its file, unless the file says otherwise."""
    try:
        _refuse_repeats(yaml.compose(text := path.read_bytes()))
        values = yaml.safe_load(text)
    except (OSError, yaml.YAMLError) as error:
        raise HicbayesError(f"cannot read {path}: {error}") from None
    if not isinstance(values, dict):
        raise HicbayesError(f"{path} must hold lines of the form `key: value`")
    return {"name": re.sub(r"[^A-Za-z0-9_-]+", "_", path.stem).lstrip("_-")[:64] or "campaign"} | values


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
        values = values.setdefault(group, {})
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
