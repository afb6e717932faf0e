"""hicbayes initial-states"""

import argparse
import functools

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hicbayes.commands import settings_of
from hicbayes.commands.earlier import set_aside
from hicbayes.config import Campaign
from hicbayes.kernels.device import select_device
from hicbayes.physics.initial.base import profiles_of
from hicbayes.physics.initial.moments import HARMONICS, eccentricities
from hicbayes.physics.initial.sampling import by_impact_parameter
from hicbayes.physics.numbers import system_at
from hicbayes.physics.seeds import require_sizes, stream
from hicbayes.store.atomic import move, scratch_for
from hicbayes.support.processes import in_processes
from hicbayes.support.progress import log, progress

MOST_EVENTS = 10_000_000
_EVENTS_PER_TASK = 2000
_CELLS_AT_ONCE = 150_000  # at least, which hides Python's cost for each call


def initial_states(task: tuple[int, int], campaign: Campaign) -> pd.DataFrame:
    """A minimum-bias sample with this number and size, in random order."""
    (number, count), name, dx = task, campaign.systems[0], campaign.model.dx
    part, p, device = campaign.chain.initial_state, campaign.point_in(name), select_device(campaign.device)
    seed, rows = stream(campaign.seed, name, "initial states", number), []
    with threadpool_limits(1):
        collisions = by_impact_parameter(part, system_at(campaign.system(name), p), p, count, seed)
        for profile, axis in profiles_of(part, collisions, p, dx, device, max(device.batch_cells, _CELLS_AT_ONCE)):
            total, shape = map(device.to_host, (profile.sum(axis=(1, 2)), eccentricities(profile, axis)))
            rows.append(np.column_stack([total * dx**2, shape]))
    table = pd.DataFrame(np.vstack(rows), columns=["mult", *(f"e{n}" for n in HARMONICS)])
    known = pd.DataFrame({"b": collisions.impact_parameter, "npart": collisions.participants.sum(axis=(1, 2))})
    return known.join(table).sample(frac=1, random_state=np.random.default_rng(seed))


def run(options: argparse.Namespace) -> None:
    campaign = settings_of(options, *([f"systems={options.system}"] if options.system else []))
    require_sizes(options.events, options.cores, MOST_EVENTS)
    count, path = -(-options.events // _EVENTS_PER_TASK), options.out / "initial_states.csv"
    tasks = [(number, (options.events + number) // count) for number in range(count)]
    processes = min(options.cores, count) if select_device(campaign.device).name == "cpu" else 1
    with scratch_for(path) as scratch, progress("initial states", options.events) as bar:
        for number, table in enumerate(
            in_processes(functools.partial(initial_states, campaign=campaign), tasks, processes)
        ):
            table.to_csv(scratch / path.name, mode="a", header=not number, index=False, float_format="%.6g")
            bar.update(len(table))
        set_aside(options.out, [path.name])
        move(scratch / path.name, path)
    log.info(f"Wrote {path}")
