"""Which full events a campaign runs, where they are kept, and how they are cut into jobs."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.cache import digest, source_digest
from hicbayes.config import Campaign
from hicbayes.physics.systems import SYSTEMS, System
from hicbayes.seeds import block_count


class EventSet(NamedTuple):
    """Events at one or more parameter points, as a numbered list of stratified blocks that jobs take in ranges."""

    purpose: str  # training, check, coarse, fine, depth or median
    design: Path | None  # where its points are; None for the config's `parameters`
    points: int
    per_point: int
    labels: tuple[str | int, ...]  # of its random numbers

    @property
    def blocks_per_point(self) -> int:
        return 1 if self.purpose == "training" else block_count(self.per_point)


def folder_name(system: System) -> str:
    """The name, and for any but a built-in system a hash of what it stands for."""
    if system == SYSTEMS.get(system.name):
        return system.name
    return f"{system.name}-{digest(system.nucleus.model_dump_json(), f'{system.energy:.10g}')[:8]}"


class EventPlan:
    def __init__(self, campaign: Campaign, folder: Path):
        self.campaign, self.folder = campaign, folder
        self.two_rounds = campaign.design.posterior_points > 0
        self._design_key = digest(json.dumps([campaign.seed, campaign.priors]), source_digest("design.py"))[:8]
        self.design_folder = folder / "design" / self._design_key
        self.draws = self.design_folder / f"posterior{campaign.design.redraw}.zarr"
        self.truths = folder / "validate" / "design.zarr"
        # Snakemake deletes outputs before a rerun. With the physics in the path, changed physics writes beside the old.
        model = campaign.model
        hadrons = [path.read_bytes() for path in sorted(model.hadrons.glob("*.csv"))] if model.hadrons else []
        code = source_digest("physics", "kernels", "data/hadrons", "seeds.py")
        settings = model.model_dump_json(exclude={"hadrons"})
        self.events_folder = folder / "events" / digest(str(campaign.seed), settings, code, *hadrons)[:8]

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
        where, place = (self.draws, f"{self.draws.stem}-{self._design_key}") if self.two_rounds else (None, point)
        points = events.check_points if self.two_rounds else 1
        sets[f"check{events.check}-{place}"] = EventSet("check", where, points, events.check, ("check",))
        sets[f"depth{events.scenario_check}-{place}"] = EventSet("depth", where, 1, events.scenario_check, ("depth",))
        for purpose in ("coarse", "fine") if events.paired else ():
            sets[f"{purpose}{events.paired}-{point}"] = EventSet(purpose, None, 1, events.paired, ("paired",))
        count = self.campaign.validation.events
        return sets | {f"median{count}": EventSet("median", self.truths, 1, count, ("median",))}

    def stores_of(self, system: System, name: str) -> Iterator[Path]:
        """Finished ranges are kept, however the work was split then. What is left is cut into jobs."""
        folder, events = self.events_folder / folder_name(system) / name, self.event_sets()[name]
        cost = events.per_point / events.blocks_per_point * (8 if events.purpose == "fine" else 1)
        size, total = max(1, round(self.campaign.events.per_job / cost)), events.points * events.blocks_per_point
        found = sorted([int(word) for word in path.stem.split("-")] for path in folder.glob("[0-9]*-*[0-9].zarr"))
        finished = {first: end for first, end in found if end <= total}
        first = 0
        while first < total:
            # Jobs end at multiples of the size, so that the plan stays the same while they finish in any order.
            end = finished.get(first) or min(total, (first // size + 1) * size, *(n for n in finished if n > first))
            yield folder / f"{first}-{end}.zarr"
            first = end
