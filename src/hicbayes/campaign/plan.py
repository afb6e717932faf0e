"""The files of a campaign, and what each depends on. Light enough for a dry run."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.cache import digest, source_digest
from hicbayes.config import Campaign
from hicbayes.seeds import block_count

FIRST, LAST = "first-round/", ""  # the folders of the rounds; a single round is the last
CLOSURES_PER_JOB = 20


class EventSet(NamedTuple):
    """Events at one or more parameter points, as a numbered list of stratified blocks that jobs take in ranges."""

    purpose: str  # training, check, coarse, fine or median
    design: Path | None  # where its points are; None for the config's `parameters`
    points: int
    per_point: int
    labels: tuple[str | int, ...]  # of its random numbers

    @property
    def blocks_per_point(self) -> int:
        return 1 if self.purpose == "training" else block_count(self.per_point)


class Plan:
    def __init__(self, campaign: Campaign, folder: Path | None = None):
        self.campaign, self.folder = campaign, folder or Path("results") / campaign.name
        self.two_rounds = campaign.design.posterior_points > 0
        self._design_key = digest(json.dumps([campaign.seed, campaign.priors]), source_digest("design.py"))[:8]
        self.design_folder = self.folder / "design" / self._design_key
        self.draws = self.design_folder / f"posterior{campaign.design.redraw}.zarr"
        self.truths = self.folder / "validate" / "design.zarr"
        # Snakemake deletes outputs before a rerun. With the physics in the path, changed physics writes beside the old.
        model = campaign.model
        hadrons = [path.read_bytes() for path in sorted(model.hadrons.glob("*.csv"))] if model.hadrons else []
        code = source_digest("physics", "kernels", "data/hadrons", "seeds.py")
        settings = model.model_dump_json(exclude={"hadrons"})
        self.events_folder = self.folder / "events" / digest(str(campaign.seed), settings, code, *hadrons)[:8]

    def event_sets(self) -> dict[str, EventSet]:
        """By the name of its folder, which holds all that sets its events apart."""
        design, events = self.campaign.design, self.campaign.events
        sources = [
            (self.design_folder / f"hypercube{i}x{count}.zarr", count, i) for i, count in enumerate(design.points)
        ]
        if self.two_rounds:
            sources.append((self.draws, design.posterior_points, 1000 + design.redraw))
        sets = {}
        for (path, count, label), (j, size) in itertools.product(sources, enumerate(events.per_point)):
            name = f"{path.stem}-{self._design_key}-events{j}x{size}"
            sets[name] = EventSet("training", path, count, size, ("training", label, j))
        point = digest(self.campaign.parameters.model_dump_json())[:8]
        if self.two_rounds:
            check = EventSet("check", self.draws, events.check_points, events.check, ("check",))
            sets[f"check{events.check}-{self.draws.stem}-{self._design_key}"] = check
        else:
            sets[f"check{events.check}-{point}"] = EventSet("check", None, 1, events.check, ("check",))
        for purpose in ("coarse", "fine") if events.paired else ():
            sets[f"{purpose}{events.paired}-{point}"] = EventSet(purpose, None, 1, events.paired, ("paired",))
        count = self.campaign.validation.events
        return sets | {f"median{count}": EventSet("median", self.truths, 1, count, ("median",))}

    def event_stores(self, system: str, purpose: str, round_: str = LAST) -> list[Path]:
        return [
            self.events_folder / system / name / f"{first}-{end}.zarr"
            for name, events in self.event_sets().items()
            if events.purpose == purpose and not (round_ == FIRST and events.design == self.draws)
            for first, end in self._ranges(self.events_folder / system / name, events)
        ]

    def _ranges(self, folder: Path, events: EventSet) -> Iterator[tuple[int, int]]:
        """Finished ranges are kept, however the work was split then. What is left is cut into jobs."""
        cost = events.per_point / events.blocks_per_point * (8 if events.purpose == "fine" else 1)
        size, total = max(1, round(self.campaign.events.per_job / cost)), events.points * events.blocks_per_point
        found = sorted([int(word) for word in path.stem.split("-")] for path in folder.glob("[0-9]*-*[0-9].zarr"))
        finished = {first: end for first, end in found if end <= total}
        first = 0
        while first < total:
            # Jobs end at multiples of the size, so that the plan stays the same while they finish in any order.
            end = finished.get(first) or min(total, (first // size + 1) * size, *(n for n in finished if n > first))
            yield first, end
            first = end

    def observables(self, system: str, round_: str = LAST) -> Path:
        return self.folder / f"{round_}observables" / f"{system}.zarr"

    def emulator(self, system: str, round_: str = LAST) -> Path:
        return self.folder / f"{round_}emulator" / f"{system}.zarr"

    def surrogate(self, round_: str = LAST) -> Path:
        return self.folder / f"{round_}surrogate.zarr"

    def posteriors(self, round_: str = LAST) -> dict[float, Path]:
        """By theory uncertainty. A first round needs only the widest, which covers the others."""
        values = self.campaign.posterior.sigma_th
        chosen = [max(values)] if round_ == FIRST else values
        return {value: self.folder / f"{round_}posterior" / f"baseline-{value:g}.zarr" for value in chosen}

    def truth_observables(self, system: str) -> Path:
        return self.folder / "validate" / "observables" / f"{system}.zarr"

    def closure(self, first: int | str, end: int | str) -> Path:
        return self.folder / "validate" / "closure" / f"{first}-{end}.zarr"

    def closures(self) -> list[Path]:
        count = self.campaign.validation.posterior_truths + self.campaign.validation.prior_truths
        return [
            self.closure(first, min(first + CLOSURES_PER_JOB, count)) for first in range(0, count, CLOSURES_PER_JOB)
        ]

    def settings(self, stage: str) -> str:
        """All that a stage's result depends on, beside its input files."""
        averaging = ("observables", "data/experiment/series.csv", "experiment")
        keys, code = {
            "surrogate": ({"seed", "systems", "design", "surrogate"}, ("surrogate", *averaging)),
            "observables": ({"seed", "priors", "parameters", "observables"}, ("design.py",)),
            "emulator": ({"priors", "emulator"}, ("emulator",)),
            "posterior": ({"seed", "systems", "posterior"}, ("inference", "data/experiment")),
            "validate": ({"seed", "validation"}, ("inference", "campaign/validation.py")),
            "report": ({"name"}, ("report", "campaign/reporting.py")),
        }[stage]
        values = self.campaign.model_dump(mode="json", include=keys) | {
            "code": source_digest("campaign/jobs.py", *code)
        }
        purposes = {"surrogate": ["training"], "observables": ["check", "coarse", "fine"]}.get(stage)
        if purposes:
            sets = {name: events.points for name, events in self.event_sets().items() if events.purpose in purposes}
            values["events"] = {self.events_folder.name: sets}
        return json.dumps(values, sort_keys=True)

    def settings_file(self, stage: str) -> Path:
        """A stage's input, named after its content: a change then reruns the stage even if .snakemake/ is lost."""
        return self.folder / "settings" / stage / f"{digest(self.settings(stage))[:8]}.json"
