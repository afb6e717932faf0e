"""Writes that appear whole or not at all, and the removal of what killed ones leave."""

import contextlib
import errno
import glob
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hicbayes.errors import HicbayesError
from hicbayes.store.locks import hold, is_held

UNFINISHED = ".unfinished"  # ends the name of the hidden folder in which a write is made
_LOCK = ".lock"


@contextlib.contextmanager
def explaining_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HicbayesError(
            f"cannot write {path}: the disk or your quota is full. Finished results are kept: make room and run again"
        ) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name, which becomes `path` once the block has ended well."""
    with explaining_full_disk(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, path.name)
        # After an error, zarr's threads may still be adding chunks, which must not hide that error.
        with (
            tempfile.TemporaryDirectory(UNFINISHED, f".{path.name}.", path.parent, ignore_cleanup_errors=True) as name,
            Path(name, _LOCK).open("w") as lock,
        ):
            hold(lock)
            yield Path(name, path.name)
            if path.is_dir():
                path.rename(Path(name, ".replaced"))
            Path(name, path.name).replace(path)


def _remove_abandoned(folder: Path, name: str = "") -> None:
    for scratch in folder.glob(f".{glob.escape(name)}*{UNFINISHED}"):
        if not is_held(scratch / _LOCK):
            shutil.rmtree(scratch, ignore_errors=True)


def remove_leftovers(root: Path) -> None:
    """Those of every killed write below `root`. Writes in progress stay."""
    for folder, subfolders, _ in root.walk():
        _remove_abandoned(folder)
        subfolders[:] = [name for name in subfolders if not name.endswith((".zarr", UNFINISHED))]
