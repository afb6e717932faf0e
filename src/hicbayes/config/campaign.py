"""The whole config, and the scenarios that change it."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from hicbayes.config.common import Name, OneOrMore, describe, require_known, suggestion
from hicbayes.config.stages import Design, Emulator, Events, Likelihood, Observables, Posterior, Surrogate, Validation
from hicbayes.config.study import Collision, Data, SeriesRule
from hicbayes.observables.catalogue import FAMILIES, OBSERVABLES
from hicbayes.physics.model import Model
from hicbayes.physics.parameters import RATIOS, VARIABLES, Parameters, Settings
from hicbayes.physics.systems import SYSTEMS, System, collide

BASELINE = "baseline"
ALL_POINTS = "all-points"  # the baseline on every point, as a scenario. No user's scenario can have this name
_PROJECTION = {"space", "variance"}  # of the keys of the likelihood
# The other keys set the design, which all scenarios share.
SCENARIO_KEYS = (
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
    parameters: Parameters = Parameters()
    """The point of `simulate` and `evolve`, and, as far as it lies in the prior, of a campaign's checks."""
    priors: dict[str, tuple[float, float]] = Field({}, validate_default=True)
    """Uniform priors as [low, high], or one number to fix a parameter. The defaults are the paper's."""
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
        own = self.collisions.get(name)
        return collide(name, own.nucleus, own.energy) if own else SYSTEMS[name]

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
        values, change = merged(values, self.changes[name]), self.changes[name]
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
        known = {name: {"nucleus": one.nucleus.model_dump(), "energy": one.energy} for name, one in SYSTEMS.items()}
        return {name: merged(known.get(name), given) for name, given in collisions.items()}

    @field_validator("collisions")
    @classmethod
    def _keep_built_in_energies(cls, collisions: dict[str, Collision]) -> dict[str, Collision]:
        for name in collisions.keys() & SYSTEMS.keys():
            own, known = collisions[name], SYSTEMS[name]
            if (own.energy, own.nucleus.nucleons) != (known.energy, known.nucleus.nucleons):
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
                raise ValueError("; ".join(describe(problem, Parameters) for problem in error.errors())) from None
        return priors

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        systems = [*SYSTEMS, *self.collisions]
        require_known(self.systems, systems, "system", "systems: ")
        require_known(
            (name for rule in self.series for name in rule.systems or ()), systems, "system", "series.systems: "
        )
        require_known(self.data.leave_out, [*systems, *FAMILIES, *OBSERVABLES], "name", "data.leave_out: ")
        return self

    @model_validator(mode="after")
    def _enough_design(self) -> Self:
        if sum(self.design.points) < 4:
            raise ValueError("design.points must be at least 4, so that some can be held out")
        return self
