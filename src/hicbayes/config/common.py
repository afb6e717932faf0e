"""Types and messages that all groups of settings share."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from hicbayes.support.errors import suggestion


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


type OneOrMore[Item] = Annotated[tuple[Item, ...], BeforeValidator(_listed), Field(min_length=1)]


def _plain(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and name[0].isalpha() and len(name) <= 40):
        raise ValueError(f"the name {name!r} must be a letter and then at most 39 letters, digits or underscores")
    return name


type Name = Annotated[str, AfterValidator(_plain)]  # becomes part of paths and of commands


def require_known(names: Iterable[str], known: Collection[str], what: str, key: str = "") -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}unknown {what} {name!r}{suggestion(str(name), known)}")


def group_in(annotation: Any) -> Any:
    """The group of settings that a field holds, alone or in a list or a mapping. None if there is none."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(group_in, get_args(annotation))), None)


def describe(problem: Any, root: Any) -> str:
    location, value = problem["loc"], problem["input"]
    key = ".".join(str(part) for part in location if part != "[key]")
    if problem["type"] == "extra_forbidden":
        for part in location[:-1]:
            root = group_in(root.model_fields[part].annotation) if part in root.model_fields else root
        return f"{key}: unknown key{suggestion(str(location[-1]), root.model_fields)}"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    if problem["type"] == "missing":
        return f"{key}: is missing"
    if location[:1] == ("parameters",) and isinstance(value, list | dict):
        return f"{key}: takes one number. A range belongs under priors"
    name = str(location[-1]) if location else ""
    in_gev = name.startswith(("t_", "pt_"))
    in_mev = in_gev and isinstance(value, int | float) and value > 5
    in_tev = name == "energy" and isinstance(value, int | float) and 0.2 <= value < 10
    hint = f". The unit is GeV: did you mean {value / 1000 if in_mev else value * 1000:g}?" if in_mev or in_tev else ""
    return f"{key}: {problem['msg']}, not {value!r}{hint}"
