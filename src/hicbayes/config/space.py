"""From what the parts declare and what a config says to a campaign's parameters."""

import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from hicbayes.config.priors import Prior
from hicbayes.physics import numbers
from hicbayes.physics.chain import Chain
from hicbayes.physics.model import BUILT_IN, Model
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import RATIO, Parameter, ParameterSpace, Ranges
from hicbayes.physics.priors import Priors
from hicbayes.support.errors import HicbayesError, suggestion

_RUNS_MARGIN = 0.05  # of a parameter's range: the points of a design lie a little inside its box
_CORNERS = 32  # at which settings that depend on each other are tried


class Given(NamedTuple):
    """By the name of a parameter or of its ratio."""

    values: Mapping[str, float]
    priors: Mapping[str, Prior]
    ranges: Ranges  # of the design

    @property
    def names(self) -> list[str]:
        return sorted({*self.values, *self.priors, *self.ranges})


def _owned(one: Parameter, owner: str) -> Parameter:
    """`owner` ends in a dot."""
    if not owner:
        return one
    label = owner.removesuffix(".").replace("_", r"\_").replace(".", r"\ ")
    meaning = f"{one.meaning} Of {owner.removesuffix('.').replace('.', ', its ')}."
    return one._replace(name=owner + one.name, symbol=rf"{one.latex}\,(\mathrm{{{label}}})", meaning=meaning)


def _possible(chain: Chain, systems: list[System]) -> dict[str, Parameter]:
    """Every parameter that a config may name, with what the parts declare first."""
    found: dict[str, Parameter] = {}
    settings = {one.name: one for one in numbers.of_model(chain.model)}
    for system in systems:
        declared = [settings.get(one.name, one)._replace(prior=one.prior) for one in chain.parameters(system.energy)]
        own = [*declared, *settings.values(), *numbers.of_system(system)]
        own = [_owned(one, owner) for owner in ("", f"{system.name}.") for one in own]
        for side in numbers.SIDES:
            shape = numbers.of_nucleus(getattr(system, side))
            own += [_owned(one, owner) for owner in numbers.owners(system, side) for one in shape]
        for one in own:
            found.setdefault(one.name, one)
    return found


def _named(possible: Mapping[str, Parameter], given: Given, others: Collection[str]) -> list[str]:
    """The parameters that the config names, but for those of systems that it does not run."""
    spellings = {name: one.name for one in possible.values() for name in (one.variable, one.name)}
    names = [name for name in given.names if name in spellings or name.partition(".")[0] not in others]
    for name in (name for name in names if name not in spellings):
        known = [
            *(key for key in spellings if "." in name or "." not in key),
            *(f"model.{key}" for key in Model.model_fields),
        ]
        raise HicbayesError(f"unknown name {name!r}{suggestion(name, known)}")
    for name in {*given.priors, *given.ranges} & {one.name for one in possible.values() if one.over}:
        raise HicbayesError(f"unknown parameter {name!r} for a prior: did you mean {name}{RATIO}?")
    return [spellings[name] for name in names]


def _range_of(one: Parameter, given: Given) -> tuple[float, float] | None:
    prior = given.priors.get(one.variable)
    found = given.ranges.get(one.variable) or (prior and prior.range) or one.prior
    if prior and not found:
        raise HicbayesError(f"the prior of {one.variable} needs a `range`")
    return found


def _inherited(given: Given, own: list[Parameter]) -> Given:
    """What the config says of a common parameter holds for each system's own, until it says otherwise."""

    def filled[Value](said: Mapping[str, Value]) -> dict[str, Value]:
        unsaid = (one for one in own if not {one.name, one.variable} & said.keys())
        names = (name for one in unsaid for name in (one.name, one.variable))
        return {name: said[base] for name in names if (base := name.rpartition(".")[2]) in said} | dict(said)

    return Given(filled(given.values), filled(given.priors), given.ranges)


