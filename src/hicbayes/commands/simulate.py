"""hicbayes simulate"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import xarray as xr

from hicbayes.campaign.naming import physics_name, system_folder
from hicbayes.campaign.trials import try_own_parts
from hicbayes.commands import settings_of
from hicbayes.commands.earlier import set_aside
from hicbayes.commands.outputs import write_observables
from hicbayes.config import Campaign
from hicbayes.events.simulation import Run, join_events, simulate_in_parts
from hicbayes.experiment.measurements import series_of
from hicbayes.kernels.device import select_device
from hicbayes.physics.seeds import blocks, require_sizes
from hicbayes.store import schemas
from hicbayes.store.atomic import remove, remove_leftovers
from hicbayes.store.files import read, write, write_parts
from hicbayes.store.records import attributes_of
from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log
from hicbayes.support.source import code_digest

_SAVE_SECONDS, _SAVE_EVENTS = 5, 1000  # finished events are saved once there is this much to lose


def _saved_parts(runs: list[Run], campaign: Campaign, processes: int, folder: Path) -> list[Path]:
    """Runs what `folder` does not hold yet. A part is named by the number of runs that are done with it."""
    parts = sorted(folder.glob("[0-9]*.zarr"))
    done = int(parts[-1].stem) if parts else 0
    if done:
        log.info(f"Resuming after the {sum(run.block.events for run in runs[:done])} events that {folder} holds")
    unsaved: list[xr.Dataset] = []
    saved_at = time.monotonic()
    for part in simulate_in_parts(runs[done:], campaign.model, campaign.device, processes) if runs[done:] else ():
        unsaved.append(part)
        done = int(part.block[-1]) + 1
        count = sum(one.sizes["event"] for one in unsaved)
        if done == len(runs) or count >= _SAVE_EVENTS or time.monotonic() > saved_at + _SAVE_SECONDS:
            parts.append(folder / f"{done:06}.zarr")
            write(join_events(unsaved), schemas.EVENTS, parts[-1], campaign)
            unsaved, saved_at = [], time.monotonic()
    return parts


def _write_events(campaign: Campaign, count: int, processes: int, store: Path) -> None:
    system, point = campaign.system(campaign.systems[0]), campaign.point_in(campaign.systems[0])
    request = digest(
        physics_name(campaign), system_folder(system), str(point), str(count), code_digest("events.simulation")
    )
    scratch = store.with_name(f"unfinished-{request}")
    if attributes_of(store).get("request") == request:
        log.info(f"{store} already holds these events")
    else:
        device = select_device(campaign.device).name.upper()
        log.info(f"{count} events of {system.name} on the {device}, with dx = {campaign.model.dx} fm")
        runs = [Run(block, point) for block in blocks(system, count, campaign.seed, "simulate")]
        parts = _saved_parts(runs, campaign, processes, scratch)

        def saved_events() -> Iterator[xr.Dataset]:
            for number, path in enumerate(parts):
                events = read(schemas.EVENTS, path)
                if events.block[0] != (int(parts[number - 1].stem) if number else 0):
                    raise HicbayesError(f"the events before those of {path} are gone: delete {scratch} and run again")
                yield events.assign_attrs(request=request)

        write_parts(saved_events(), "event", schemas.EVENTS, scratch / store.name, campaign)
        set_aside(store.parent)
        (scratch / store.name).rename(store)
    remove(scratch)


def run(options: argparse.Namespace) -> None:
    campaign = settings_of(options, *([f"systems={options.system}"] if options.system else []))
    require_sizes(options.events, options.cores)
    try_own_parts(campaign, corners=False)
    store = options.out / "events.zarr"
    series_of(campaign.systems[0], campaign)  # refuses wrong cuts before the events, and not after
    options.out.mkdir(parents=True, exist_ok=True)
    for scratch in options.out.glob("unfinished-*"):
        remove_leftovers(scratch)
    _write_events(campaign, options.events, options.cores, store)
    write_observables(store, campaign)
