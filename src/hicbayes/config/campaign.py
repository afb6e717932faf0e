"""The whole config, and the scenarios that change it."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hicbayes.config.common import Name, OneOrMore, require_known
from hicbayes.config.priors import Prior, by_parameter
from hicbayes.config.space import Given, model_space, runs_space
from hicbayes.config.stages import Design, Emulator, Events, Likelihood, Observables, Posterior, Surrogate, Validation
from hicbayes.config.study import Collision, Data, Runs, SeriesRule
from hicbayes.experiment.runs import Table, extents, read_runs
from hicbayes.observables.catalogue import FAMILIES, OBSERVABLES, Catalogue, Observable, own_observable
from hicbayes.physics.chain import Chain, chain_of
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import ENERGIES, SYSTEMS, System
from hicbayes.physics.numbers import narrowed
from hicbayes.physics.parameters import ParameterSpace, Point
from hicbayes.physics.priors import Priors
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.plugins import Plugin
from hicbayes.support.settings import Settings

BASELINE = "baseline"
ALL_POINTS = "all-points"  # the baseline on every point, as a scenario. No user's scenario can have this name
_PROJECTION = {"space", "variance"}  # of the keys of the likelihood
# The other keys set the design, which all scenarios share.
SCENARIO_KEYS = (
    "priors",
    "likelihood",
    "data",
    "posterior",
    "emulator",
    "observables",
    "series",
    "collisions",
    "surrogate",
    "model",
)


def merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(change, Mapping)):
        return change
    return {**base, **{key: merged(base.get(key), value) for key, value in change.items()}}


class Campaign(Settings):
    name: str = Field("quick", pattern=r"^[^\W_][\w.-]{0,63}$")
    """Results go to results/NAME. A config without a name takes that of its file."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Sets every random number."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """`auto` uses a GPU where one works. `gpu` stops if none does."""
    systems: OneOrMore[str] = ("PbPb5020",)
    """The collision systems. One without data is only predicted."""
    collisions: dict[Name, Collision] = Field({}, max_length=20)
    """Your own systems, by name. For a built-in name, what you leave out stays as it is."""
    series: tuple[SeriesRule, ...] = ()
    """A list of changes to the cuts and classes. Later ones win."""
    data: Data = Data()
    runs: Runs = Runs()
    parameters: Annotated[dict[str, float], BeforeValidator(by_parameter)] = Field({})
    """The point of `simulate` and `evolve`, and, as far as it lies in the design, of a campaign's checks."""
    priors: Annotated[dict[str, Prior], BeforeValidator(by_parameter)] = Field({})
    """By parameter: [low, high], one number to fix it, or a `distribution` with its arguments and its `range`."""
    model: Model = Model()
    design: Design = Design()
    events: Events = Events()
    surrogate: Surrogate = Surrogate()
    observables: Observables = Observables()
    emulator: Emulator = Emulator()
    likelihood: Likelihood = Likelihood()
    posterior: Posterior = Posterior()
    validation: Validation = Validation()
    scenarios: dict[Name, dict[str, Any]] = Field({}, max_length=100)
    """Changes to this config, by name. The report shows how each moves the result."""

    def system(self, name: str) -> System:
        return self.collisions[name].system(name) if name in self.collisions else SYSTEMS[name]

    @property
    def known_systems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*SYSTEMS, *self.collisions, *self.runs.files]))

    @property
    def source(self) -> str:
        """Of the class averages that the emulator learns: `network`, `hydrodynamics` or `runs`."""
        return "runs" if self.runs.files else self.observables.source

    @functools.cached_property
    def _chain(self) -> Chain:
        return chain_of(self.model)

    @property
    def chain(self) -> Chain:
        """The user's files are hashed once. A copy with another model inherits the cache, and passes over it."""
        return self._chain if self._chain.model == self.model else chain_of(self.model)

    @functools.cached_property
    def tables(self) -> dict[str, Table]:
        """Another code's runs, by system."""
        return read_runs({name: self.runs.files[name] for name in self.systems}) if self.runs.files else {}

    @functools.cached_property
    def _space_and_priors(self) -> tuple[ParameterSpace, Priors]:
        given = Given(self.parameters, self.priors, self.design.ranges)
        if self.tables:
            return runs_space(extents(self.tables), given)
        others = set(self.known_systems) - set(self.systems)
        return model_space(self.chain, list(map(self.system, self.systems)), others, given)

    @property
    def space(self) -> ParameterSpace:
        return self._space_and_priors[0]

    @property
    def all_priors(self) -> Priors:
        """Of every variable of the space."""
        return self._space_and_priors[1]

    def point_in(self, system: str, point: Point | None = None) -> Point:
        """A point, by default that of `parameters`, as this system has it."""
        return narrowed(self.space.point() if point is None else point, self.system(system))

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        """The built-in observables, and then the user's."""
        own: dict[str, Observable] = {}
        for table in self.tables.values():
            signs = (table.values <= 0).any().groupby(level=0, sort=False).any()
            own |= {
                name: own_observable(name, signed=signed) for name, signed in signs.items() if name not in OBSERVABLES
            }
        for name, text in self.observables.own.items():
            if name.lower() in map(str.lower, [*OBSERVABLES, *FAMILIES, "own"]):
                raise HicbayesError(f"observables.own: {name} is built in: give yours another name")
            plugin = Plugin.parse(text)
            assert plugin
            found = plugin.load()
            own[name] = own_observable(
                name, getattr(found, "symbol", ""), not getattr(found, "positive", False), plugin
            )
        return OBSERVABLES | own

    def _tests_the_projection(self, change: Mapping[str, Any]) -> bool:
        likelihood = change.get("likelihood")
        return isinstance(likelihood, Mapping) and bool(likelihood) and likelihood.keys() <= _PROJECTION

    @property
    def changes(self) -> dict[str, dict[str, Any]]:
        """The scenarios, after the reference that those on all points are compared with."""
        needed = not (self.likelihood.on_all_points or all(map(self._tests_the_projection, self.scenarios.values())))
        return ({ALL_POINTS: {"likelihood": {"space": "observables"}}} if needed else {}) | self.scenarios

    def scenario_values(self, name: str) -> dict[str, Any]:
        """The whole config of a scenario, which has one theory uncertainty.

        It is fitted on all points: what a projection drops is just what tells one error model from another.
        """
        values = merged(self.model_dump(exclude={"scenarios"}), {"posterior": {"sigma_th": self.posterior.sigma_th[0]}})
        change = self.changes[name]
        if not self.tables:  # it shares the design, and its parts need not give every variable a prior
            values["design"]["ranges"] = dict(self.space.ranges)
            values["priors"] = {name: tuple(prior) for name, prior in self.all_priors.items()} | values["priors"]
        priors = by_parameter(change.get("priors") or {})
        values = merged(values, change) | {"priors": values["priors"] | priors if isinstance(priors, dict) else priors}
        if isinstance(values["likelihood"], Mapping) and not self._tests_the_projection(change):
            values = merged(values, {"likelihood": {"space": "observables"}})
        return values

    def scenario(self, name: str) -> "Campaign":
        return Campaign.model_validate(self.scenario_values(name))

    @field_validator("systems")
    @classmethod
    def _distinct_systems(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @field_validator("collisions", mode="before")
    @classmethod
    def _complete_collisions(cls, collisions: Any) -> Any:
        if not isinstance(collisions, Mapping):
            return collisions
        known = {
            name: {"nucleus": one.target.model_dump(exclude_defaults=True), "energy": one.energy}
            for name, one in SYSTEMS.items()
        }

        def completed(name: str, given: Any) -> Any:
            nucleus = given.get("nucleus") if isinstance(given, Mapping) else None
            is_whole = isinstance(nucleus, Mapping) and nucleus.get("file") and name in known
            return merged(known[name] | {"nucleus": {}} if is_whole else known.get(name), given)

        return {name: completed(name, given) for name, given in collisions.items()}

    @field_validator("collisions")
    @classmethod
    def _keep_built_in_energies(cls, collisions: dict[str, Collision]) -> dict[str, Collision]:
        for name in collisions.keys() & SYSTEMS.keys():
            both = collisions[name].system(name), SYSTEMS[name]
            if len({(one.energy, one.projectile.nucleons, one.target.nucleons) for one in both}) > 1:
                raise ValueError(f"the data of {name} are for its own energy and mass number: choose a new name")
        return collisions

    @field_validator("scenarios")
    @classmethod
    def _check_scenarios(cls, scenarios: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        names = [BASELINE, *map(str.lower, scenarios)]
        if len(set(names)) < len(names):
            raise ValueError(f"the names must differ from {BASELINE} and from each other by more than their case")
        for name, change in scenarios.items():
            for key in change.keys() - SCENARIO_KEYS:
                raise ValueError(f"{name} cannot change {key}{suggestion(key, SCENARIO_KEYS)}")
            likelihood = change.get("likelihood")
            if (
                isinstance(likelihood, Mapping)
                and likelihood.keys() - _PROJECTION
                and likelihood.get("space") == "components"
            ):
                raise ValueError(f"{name} changes the error model, which only all points can judge: remove its space")
            if isinstance(posterior := change.get("posterior"), Mapping) and isinstance(
                posterior.get("sigma_th"), list
            ):
                raise ValueError(f"{name} takes one number for posterior.sigma_th, not a list")
        return scenarios

    @model_validator(mode="before")
    @classmethod
    def _systems_of_the_runs(cls, values: Any) -> Any:
        runs = values.get("runs") if isinstance(values, Mapping) else None
        files = runs.get("files") if isinstance(runs, Mapping) else None
        return {"systems": list(files), **values} if files and isinstance(files, Mapping) else values

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        systems = self.known_systems
        require_known(self.systems, self.runs.files or systems, "system", "systems: ")
        require_known(
            (name for rule in self.series for name in rule.systems or ()), systems, "system", "series.systems: "
        )
        try:
            observables, _ = [*self.catalogue, *FAMILIES, "own"], self.space
        except HicbayesError as error:
            raise ValueError(str(error)) from None
        require_known(self.data.leave_out, [*systems, *observables], "name", "data.leave_out: ")
        require_known(self.data.observables or (), observables, "observable", "data.observables: ")
        named = (name for rule in self.series for name in rule.observables or ())
        require_known(named, observables, "observable", "series.observables: ")
        return self

    @model_validator(mode="after")
    def _ekrt_is_known_there(self) -> Self:
        for system in map(self.system, self.systems) if self.model.initial_state == "ekrt" and not self.tables else ():
            if not ENERGIES[0] <= system.energy <= ENERGIES[1]:
                raise ValueError(
                    f"EKRT's p_sat is known from {ENERGIES[0]} to {ENERGIES[1]} GeV, and {system.name} has the energy "
                    f"{system.energy:g}: choose another model.initial_state"
                )
        return self

    @model_validator(mode="after")
    def _enough_design(self) -> Self:
        if sum(self.design.points) < 4:
            raise ValueError("design.points must be at least 4, so that some can be held out")
        return self
