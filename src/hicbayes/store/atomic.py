"""Writes that appear whole or not at all, and the removal of what killed ones leave."""

import contextlib
import errno
import glob
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hicbayes.store.locks import hold, is_held
from hicbayes.support.errors import HicbayesError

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
def scratch_for(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`, which is gone after the block."""
    with explaining_full_disk(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, path.name)
        # After an error, zarr's threads may still be adding chunks, which must not hide that error.
        with (
            tempfile.TemporaryDirectory(UNFINISHED, f".{path.name}.", path.parent, ignore_cleanup_errors=True) as name,
            Path(name, _LOCK).open("w") as lock,
        ):
            hold(lock)
            yield Path(name)


def move(source: Path, destination: Path) -> None:
    """Out of a scratch folder, which takes in a store that is in the way."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    if destination.is_dir():
        destination.rename(source.with_name(f".replaced-{source.name}"))
    source.replace(destination)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name, which becomes `path` once the block has ended well."""
    with scratch_for(path) as folder:
        yield folder / path.name
        move(folder / path.name, path)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def copy(source: Path, destination: Path) -> None:
    """Of a file or a store. The copy has the present time, so that Snakemake sees it as new."""
    with replacing(destination) as temporary:
        if source.is_dir():
            shutil.copytree(source, temporary, ignore=shutil.ignore_patterns(".snakemake_timestamp"))
            temporary.touch()
        else:
            shutil.copyfile(source, temporary)


def remove(path: Path) -> None:
    """A file or a store, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_abandoned(folder: Path, name: str = "") -> None:
    for scratch in folder.glob(f".{glob.escape(name)}*{UNFINISHED}"):
        if is_held(scratch / _LOCK) is False:
            shutil.rmtree(scratch, ignore_errors=True)


def remove_leftovers(root: Path) -> None:
    """Those of every killed write below `root`. Writes in progress stay."""
    for folder, subfolders, _ in root.walk():
        _remove_abandoned(folder)
        subfolders[:] = [name for name in subfolders if not name.endswith((".zarr", UNFINISHED))]
