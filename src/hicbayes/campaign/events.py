"""Which full events a campaign runs, where they are kept, and how they are cut into jobs."""

import functools
import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hicbayes.campaign.naming import physics_name, system_folder
from hicbayes.config import Campaign
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Point
from hicbayes.physics.priors import prior_box
from hicbayes.physics.seeds import block_count
from hicbayes.support.cache import digest
from hicbayes.support.source import code_digest

EVENT_CODE = "campaign.jobs.hydro"  # the module that makes a campaign's events


class Sources(NamedTuple):
    """By the name of the physics: where events are. Each folder's events agree with the present code."""

    own: Mapping[str, str] = {}  # the folder in events/, if it is not that name
    others: Mapping[str, list[Path]] = {}  # folders from which finished events can be copied


class EventSet(NamedTuple):
    """Events at one or more parameter points, as a numbered list of stratified blocks that jobs take in ranges."""

    purpose: str  # training, check, coarse, fine, depth, median or truth
    design: Path | None  # where its points are; None for the plan's `check_point`
    points: int
    per_point: int
    labels: tuple[str | int, ...]  # of its random numbers
    hypercube: int | None = None  # the block of the Latin hypercube, if that is its design
    shared: bool = False  # whether all points have the same random numbers
    skipped: int = 0  # points at the end of its design that belong to another set

    @property
    def blocks_per_point(self) -> int:
        return 1 if self.purpose == "training" and not self.shared else block_count(self.per_point)

    @property
    def blocks(self) -> int:
        return self.points * self.blocks_per_point


def range_of(store: Path) -> range:
    """The blocks that a store of events holds."""
    return range(*map(int, store.stem.split("-")))


def finished_stores(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("*-*.zarr") if path.stem.replace("-", "", 1).isdecimal())
    return sorted(found, key=lambda path: (range_of(path).start, range_of(path).stop))


class EventPlan:
    def __init__(self, campaign: Campaign, folder: Path, sources: Sources):
        self.campaign, self.folder, self.sources = campaign, folder, sources
        self.two_rounds = campaign.design.posterior_points > 0
        constants = {one.name: one.default for one in campaign.space.parameters if not one.prior}
        self._design_key = digest(json.dumps([campaign.seed, campaign.space.ranges, constants]))[:8]
        self.design_folder = folder / "design" / self._design_key
        self.physics = physics_name(campaign)
        self.events_folder = folder / "events" / sources.own.get(self.physics, self.physics)

    @functools.cached_property
    def check_point(self) -> Point:
        """The config's `parameters`, except that one outside the design moves to the middle of its range."""
        space = self.campaign.space
        (low, high), given = prior_box(space.ranges), space.vector(space.point())
        return space.at(np.where((low <= given) & (given <= high), given, (low + high) / 2))

    def hypercube(self, block: int | str, points: int | str) -> Path:
        return self.design_folder / f"hypercube{block}x{points}-{code_digest('design', 'physics.seeds')[:8]}.zarr"

    def _training_sets(self, stem: str, points: EventSet) -> dict[str, EventSet]:
        shared = self.campaign.source == "hydrodynamics"
        kind, labels = ("shared", ("shared",)) if shared else ("events", points.labels)
        return {
            f"{stem}-{self._design_key}-{kind}{j}x{size}": points._replace(
                per_point=size, labels=(*labels, j), shared=shared
            )
            for j, size in enumerate(self.campaign.events.per_point)
        }

    def sets_for(self, draws: Path | None) -> dict[str, EventSet]:
        """By the name of its folder, which holds all that sets its events apart. `draws` are a second round's."""
        design, events, sets = self.campaign.design, self.campaign.events, dict[str, EventSet]()
        if self.campaign.tables:
            return sets
        for i, count in enumerate(design.points):
            points = EventSet("training", self.hypercube(i, count), count, 0, ("training", i), hypercube=i)
            sets |= self._training_sets(f"hypercube{i}x{count}", points)
        place = point = digest(str(self.check_point))[:8]
        if draws:
            points = EventSet("training", draws, design.posterior_points, 0, ("training", 1000 + design.redraw))
            sets |= self._training_sets(draws.stem, points)
            place = draws.stem
        if self.campaign.source == "network":
            checks = events.check_points if draws else 1
            sets[f"check{events.check}-{place}"] = EventSet("check", draws, checks, events.check, ("check",))
            sets[f"depth{events.scenario_check}-{place}"] = EventSet(
                "depth", draws, 1, events.scenario_check, ("depth",)
            )
        for purpose in ("coarse", "fine") if events.paired else ():
            sets[f"{purpose}{events.paired}-{point}"] = EventSet(purpose, None, 1, events.paired, ("paired",))
        return sets

    def stores_of(self, system: System, name: str, events: EventSet) -> Iterator[Path]:
        """Finished ranges are kept, however the work was split then. What is left is cut into jobs."""
        place, total = Path(system_folder(system), name), events.blocks
        cost = events.per_point / events.blocks_per_point * (8 if events.purpose == "fine" else 1)
        size = max(1, round(self.campaign.events.per_job / cost))
        folders = [*self.sources.others.get(self.physics, []), self.events_folder]
        found = map(range_of, itertools.chain(*(finished_stores(folder / place) for folder in folders)))
        finished = {blocks.start: blocks.stop for blocks in found if blocks.stop <= total}
        first = 0
        while first < total:
            # Jobs end at multiples of the size, so that the plan stays the same while they finish in any order.
            end = finished.get(first) or min(total, (first // size + 1) * size, *(n for n in finished if n > first))
            yield self.events_folder / place / f"{first}-{end}.zarr"
            first = end

    def copy_elsewhere(self, store: Path) -> Path | None:
        """The same events, finished in another folder."""
        others = (
            folder / store.relative_to(self.events_folder) for folder in self.sources.others.get(self.physics, [])
        )
        return next(filter(Path.exists, others), None)
