"""Records the events that the tests replay, after a new revision of the model: `python -m scripts.record_events`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.events.simulation import Run, simulate
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block, stream
from hicbayes.store import schemas
from hicbayes.store.files import read, write
from verification import PAPER

ARCHIVE = Path(__file__).parent.parent / "tests" / "recorded-events.tar.xz"


def corner_events(system: str) -> xr.Dataset:
    """A central and a peripheral event, at two opposite corners of the prior."""
    seed = stream(1, system, "recorded")
    upper = np.random.default_rng(seed).integers(2, size=len(PAPER.variables))
    priors = np.array([variable.prior for variable in PAPER.variables.values()])
    corners = [PAPER.at(np.choose(ends, priors.T)) for ends in (upper, 1 - upper)]
    runs = [
        Run(Block(SYSTEMS[system], 10, seed, 0), point, (place,)) for point, place in zip(corners, (1, 7), strict=True)
    ]
    return simulate(runs, Model(dx=0.4), "cpu").assign_attrs(revisions=json.dumps(Campaign().chain.revisions))


def is_current(events: xr.Dataset) -> bool:
    """A part that had no revision then is at its first."""
    then = json.loads(events.revisions)
    return all(then.get(part, 1) == revision for part, revision in Campaign().chain.revisions.items())


def recorded() -> dict[str, xr.Dataset]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(ARCHIVE, folder, filter="data")
        return {store.stem: read(schemas.EVENTS, store) for store in sorted(Path(folder).glob("*.zarr"))}


if __name__ == "__main__":
    if ARCHIVE.exists() and all(map(is_current, recorded().values())):
        sys.exit("These revisions are already recorded. If events have changed, raise a part's revision first.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in SYSTEMS:
            write(corner_events(name), schemas.EVENTS, Path(scratch) / f"{name}.zarr", Campaign())
        shutil.make_archive(str(ARCHIVE).removesuffix(".tar.xz"), "xztar", scratch)