def _require_valid(space: ParameterSpace, model: Model, systems: list[System]) -> None:
    low, high = np.reshape(list(space.ranges.values()), (-1, 2)).T
    for corner in low, high:
        space.point(space.at(corner))
    corners = [low, high, *np.where(np.random.default_rng(0).random((_CORNERS, len(low))) < 0.5, low, high)]
    for point, system in itertools.product([space.point(), *map(space.at, corners)], systems):
        numbers.model_at(model, own := numbers.narrowed(point, system))
        numbers.system_at(system, own)


def model_space(
    chain: Chain, systems: list[System], others: Collection[str], given: Given
) -> tuple[ParameterSpace, Priors]:
    """`others` are systems that are not run."""
    possible, declared = _possible(chain, systems), [one.name for one in chain.parameters(systems[0].energy)]
    named = _named(possible, given, others)
    for name in declared:  # such as a normalisation, at several energies
        own = [f"{system.name}.{name}" for system in systems]
        named += own * (len({possible[key].prior for key in own}) > 1 and name not in given.priors)
    settings = {one.name: one for one in numbers.of_model(chain.model)}
    for name in given.values.keys() & settings.keys():
        if settings[name].default not in (
            given.values[name],
            {one.name: one.default for one in numbers.of_model(Model())}[name],
        ):
            raise HicbayesError(f"{name} is set both under `model` and as a parameter: keep one")
    # The network needs a setting of the model in every system, once one has its own.
    named += [base for name in named if (base := name.rpartition(".")[2]) in settings]
    chosen = [possible[name] for name in dict.fromkeys([*declared, *sorted(named)])]
    given = _inherited(given, [one for one in chosen if "." in one.name])

    def is_unused(one: Parameter) -> bool:
        replaced = all(f"{system.name}.{one.name}" in named for system in systems)
        return replaced and not any(other.over == one.name for other in chosen)

    ranged = tuple(one._replace(prior=None if is_unused(one) else _range_of(one, given)) for one in chosen)
    spellings = {name for one in ranged for name in (one.name, one.variable)}
    point = ParameterSpace(ranged).point({name: value for name, value in given.values.items() if name in spellings})
    viscosity = chain.model.viscosity if chain.model.viscosity in BUILT_IN["viscosity"] else ""
    space = ParameterSpace(tuple(one._replace(default=point[one.name]) for one in ranged), viscosity)
    _require_valid(space, chain.model, systems)
    return space, priors_in(space, given.priors, {one.variable: one.prior for one in chosen if one.prior})


def runs_space(extents: Ranges, given: Given) -> tuple[ParameterSpace, Priors]:
    """Of another code, whose parameters span these extents."""
    for name in set(given.names) - set(extents):
        raise HicbayesError(f"the runs have no parameter {name!r}{suggestion(name, extents)}")
    parameters = []
    for name, (low, high) in extents.items():
        margin, (owner, dot, base) = _RUNS_MARGIN * (high - low), name.rpartition(".")
        one = Parameter(
            base,
            given.values.get(name, (low + high) / 2),
            (low - margin, high + margin),
            meaning="A column of the runs.",
        )
        parameters.append(_owned(one, owner + dot))
    space = ParameterSpace(tuple(parameters))
    return space, priors_in(space, given.priors, extents)


def priors_in(space: ParameterSpace, given: Mapping[str, Prior], otherwise: Ranges) -> Priors:
    """Of every variable. One without a range has that of `otherwise`, or else that of the design."""
    priors = {}
    for name, (least, most) in space.ranges.items():
        prior = given.get(name, Prior())
        low, high = prior.range or otherwise.get(name, (least, most))
        if not least <= low <= high <= most:
            raise HicbayesError(
                f"the prior of {name}, {low:g} to {high:g}, leaves the design's range, {least:g} to {most:g}"
            )
        try:
            priors[name] = prior.within(low, high)
        except HicbayesError as error:
            raise HicbayesError(f"the prior of {name}: {error}") from None
    if all(low == high for low, high in priors.values()):
        raise HicbayesError("every parameter is fixed, so there is nothing to infer")
    return priors
