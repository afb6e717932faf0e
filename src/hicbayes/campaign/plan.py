"""The files of a campaign, and what each depends on. Light enough for a dry run.

A campaign has branches: its first round, its last round, and its scenarios. Each is a Plan.
A scenario has no file for a stage whose settings are those of an earlier branch, and uses that branch's instead.

A job writes to work/, under a name that ends in a key: a hash of all that its result depends on. So a change never
touches an earlier result. The report then publishes all stores together, under their names without the key.
"""

import functools
import json
from pathlib import Path
from typing import Any

from hicbayes.campaign.events import EVENT_CODE, EventPlan, EventSet, Sources
from hicbayes.campaign.naming import system_folder
from hicbayes.config import Campaign
from hicbayes.config.campaign import ALL_POINTS
from hicbayes.config.paths import with_file_names
from hicbayes.experiment.measurements import measured_series, series_of
from hicbayes.experiment.runs import common_rows
from hicbayes.observables.catalogue import Quantity, Series, quantities_of
from hicbayes.physics.nuclei.systems import System
from hicbayes.support.cache import digest
from hicbayes.support.source import code_digest

FIRST, LAST = "first-round/", ""  # the folders of the rounds; a single round is the last
WORK = "work"
CLOSURES_PER_JOB = 40

# The keys of the config that each stage reads, less those of earlier stages, and the module of its job.
STAGES: dict[str, tuple[Any, str]] = {
    "surrogate": ({"seed", "surrogate"}, "campaign.jobs.surrogate"),
    "observables": ({"observables"}, "campaign.jobs.observables"),
    "emulator": ({"emulator"}, "campaign.jobs.emulator"),
    "posterior": ({"priors", "likelihood", "posterior"}, "campaign.jobs.posterior"),
    "validate": ({"validation"}, "campaign.jobs.validation"),
    "report": ({"name"}, "campaign.jobs.reporting"),
}
_OBSERVABLES_JOBS = {"hydrodynamics": "campaign.jobs.averages", "runs": "campaign.jobs.runs"}  # without a network
# A second round's points do not depend on these, beyond the fitted data.
_NOT_FOR_DRAWS: Any = {
    **dict.fromkeys(["name", "device", "data", "scenarios", "validation", "model"], True),
    "design": {"posterior_points"},
    "events": {"per_job", "check", "check_points", "scenario_check"},
}


def published_name(store: Path | str) -> Path:
    """Of a path in work/, both within the campaign's folder."""
    path = Path(store).relative_to(WORK)
    return path.with_stem(path.stem.rpartition("-")[0])


