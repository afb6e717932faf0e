"""A command overwrites nothing, and leaves no earlier result beside a newer one."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from hicbayes.support.progress import log

NAMES = ("events.zarr", "observables.csv", "hadrons.csv", "fields.zarr")


def set_aside(folder: Path, names: Iterable[str] = NAMES) -> None:
    """Moves the results of an earlier run into a new subfolder."""
    if found := [name for name in names if (folder / name).exists()]:
        earlier = next(path for number in itertools.count(1) if not (path := folder / f"earlier-{number}").exists())
        earlier.mkdir()
        for name in found:
            (folder / name).rename(earlier / name)
        log.warning(f"{folder} already held {' and '.join(found)}: moved to {earlier}")
