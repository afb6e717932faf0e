"""The files of a campaign, and what each depends on. Light enough for a dry run.

A campaign has branches: its first round, its last round, and its scenarios. Each is a Plan, with a folder of its own.
A scenario has no file for a stage whose settings are those of an earlier branch, and uses that branch's instead.
"""

import functools
import json
from pathlib import Path
from typing import Any

from hicbayes.cache import digest, source_digest
from hicbayes.campaign.events import EventPlan, folder_name
from hicbayes.config import Campaign
from hicbayes.experiment.measurements import measured_series, series_of
from hicbayes.observables.catalogue import Quantity, Series, quantities_of
from hicbayes.physics.systems import System

FIRST, LAST = "first-round/", ""  # the folders of the rounds; a single round is the last
PER_SYSTEM = ("observables", "emulator")  # the stages that have a result for each system
CLOSURES_PER_JOB = 20

# The keys of the config that each stage reads, and its code, less what an earlier stage lists.
_STAGES: dict[str, tuple[set[str], str]] = {
    "surrogate": (
        {"seed", "surrogate"},
        "surrogate/geometry.py surrogate/network.py surrogate/predictor.py surrogate/examples.py surrogate/training.py "
        "surrogate/descent.py surrogate/initial_states.py features.py observables/cuts.py campaign/jobs/surrogate.py",
    ),
    "observables": (
        {"seed", "priors", "parameters", "observables"},
        "surrogate/averages.py surrogate/depth.py emulator/placement.py observables design.py "
        "campaign/jobs/observables.py",
    ),
    "emulator": (
        {"priors", "emulator"},
        "emulator/components.py emulator/fitting.py emulator/prediction.py campaign/jobs/emulator.py",
    ),
    "posterior": (
        {"seed", "likelihood", "posterior"},
        "inference/analysis.py inference/covariances.py inference/likelihood.py inference/posterior.py "
        "inference/sampler.py inference/sketch.py campaign/jobs/posterior.py",
    ),
    "evidence": (set(), "inference/evidence.py"),
    "validate": ({"seed", "validation"}, "campaign/jobs/validation.py"),
    "closure": (set(), "inference/closure.py"),
    "report": ({"name", "scenarios"}, "report emulator/sensitivity.py campaign/jobs/reporting.py"),
}


