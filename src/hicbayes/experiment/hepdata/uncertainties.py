"""Reduces the errors of a point to one statistical and one systematic error."""

import math
import re
from collections import defaultdict
from typing import Literal

from hicbayes.experiment.hepdata.layout import Column, Error
from hicbayes.experiment.hepdata.units import is_percent, scale_words
from hicbayes.experiment.own import MISSING
from hicbayes.support.delimited import to_number
from hicbayes.support.errors import HicbayesError

type Role = Literal["statistical", "systematic", "all systematic errors", "statistical and systematic", "the total"]

_STATISTICAL = re.compile(r"(?!.*sys).*(?<![a-z])stat(?!e\b)", re.IGNORECASE)
_BOTH = re.compile(r"(stat.*sys.*|)$", re.IGNORECASE)  # YODA's has no label
_UNLABELLED = re.compile(r"error(_\d+)?$", re.IGNORECASE)
_RELATIVE = re.compile(r"(?<![a-z])(rel(ative)?|frac\w*)(?![a-z]|\W*lumi)")  # a relative luminosity is a source
_WHOLE = re.compile(r"tot(al)?|full|comb(ined)?|sum(med)?|all")
_FILLER = re.compile(r"err\w*|unc\w*|in|of|quad\w*|pct|percent|[kmgt]ev|c|exp\w*|rel\w*|abs\w*")


def _role(label: str) -> Role:
    words = [word for word in re.findall("[a-z]+", label.lower()) if not _FILLER.fullmatch(word)]
    parts = {word[:3] for word in words if not _WHOLE.fullmatch(word)}
    if any(map(_WHOLE.fullmatch, words)) and parts in (set(), {"sys"}, {"sta", "sys"}):
        return "all systematic errors" if parts == {"sys"} else "the total"
    if _BOTH.match(label):
        return "statistical and systematic"
    return "statistical" if _STATISTICAL.match(label) else "systematic"


def roles_of(errors: list[Error]) -> list[Role]:
    roles = [_role(error.label) for error in errors]
    unlabelled = [i for i, error in enumerate(errors) if _UNLABELLED.match(error.label)]
    if unlabelled and len(errors) > 1 and "statistical" not in roles:
        roles[unlabelled[0]] = "statistical"
    return roles


def sides(error: Error, value: float) -> list[float]:
    """The absolute size of each side. That of a side which is not given is 0."""
    sizes = []
    for text in (error.minus.strip(), error.plus.strip()):
        size = 0.0 if text.lower() in MISSING else to_number(text.removesuffix("%"))
        if math.isnan(size):
            raise HicbayesError(f"the error {text!r} of the value {value:g} is neither a number nor a percentage")
        sizes.append(abs(size * value / 100 if text.endswith("%") or is_percent(error.label) else size))
    return sizes


def require_clear_units(column: Column) -> None:
    """An error is in the unit of its value, or is a percentage of it. Anything else would be a guess."""
    bare = {error.label: error for point in column.points for error in point.errors if "%" not in error.plus}
    for error in bare.values():
        if is_percent(error.label) and is_percent(column.name):
            problem = (
                "may be a part of the value, or in the value's own percent: "
                "remove the % from its label, or add one to each error"
            )
        elif _RELATIVE.search(error.label.lower()) and not is_percent(error.label):
            problem = "may be a fraction or a percentage: write each as a percentage, such as 4%"
        elif not set(scale_words(error.label)) <= set(scale_words(column.name)):
            problem = "has another unit than its value: convert it, and take the unit out of its label"
        else:
            continue
        raise HicbayesError(f"the error {error.label!r} of {column.name!r} {problem}")


def combine(errors: list[Error], value: float) -> tuple[float, float]:
    """A total that is listed beside its parts is not added to them."""
    sizes: dict[Role, list[float]] = defaultdict(list)
    for role, error in zip(roles_of(errors), errors, strict=True):
        sizes[role].append(sum(sides(error, value)) / 2)
    statistical, both = math.hypot(*sizes["statistical"]), math.hypot(*sizes["statistical and systematic"])
    systematic = max([math.hypot(*sizes["systematic"]), *sizes["all systematic errors"]])
    total = max([both if sizes["statistical"] else math.hypot(both, systematic), *sizes["the total"]])
    return statistical, max(systematic, math.sqrt(max(total - statistical, 0) * (total + statistical)))
