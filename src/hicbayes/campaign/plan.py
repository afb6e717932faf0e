"""The files of a campaign, and what each depends on. Light enough for a dry run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.cache import digest, source_digest
from hicbayes.config import Campaign
from hicbayes.seeds import blocks

FIRST, LAST = "first-round/", ""  # the folders of the rounds; a single round is the last


class EventSet(NamedTuple):
    """A numbered list of runs, which jobs take in ranges."""

    purpose: str  # training, check, coarse or fine
    runs: int
    events: int  # in all
    design: Path | None  # where its parameter points are; None for the config's `parameters`
    labels: tuple[int, ...] = ()  # of its random numbers


class Plan:
    def __init__(self, campaign: Campaign, folder: Path | None = None):
        self.campaign, self.folder = campaign, folder or Path("results") / campaign.name
        self.two_rounds = campaign.design.posterior_points > 0
        self._design_key = digest(json.dumps([campaign.seed, campaign.priors]), source_digest("design.py"))[:8]
        self.design_folder = self.folder / "design" / self._design_key
        self.draws = self.design_folder / f"posterior{campaign.design.redraw}.zarr"
        # Snakemake deletes outputs before a rerun. With the physics in the path, changed physics writes beside the old.
        model = campaign.model
        hadrons = [path.read_bytes() for path in sorted(model.hadrons.glob("*.csv"))] if model.hadrons else []
        code = source_digest("physics", "kernels", "data/hadrons", "seeds.py", "tables.py")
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
        sets = {
            f"{path.stem}-{self._design_key}-events{j}x{size}": EventSet(
                "training", count, count * size, path, (label, j)
            )
            for path, count, label in sources
            for j, size in enumerate(events.per_point)
        }
        point = digest(self.campaign.parameters.model_dump_json())[:8]

        def sample(purpose: str, count: int, points: int = 1, path: Path | None = None) -> None:
            where = f"{path.stem}-{self._design_key}" if path else point
            sets[f"{purpose}{count}-{where}"] = EventSet(
                purpose, points * len(blocks("", count, 0)), points * count, path
            )

        sample("check", events.check, *((events.check_points, self.draws) if self.two_rounds else ()))  # type: ignore[arg-type]
        if events.paired:
            sample("coarse", events.paired)
            sample("fine", events.paired)
        return sets

    def event_stores(self, system: str, purpose: str, round_: str = LAST) -> list[Path]:
        return [
            self.events_folder / system / name / f"{first}-{end}.zarr"
            for name, events in self.event_sets().items()
            if events.purpose == purpose and not (round_ == FIRST and events.design == self.draws)
            for first, end in self._ranges(self.events_folder / system / name, events)
        ]

    def _ranges(self, folder: Path, events: EventSet) -> Iterator[tuple[int, int]]:
        """Finished ranges are kept, however the work was split then. What is left is cut into jobs."""
        cost = events.events / events.runs * (8 if events.purpose == "fine" else 1)
        size = max(1, round(self.campaign.events.per_job / cost))
        finished = dict(sorted(tuple(map(int, path.stem.split("-"))) for path in folder.glob("[0-9]*-*[0-9].zarr")))  # type: ignore[arg-type,misc,var-annotated]
        finished = {first: end for first, end in finished.items() if end <= events.runs}
        first = 0
        while first < events.runs:
            # Jobs end at multiples of the size, so that the plan is the same while they finish in any order.
            end = finished.get(first) or min(
                events.runs, (first // size + 1) * size, *(n for n in finished if n > first)
            )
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

    def settings(self, stage: str) -> str:
        """All that a stage's result depends on, beside its input files."""
        averaging = ("observables", "data/experiment/series.csv", "experiment")
        keys, code = {
            "surrogate": ({"seed", "systems", "design", "surrogate"}, ("surrogate", *averaging)),
            "observables": ({"seed", "priors", "parameters", "observables"}, ("design.py",)),
            "emulator": ({"priors", "emulator"}, ("emulator",)),
            "posterior": ({"seed", "systems", "posterior"}, ("inference", "data/experiment")),
            "report": ({"name"}, ("report", "campaign/reporting.py")),
        }[stage]
        values = self.campaign.model_dump(mode="json", include=keys) | {
            "code": source_digest("campaign/jobs.py", *code)
        }
        if stage in ("surrogate", "observables"):
            sets = {
                name: events.runs
                for name, events in self.event_sets().items()
                if (events.purpose == "training") == (stage == "surrogate")
            }
            values["events"] = {self.events_folder.name: sets}
        return json.dumps(values, sort_keys=True)

    def settings_file(self, stage: str) -> Path:
        """A stage's input, named after its content: a change then reruns the stage even if .snakemake/ is lost."""
        return self.folder / "settings" / stage / f"{digest(self.settings(stage))[:8]}.json"
