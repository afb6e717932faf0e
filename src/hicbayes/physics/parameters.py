"""Parameters as the parts of a model declare them, a point of their values, and the space that they span."""

import functools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hicbayes.support.errors import HicbayesError, suggestion

RATIO = "_ratio"  # ends the name of a parameter's ratio to the one that it is `over`

type Ranges = Mapping[str, tuple[float, float]]


class Parameter(NamedTuple):
    name: str
    default: float
    prior: tuple[float, float] | None = None  # without one, it stays at its default
    symbol: str = ""  # LaTeX
    unit: str = ""
    meaning: str = ""
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the model, and so wider than any prior
    over: str = ""  # the prior is on the ratio to this other parameter
    is_factor: bool = False  # it scales something, so the emulator also sees its logarithm
    nodes_per_e_fold: float = 0  # if above 0, initial states are so smooth in it that they can be interpolated
    headline: bool = False  # the report quotes it first

    @property
    def variable(self) -> str:
        """The name of its coordinate in the design."""
        return self.name + RATIO * bool(self.over)

    @property
    def latex(self) -> str:
        return self.symbol or rf"\mathrm{{{self.name}}}".replace("_", r"\_")

    def require_possible(self, value: float) -> None:
        low, high = self.limits
        if not (low <= value <= high and math.isfinite(value)):
            in_mev = self.unit == "GeV" and low <= value / 1000 <= high
            hint = f". The unit is GeV: did you mean {value / 1000:g}?" * in_mev
            raise HicbayesError(f"{self.name} must lie from {low:g} to {high:g}, not at {value:g}{hint}")


class Point(dict[str, Any]):
    """A value for each parameter, which the equations read as `p.name`. Nothing changes it once it is made."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.items())


@dataclass(frozen=True)
class ParameterSpace:
    """The parameters of one campaign. Here a default is the config's value, and a prior is the design's range."""

    parameters: tuple[Parameter, ...]
    viscosity: str = ""  # a built-in one, whose curves the emulator sees

    @functools.cached_property
    def by_name(self) -> dict[str, Parameter]:
        return {one.name: one for one in self.parameters}

    @functools.cached_property
    def variables(self) -> dict[str, Parameter]:
        """The coordinates of the design: each is a parameter with a prior, or its ratio to another."""

        def as_ratio(one: Parameter) -> Parameter:
            symbol = f"{one.latex}/{self.by_name[one.over].latex}"
            return one._replace(name=one.variable, symbol=symbol, meaning=f"{one.name} over {one.over}.", over="")

        return {one.variable: as_ratio(one) if one.over else one for one in self.parameters if one.prior}

    @functools.cached_property
    def ranges(self) -> Ranges:
        return {one.variable: one.prior for one in self.parameters if one.prior}

    @functools.cached_property
    def ratios(self) -> dict[str, Parameter]:
        """The parameters that follow from two variables."""
        return {one.name: one for one in self.parameters if one.over and one.prior}

    def _completed(self, given: Mapping[str, Any]) -> Point:
        values = {one.name: given.get(one.name, one.default) for one in self.parameters}
        scaled = (one for one in self.parameters if one.over and one.variable in given)
        return Point(values | {one.name: given[one.variable] * values[one.over] for one in scaled})

    def point(self, given: Mapping[str, float] = {}, /, **more: float) -> Point:
        """The defaults, but for these values. A ratio may stand for its parameter."""
        given = {name: float(value) for name, value in {**given, **more}.items()}
        known = {name for one in self.parameters for name in (one.name, one.variable)}
        for name in given.keys() - known:
            raise HicbayesError(f"unknown parameter {name!r}{suggestion(name, self.by_name)}")
        for one in (one for one in self.parameters if one.over and {one.name, one.variable} <= given.keys()):
            raise HicbayesError(f"give {one.name} or {one.variable}, not both")
        point = self._completed(given)
        for one in self.parameters:
            one.require_possible(point[one.name])
        return point

    def at(self, vector: Any) -> Point:
        """The point whose variables are these."""
        return self._completed(dict(zip(self.variables, map(float, vector), strict=True)))

    def columns(self, vectors: Any) -> Point:
        """Many points [..., variable] as one, in which each value is an array [..., 1] of NumPy or of JAX."""
        point = self._completed({name: vectors[..., i, None] for i, name in enumerate(self.variables)})
        return Point(
            {name: value + 0 * vectors[..., :1] if np.isscalar(value) else value for name, value in point.items()}
        )

    def vector(self, point: Point) -> list[float]:
        """A ratio to 0 is NaN."""
        return [
            point[one.name] / (point[one.over] or math.nan) if one.over else point[one.name]
            for one in self.parameters
            if one.prior
        ]

    def to_json(self) -> str:
        return json.dumps({"parameters": [one._asdict() for one in self.parameters], "viscosity": self.viscosity})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        listed = (Parameter(**one) for one in stored["parameters"])
        hashable = (one._replace(prior=one.prior and (*one.prior,), limits=(*one.limits,)) for one in listed)
        return cls(tuple(hashable), stored["viscosity"])
