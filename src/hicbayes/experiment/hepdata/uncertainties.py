"""Reduces the errors of a point to one statistical and one systematic error."""

import math
import re
from typing import Literal

from hicbayes.errors import HicbayesError
from hicbayes.experiment.hepdata.layout import Error
from hicbayes.experiment.own import MISSING
from hicbayes.tables import to_number

type Role = Literal["statistical", "systematic", "the total"]

_STATISTICAL = re.compile(r"(?!.*sys).*(?<![a-z])stat(?!e\b)", re.IGNORECASE)
_TOTAL = re.compile(r"(tot(al)?\W*(err\w*|unc\w*)?\.?|stat.*sys.*|)$", re.IGNORECASE)  # YODA's has no label
_UNLABELLED = re.compile(r"error(_\d+)?$", re.IGNORECASE)


def roles_of(errors: list[Error]) -> list[Role]:
    roles: list[Role] = [
        "the total" if _TOTAL.match(label) else "statistical" if _STATISTICAL.match(label) else "systematic"
        for label, *_ in errors
    ]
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
        sizes.append(abs(size * value / 100 if text.endswith("%") else size))
    return sizes


def combine(errors: list[Error], value: float) -> tuple[float, float]:
    roles = roles_of(errors)
    sizes = [(role, sum(sides(error, value)) / 2) for role, error in zip(roles, errors, strict=True)]
    statistical, systematic, total = (
        math.hypot(*(size for role, size in sizes if role == wanted))
        for wanted in ("statistical", "systematic", "the total")
    )
    if "statistical" not in roles:
        return 0.0, math.hypot(systematic, total)
    # A total that is listed beside its parts is not added to them.
    return statistical, max(systematic, math.sqrt(max(total - statistical, 0) * (total + statistical)))
