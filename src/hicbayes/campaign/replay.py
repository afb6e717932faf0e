"""Finds the finished events that a campaign can use. Those that other code made are tested, by running some again."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hicbayes.campaign.events import EVENT_CODE, EventSet, Sources, finished_stores, range_of
from hicbayes.campaign.naming import system_folder
from hicbayes.campaign.plan import Plan
from hicbayes.physics.nuclei.systems import System
from hicbayes.store.records import attributes_of
from hicbayes.support.cache import cached_file, digest, unsealed
from hicbayes.support.errors import HicbayesError
from hicbayes.support.source import code_digest

_PURPOSES = ("training", "check", "coarse", "fine", "depth", "median", "truth")
_REPLAYED_TRAINING, _REPLAYED_OTHER = 20, 5  # events of a set; the others are all at one point


class _Request(NamedTuple):
    plan: Plan
    system: System
    name: str
    events: EventSet

    def stores_in(self, folder: Path) -> list[Path]:
        found = finished_stores(folder / system_folder(self.system) / self.name)
        return [store for store in found if range_of(store).stop <= self.events.blocks]

    def is_open(self) -> bool:
        return not all(store.exists() for store in self.plan.stores_of(self.system, self.name, self.events))


def _requests(plan: Plan) -> dict[str, list[_Request]]:
    """By the name of their physics."""
    found: dict[str, dict[tuple[System, str], _Request]] = {}
    for branch in [plan, *plan.scenarios.values()]:
        for system in plan.campaign.systems:
            for folder in branch.event_folders(system, *_PURPOSES):
                found.setdefault(branch.physics, {}).setdefault(folder[:2], _Request(branch, *folder))
    return {physics: list(own.values()) for physics, own in found.items()}


def _made_by_other_code(request: _Request, folder: Path) -> dict[str, list[Path]]:
    by_code: dict[str, list[Path]] = {}
    for store in request.stores_in(folder):
        by_code.setdefault(attributes_of(store).get("event_code", ""), []).append(store)
    by_code.pop(code_digest(EVENT_CODE), None)
    return by_code


def _replayed(request: _Request, code: str, stores: list[Path]) -> str:
    """How the present code departs from these stores, or nothing. The cache keeps the answer."""

    def replay(path: Path) -> None:
        from hicbayes.campaign.jobs.replaying import departure  # heavy, and seldom needed

        count = _REPLAYED_TRAINING if request.events.purpose == "training" else _REPLAYED_OTHER
        path.write_text(departure(request.plan, request.system, request.events, stores, count), encoding="utf-8")

    names = [request.plan.physics, *(str(Path(*store.parts[-3:])) for store in stores)]
    key = digest(code, code_digest(EVENT_CODE, "campaign.jobs.replaying"), *names)
    return unsealed(cached_file(f"replay-{key}.txt", replay)).decode()


def _departures(requests: list[_Request], folder: Path) -> Iterator[str]:
    for request in requests:
        for code, stores in _made_by_other_code(request, folder).items():
            if departure := _replayed(request, code, stores):
                yield f"{stores[0].parent}: {departure}"


def _own_folder(plan: Plan, physics: str, requests: list[_Request]) -> tuple[str, list[str]]:
    """Its name, and if it is a new one beside others, why."""
    folders, reasons = sorted(plan.folder.glob(f"events/{physics}*")), []
    for folder in sorted(folders, key=lambda folder: any(_made_by_other_code(one, folder) for one in requests)):
        if (departure := next(_departures(requests, folder), None)) is None:
            return folder.name, []
        reasons.append(f"The code has changed, and no longer gives the events of {departure}.")
    if not folders:
        return physics, []
    name = f"{physics}-{code_digest(EVENT_CODE)[:8]}"
    return name, [*reasons, f"New events go to {plan.folder / 'events' / name}. The old ones stay."]


def find_sources(plan: Plan) -> tuple[Sources, list[str]]:
    """Also returns why finished events of this campaign cannot be used."""
    own, reasons, others = {}, [], {}
    for physics, requests in _requests(plan).items():
        own[physics], why = _own_folder(plan, physics, requests)
        reasons += why
    plan = Plan(plan.campaign, plan.folder, Sources(own))
    for physics, requests in _requests(plan).items():
        wanted, others[physics] = [request for request in requests if request.is_open()], list[Path]()
        for folder in sorted(plan.folder.parent.glob(f"*/events/{physics}*")):
            if folder != requests[0].plan.events_folder and any(request.stores_in(folder) for request in wanted):
                with contextlib.suppress(HicbayesError):  # another campaign's damage must not stop this one
                    if not any(_departures(wanted, folder)):
                        others[physics].append(folder)
    return Sources(own, others), reasons