class Plan(EventPlan):
    def __init__(self, campaign: Campaign, folder: Path | None = None, branch: str = LAST, last: "Plan | None" = None):
        super().__init__(campaign, folder or Path("results") / campaign.name)
        self.branch, self.last = branch, last or self
        self._settings: dict[tuple[str, str], str] = {}

    @functools.cached_property
    def scenarios(self) -> dict[str, "Plan"]:
        names = self.campaign.scenarios
        return {name: Plan(self.campaign.scenario(name), self.folder, f"scenarios/{name}/", self) for name in names}

    @functools.cached_property
    def branches(self) -> dict[str, "Plan"]:
        first = [Plan(self.campaign, self.folder, FIRST, self)] if self.two_rounds else []
        return {plan.branch: plan for plan in [*first, self, *self.scenarios.values()]}

    def series(self, system: str) -> list[Series]:
        return series_of(system, self.campaign)

    @property
    def quantities(self) -> list[Quantity]:
        return quantities_of([series for system in self.campaign.systems for series in self.series(system)])

    def learnt(self, system: str) -> System:
        """The system as the surrogate has seen it. A scenario's nucleus only passes through the trained network."""
        return self.last.campaign.system(system)

    def _event_folders(self, system: str, *purposes: str) -> list[tuple[System, str]]:
        own, learnt = self.campaign.system(system), self.learnt(system)
        return [
            (own if events.purpose == "depth" else learnt, name)
            for name, events in self.event_sets().items()
            if events.purpose in purposes
            and not (self.branch == FIRST and (events.design == self.draws or events.purpose == "check"))
            and not (events.purpose == "depth" and own == learnt)
        ]

    def event_stores(self, system: str, *purposes: str) -> list[Path]:
        return [path for folder in self._event_folders(system, *purposes) for path in self.stores_of(*folder)]

    def behind(self, physics: str, system_folder: str) -> tuple["Plan", System]:
        """A branch and a system that make the events of these two folders."""
        name = system_folder.partition("-")[0]
        return next(
            (plan, system)
            for plan in self.branches.values()
            for system in (plan.learnt(name), plan.campaign.system(name))
            if (plan.events_folder.name, folder_name(system)) == (physics, system_folder)
        )

    def _inputs(self, stage: str, system: str) -> dict[str, Any]:
        """What a stage depends on beside its keys and its code."""

        def events(name: str, *purposes: str) -> dict[str, int]:
            folders = self._event_folders(name, *purposes)
            sets, physics = self.event_sets(), self.events_folder.name
            return {f"{physics}/{folder_name(one)}/{folder}": sets[folder].points for one, folder in folders}

        systems = self.campaign.systems
        if stage == "surrogate":
            return {"events": [events(name, "training") for name in systems], "quantities": self.quantities}
        if stage == "observables":
            checks = events(system, "check", "coarse", "fine", "depth")
            return {"surrogate": self.key("surrogate"), "events": checks, "series": self.series(system)}
        if stage == "emulator":
            return {"observables": self.key("observables", system)}
        if stage == "posterior":
            return {"emulators": [self.key("emulator", name) for name in systems], "data": self.data_key}
        if stage == "report":  # which also shows the data that are not fitted
            values = (one.values.tobytes() for name in systems for one in measured_series(name, self.campaign))
            return {
                "data": digest(*values),
                "fits": [plan.key("posterior") for plan in [self, *self.scenarios.values()]],
            }
        return {}

    @functools.cached_property
    def data_key(self) -> str:
        """A hash of the fitted points."""
        parts: list[str | bytes] = []
        for system in self.campaign.systems:
            for series, values, fitted, _ in measured_series(system, self.campaign):
                parts += [f"{system} {series}", fitted.tobytes(), values[fitted].tobytes()]
        return digest(*parts)

    def settings(self, stage: str, system: str = "") -> str:
        """All that a stage's result depends on."""
        if (stage, system) not in self._settings:
            keys, code = _STAGES[stage]
            values = self.campaign.model_dump(mode="json", include=keys) | {"code": source_digest(*code.split())}
            self._settings[stage, system] = json.dumps(values | self._inputs(stage, system), sort_keys=True)
        return self._settings[stage, system]

    def key(self, stage: str, system: str = "") -> str:
        return digest(self.settings(stage, system))[:8]

    def owner(self, stage: str, system: str = "") -> "Plan":
        """The branch whose result of this stage this one uses."""
        if self.branch in (FIRST, LAST):
            return self
        candidates = [self.last, *self.last.scenarios.values()]
        return next(plan for plan in candidates if plan.key(stage, system) == self.key(stage, system))

    def settings_file(self, stage: str, system: str = "") -> Path:
        """A stage's input, named after its content: a change then reruns the stage even if .snakemake/ is lost."""
        return self.folder / f"{self.branch}settings" / stage / f"{system or 'all'}-{self.key(stage, system)}.json"

    def settings_files(self) -> list[Path]:
        """Of all results up to the report."""
        per_system = [(stage, system) for stage in PER_SYSTEM for system in self.campaign.systems]
        return [self.settings_file("report"), *(plan.settings_file("evidence") for plan in self.rivals())] + [
            plan.settings_file(*stage)
            for plan in self.branches.values()
            for stage in [("surrogate",), *per_system, ("posterior",)]
            if stage == ("posterior",) or plan.owner(*stage) is plan
        ]

    def surrogate(self) -> Path:
        return self.folder / f"{self.owner('surrogate').branch}surrogate.zarr"

    def observables(self, system: str) -> Path:
        return self.folder / f"{self.owner('observables', system).branch}observables" / f"{system}.zarr"

    def emulator(self, system: str) -> Path:
        return self.folder / f"{self.owner('emulator', system).branch}emulator" / f"{system}.zarr"

    def basis(self, system: str) -> Path:
        """The observables whose principal components span the likelihood: the baseline's, so that evidences compare."""
        return (
            self.last if self.branch != FIRST and self.series(system) == self.last.series(system) else self
        ).observables(system)

    def baseline(self, sigma_th: str) -> Path:
        return self.folder / f"{self.branch}posterior" / f"baseline-{sigma_th}.zarr"

    def posteriors(self) -> dict[float, Path]:
        """By theory uncertainty. A first round needs only the widest, which covers the others."""
        values = self.campaign.posterior.sigma_th
        if self.branch not in (FIRST, LAST):
            return {values[0]: self.folder / f"{self.branch}posterior.zarr"}
        chosen = [max(values)] if self.branch == FIRST else values
        return {value: self.baseline(f"{value:g}") for value in chosen}

    def main_posterior(self) -> Path:
        return next(iter(self.posteriors().values()))

    def evidence(self) -> Path:
        return self.folder / f"{self.branch}evidence.zarr"

    def rivals(self) -> list["Plan"]:
        """The baseline, and the scenarios that fit the same data in the same space. Empty if there is no such one."""

        def space(plan: Plan) -> Any:
            return plan.data_key, plan.campaign.likelihood.space, plan.campaign.likelihood.variance

        same = [plan for plan in self.scenarios.values() if space(plan) == space(self)]
        return [self, *same] if same else []

    def truth_observables(self, system: str) -> Path:
        return self.folder / "validate" / "observables" / f"{system}.zarr"

    def closure(self, first: int | str, end: int | str) -> Path:
        return self.folder / "validate" / "closure" / f"{first}-{end}.zarr"

    def closures(self) -> list[Path]:
        count = self.campaign.validation.posterior_truths + self.campaign.validation.prior_truths
        return [
            self.closure(first, min(first + CLOSURES_PER_JOB, count)) for first in range(0, count, CLOSURES_PER_JOB)
        ]
