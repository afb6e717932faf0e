"""Reads a file of nucleon configurations."""

import functools
from pathlib import Path

import numpy as np

from hicbayes.physics.nuclei.shapes import LARGEST_RADIUS, MOST_NUCLEONS
from hicbayes.support.delimited import named_first, read_numbers, read_text
from hicbayes.support.errors import HicbayesError

_MOST_BYTES = 200_000_000
_LEAST_RADIUS = 0.5  # fm, root mean square


def _array_in(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(path, "r")
    if path.suffix.lower() in (".h5", ".hdf", ".hdf5"):
        import h5py

        with h5py.File(path) as file:
            if len(file) != 1 or not isinstance(dataset := next(iter(file.values())), h5py.Dataset):
                raise ValueError("it must hold one dataset, as TRENTo's files of nuclei do")
            return dataset[()]
    return named_first(*read_numbers(read_text(path, _MOST_BYTES)), ("x", "y", "z"))


def _as_positions(array: np.ndarray, nucleons: int | None) -> np.ndarray:
    if array.ndim == 2 and array.shape[1] in (3, 4) and nucleons and not len(array) % nucleons:
        array = array.reshape(-1, nucleons, array.shape[1])
    elif array.ndim == 2 and array.shape[1] > 4:
        # A fourth number, the isospin, is whole, as no coordinate is.
        each = 4 if not array.shape[1] % 4 and (array[:, 3::4] % 1 == 0).all() else 3
        array = array.reshape(len(array), -1, each) if not array.shape[1] % each else array
    if array.ndim != 3 or array.shape[2] not in (3, 4) or not 2 <= array.shape[1] <= MOST_NUCLEONS or not len(array):
        raise ValueError(
            f"its shape is {array.shape}. Give x y z of all nucleons in each row, or one nucleon a row and their "
            "number as `nucleons`"
        )
    if nucleons not in (None, array.shape[1]):
        raise ValueError(f"it has {array.shape[1]} nucleons in a configuration, not {nucleons}")
    if array.shape[2] == 4 and (array[..., 0] % 1 == 0).all() and (array[..., 3] % 1 != 0).any():
        array = array[..., 1:]  # after a label or the isospin
    positions = np.array(array[..., :3], np.float32)
    radius = np.sqrt((positions**2).sum(-1).mean(-1))
    for row in np.flatnonzero(~((radius > _LEAST_RADIUS / 10) & (radius < 2 * LARGEST_RADIUS)))[:1]:
        raise ValueError(f"configuration {row + 1} has the radius {radius[row]:.3g}: give positions alone, in fm")
    return positions


@functools.lru_cache(maxsize=8)
def _read(path: Path, nucleons: int | None, changed_at: int) -> np.ndarray:
    return _as_positions(_array_in(path), nucleons)


def read_configurations(path: Path, nucleons: int | None) -> np.ndarray:
    """[configuration, nucleon, (x, y, z)] in fm."""
    try:
        return _read(path, nucleons, path.stat().st_mtime_ns)
    except (OSError, ValueError) as error:
        raise HicbayesError(f"the nucleus {path}: {error}") from None
