"""Finds the profiles in files, folders, stacks and HDF5 files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import h5py
import numpy as np

from hicbayes.profiles.profile import LARGEST_SIDE, Profile, checked_grid, from_trento
from hicbayes.profiles.text import from_table, from_text
from hicbayes.support.delimited import read_text
from hicbayes.support.errors import HicbayesError

_LARGEST_TEXT = 100 * LARGEST_SIDE**2  # bytes
_HDF5 = (".h5", ".hdf", ".hdf5")
_IN_A_FOLDER = (".npy", ".dat", ".txt", ".csv", ".gz", *_HDF5)


def _in_natural_order(name: object) -> list[int | str]:
    """So that event_10 follows event_9."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(name))]


def _from_npy(path: Path) -> Iterator[Profile]:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"it is not one array from numpy.save ({error}). An .npz must be unpacked first") from None
    if array.ndim == 3:
        yield from (Profile(f"{path}:{number}", checked_grid(grid)) for number, grid in enumerate(array))
    else:
        yield from_table(str(path), array)


def _from_hdf5(path: Path) -> Iterator[Profile]:
    """TRENTo writes a dataset for each event. JETSCAPE's events are groups, with the spacing in `dxy`."""
    with h5py.File(path) as file:
        for key in sorted(file, key=_in_natural_order):
            name, entry = f"{path}:{key}", file[key]
            dataset = entry.get("matter_density") if isinstance(entry, h5py.Group) else entry
            if dataset is None or dataset.ndim not in (2, 3) or max(dataset.shape[-2:]) > LARGEST_SIDE:
                raise ValueError(
                    f"{key} is no grid of up to {LARGEST_SIDE} cells a side, nor a group with matter_density"
                )
            if "dxy" in entry.attrs:
                yield Profile(name, checked_grid(np.squeeze(dataset)), "entropy", float(entry.attrs["dxy"]))
            elif "mult" in entry.attrs:
                yield from_trento(name, np.squeeze(dataset), float(entry.attrs["mult"]))
            elif dataset.ndim == 3:
                yield from (Profile(f"{name}:{number}", checked_grid(grid)) for number, grid in enumerate(dataset))
            else:
                yield from_table(name, dataset[()])


def _from_file(path: Path) -> Iterator[Profile]:
    if path.suffix.lower() == ".npy":
        yield from _from_npy(path)
    elif path.suffix.lower() in _HDF5:
        yield from _from_hdf5(path)
    elif "\0" in (text := read_text(path, _LARGEST_TEXT)):
        raise ValueError(
            "it is raw binary, as osu-hydro's files are, which does not say its shape. Convert it with "
            "numpy.save(NEW, numpy.fromfile(OLD).reshape(N, N))"
        )
    else:
        for profile in from_text(str(path), text):
            yield profile._replace(holds="entropy") if path.name.startswith("sd_event") else profile  # superMC's


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # JETSCAPE keeps each event in a folder of its own.
        found = [file for file in [*path.glob("[!.]*"), *path.glob("event-*/*")] if file.suffix.lower() in _IN_A_FOLDER]
        if not found:
            raise HicbayesError(f"{path} holds no file that ends in {', '.join(_IN_A_FOLDER)}")
        yield from sorted(found, key=_in_natural_order)


def read_profiles(paths: Iterable[Path]) -> Iterator[Profile]:
    """One at a time, so that many need no more memory than one."""
    for path in _files(paths):
        try:
            yield from _from_file(path)
        except (OSError, ValueError) as error:
            raise HicbayesError(f"{path}: {error}") from None