class Plan(EventPlan):
    def __init__(
        self,
        campaign: Campaign,
        folder: Path | None = None,
        sources: Sources = Sources(),  # noqa: B008
        branch: str = LAST,
        last: "Plan | None" = None,
    ):
        super().__init__(campaign, folder or Path("results") / campaign.name, sources)
        self.branch, self.last = branch, last or self
        self._keys: dict[tuple[str, str], str] = {}

    def _branch(self, campaign: Campaign, branch: str) -> "Plan":
        return Plan(campaign, self.folder, self.sources, branch, self)

    @functools.cached_property
    def scenarios(self) -> dict[str, "Plan"]:
        return {
            name: self._branch(self.campaign.scenario(name), f"scenarios/{name}/") for name in self.campaign.changes
        }

    @functools.cached_property
    def branches(self) -> dict[str, "Plan"]:
        first = [self._branch(self.campaign, FIRST)] if self.two_rounds else []
        return {plan.branch: plan for plan in [*first, self, *self.scenarios.values()]}

    def series(self, system: str) -> list[Series]:
        return series_of(system, self.campaign)

    @property
    def quantities(self) -> list[Quantity]:
        return quantities_of([series for system in self.campaign.systems for series in self.series(system)])

    def learnt(self, system: str) -> System:
        """The system as the surrogate has seen it. A scenario's nucleus only passes through the trained network."""
        return (self.last if self.has_network else self).campaign.system(system)

    @property
    def has_network(self) -> bool:
        return self.campaign.source == "network"

    def held_out(self, points: int) -> int:
        """How many of this many points of full runs only validate the emulator."""
        return min(self.campaign.observables.held_out, points // 4)

    @property
    def closure_tests(self) -> tuple[int, ...]:
        """At truths from the posterior, the prior and full hydrodynamics. Without a network, at held-out points."""
        campaign, sizes = self.campaign, self.campaign.validation
        if self.has_network:
            return sizes.posterior_truths, sizes.prior_truths, sizes.hydro_truths
        if campaign.tables:
            return 0, min(
                sizes.prior_truths,
                len(common_rows(campaign.tables)),
                self.held_out(min(len(one.design) for one in campaign.tables.values())),
            )
        return 0, min(sizes.prior_truths, self.held_out(sum(campaign.design.points)))

    def _settings(self, **selection: Any) -> dict[str, Any]:
        return with_file_names(self.campaign.model_dump(mode="json", **selection))

    @functools.cached_property
    def draws(self) -> Path:
        """The second round's points. They stay once drawn, and are named by the request that they were drawn for."""
        if self.last is not self:
            return self.last.draws
        stem = f"posterior{self.campaign.design.redraw}"
        request = digest(json.dumps(self._settings(exclude=_NOT_FOR_DRAWS)), self.physics, self.data_key)[:8]
        return min(self.design_folder.glob(f"{stem}-*.zarr"), default=self.design_folder / f"{stem}-{request}.zarr")

    @functools.cached_property
    def _campaign_sets(self) -> dict[str, EventSet]:
        if self.branch == FIRST:
            return {name: events for name, events in self.sets_for(None).items() if events.purpose != "check"}
        return self.sets_for(self.draws if self.two_rounds else None)

    def _validation_sets(self) -> dict[str, EventSet]:
        if self.campaign.tables:
            return {}
        sizes, key = self.campaign.validation, self.key("validate")
        sets = {f"median{sizes.events}-{key}": EventSet("median", self.truths, 1, sizes.events, ("median",))}
        if self.has_network and sizes.hydro_truths:
            truths = EventSet("truth", self.truths, sizes.hydro_truths, sizes.hydro_events, ("truth",), skipped=1)
            sets[f"truth{sizes.hydro_events}-{key}"] = truths
        return sets

    def event_sets(self) -> dict[str, EventSet]:
        return self._campaign_sets | self.last._validation_sets()

    def event_folders(self, system: str, *purposes: str) -> list[tuple[System, str, EventSet]]:
        if self.campaign.tables:
            return []
        own, learnt = self.campaign.system(system), self.learnt(system)
        return [
            (own if events.purpose == "depth" else learnt, name, events)
            for name, events in (
                self.event_sets() if {"median", "truth"} & {*purposes} else self._campaign_sets
            ).items()
            if events.purpose in purposes and not (events.purpose == "depth" and own == learnt)
        ]

    def event_stores(self, system: str, *purposes: str) -> list[Path]:
        return [path for folder in self.event_folders(system, *purposes) for path in self.stores_of(*folder)]

    def behind(self, physics_folder: str, folder: str) -> tuple["Plan", System]:
        """A branch and a system that make the events of these two folders."""
        name = folder.partition("-")[0]
        return next(
            (plan, system)
            for plan in [self, *self.scenarios.values()]
            for system in (plan.learnt(name), plan.campaign.system(name))
            if (plan.events_folder.name, system_folder(system)) == (physics_folder, folder)
        )

    @functools.cached_property
    def data_key(self) -> str:
        """A hash of the fitted points."""
        parts: list[str | bytes] = []
        for system in self.campaign.systems:
            for one in measured_series(system, self.campaign):
                parts += [f"{system} {one.series[:4]}", one.fitted.tobytes(), one.values[one.fitted].tobytes()]
        return digest(*parts)

    def _inputs(self, stage: str, part: str) -> Any:
        """What a stage depends on beside its settings and its code. `part` is a system, or a theory uncertainty."""

        def events(name: str, *purposes: str) -> list[Any]:
            folders = self.event_folders(name, *purposes)
            return [(self.physics, system_folder(system), folder, own.points) for system, folder, own in folders]

        systems = self.campaign.systems
        if stage == "surrogate":
            return [events(name, "training") for name in systems], self.quantities, code_digest(EVENT_CODE)
        if stage == "observables":
            series, checks = [one.key for one in self.series(part)], events(part, "check", "coarse", "fine", "depth")
            if tables := self.campaign.tables:  # the systems hold out the same points
                numbers = (frame.to_numpy().tobytes() for table in tables.values() for frame in table[:3])
                return digest(*numbers), part, series, self.campaign.space.ranges, self.campaign.seed
            learnt = self.key("surrogate") if self.has_network else (events(part, "training"), code_digest(EVENT_CODE))
            return learnt, part, checks, series, self.check_point
        if stage == "emulator":
            return self.key("observables", part)
        if stage == "posterior":
            return part, [self.key("emulator", name) for name in systems], self.data_key
        if stage == "validate":
            return self.main_posterior().name
        # The report also shows the data that are not fitted, and where all are from.
        measured = [one for name in systems for one in measured_series(name, self.campaign)]
        return (
            [(digest(one.values.tobytes()), one.source, one.remark) for one in measured],
            [path.name for plan in [self, *self.scenarios.values()] for path in plan.posteriors().values()],
            [with_file_names(change) for change in self.campaign.changes.values()],
            self.campaign.space.to_json(),
            [one.symbol for one in self.campaign.catalogue.values()],
            list(self.scenarios),
        )

    def key(self, stage: str, part: str = "") -> str:
        """A hash of all that a stage's result depends on."""
        if (stage, part) not in self._keys:
            keys, module = STAGES[stage]
            module = _OBSERVABLES_JOBS.get(self.campaign.source, module) if stage == "observables" else module
            settings = self._settings(include=keys, exclude={"posterior": {"sigma_th"}})
            text = json.dumps([settings, code_digest(module), self._inputs(stage, part)], sort_keys=True)
            self._keys[stage, part] = digest(text)[:8]
        return self._keys[stage, part]

    def work(self, name: str, key: str, suffix: str = ".zarr") -> Path:
        return self.folder / WORK / f"{self.branch}{name}-{key}{suffix}"

    def log_of(self, store: Path) -> Path:
        return self.folder / "logs" / store.relative_to(self.folder / WORK).with_suffix(".log")

    def _shared(self, name: str, stage: str, part: str = "") -> Path:
        """The store of the first branch that has this stage's key."""
        key = self.key(stage, part)
        candidates = [self] if self.branch == FIRST else [self.last, *self.last.scenarios.values()]
        return next(plan for plan in candidates if plan.key(stage, part) == key).work(name, key)

    def surrogate(self) -> Path:
        return self._shared("surrogate", "surrogate")

    def networks(self) -> list[Path]:
        return [self.surrogate()] if self.has_network else []

    def observables(self, system: str) -> Path:
        return self._shared(f"observables/{system}", "observables", system)

    def emulator(self, system: str) -> Path:
        return self._shared(f"emulator/{system}", "emulator", system)

    def fitted_stores(self) -> list[Path]:
        """All that a likelihood is made from."""
        return [kind(system) for system in self.campaign.systems for kind in (self.emulator, self.observables)]

    def posteriors(self) -> dict[float, Path]:
        """By theory uncertainty. A first round needs only the widest, which covers the others."""
        values = self.campaign.posterior.sigma_th
        name = "posterior/baseline-{:g}" if self.branch in (FIRST, LAST) else "posterior"
        chosen = [max(values)] if self.branch == FIRST else values
        return {value: self.work(name.format(value), self.key("posterior", repr(value))) for value in chosen}

    def main_posterior(self) -> Path:
        return next(iter(self.posteriors().values()))

    def evidence(self) -> Path:
        return self.work("evidence", self.main_posterior().stem.rpartition("-")[2])

    def rivals(self) -> list["Plan"]:
        """The baseline on all points, and the scenarios that fit the same data so. Empty if there is no such one."""
        reference = self.scenarios.get(ALL_POINTS, self)
        same = [
            plan
            for plan in self.scenarios.values()
            if plan is not reference and plan.campaign.likelihood.on_all_points and plan.data_key == self.data_key
        ]
        return [reference, *same] if same else []

    @property
    def truths(self) -> Path:
        return self.work("validate/design", self.key("validate"))

    def truth_observables(self, system: str) -> Path:
        return self.work(f"validate/observables/{system}", self.key("validate"))

    def truths_of_network(self) -> list[Path]:
        return list(map(self.truth_observables, self.campaign.systems)) if self.has_network else []

    def closures(self) -> list[Path]:
        count = sum(self.closure_tests)
        ranges = (f"{first}-{min(first + CLOSURES_PER_JOB, count)}" for first in range(0, count, CLOSURES_PER_JOB))
        return [self.work(f"validate/closure/{tests}", self.key("validate")) for tests in ranges]

    def validation_inputs(self) -> list[Path]:
        return self.closures() + [path for name in self.campaign.systems for path in self.event_stores(name, "median")]

    def stamp(self, validated: bool = False) -> Path:
        """An empty file, which says that the published report is this plan's."""
        if validated:
            return self.work("validation", digest(self.key("report"), self.key("validate"))[:8], ".done")
        return self.work("report", self.key("report"), ".done")

    @functools.cached_property
    def stores(self) -> dict[Path, Path]:
        """Every store in work/ that the campaign can make, by the path at which it is published."""
        found = [rival.evidence() for rival in self.rivals()]
        for plan in self.branches.values():
            found += [*plan.networks(), *plan.fitted_stores(), *plan.posteriors().values()]
        found += [self.truths, *self.truths_of_network(), *self.closures()]
        return {self.folder / published_name(path.relative_to(self.folder)): path for path in found}
