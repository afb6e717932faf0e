"""Files that take seconds to build and depend only on a key: compiled kernels and decay operators."""

import contextlib
import hashlib
import itertools
import os
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import platformdirs

_CHECKSUM_BYTES = 4


def digest(*parts: str | bytes) -> str:
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("HICBAYES_CACHE") or platformdirs.user_cache_dir("hicbayes"))


def _checksum(file: BinaryIO, size: int, name: str) -> bytes:
    """Of the name and the next `size` bytes."""
    value = zlib.crc32(name.encode())
    for start in range(0, size, 1 << 20):
        value = zlib.crc32(file.read(min(1 << 20, size - start)), value)
    return value.to_bytes(_CHECKSUM_BYTES)


def seal(path: Path, name: str) -> None:
    """Appends a checksum. NumPy and the loader of shared libraries both pass over what follows their data."""
    with path.open("r+b") as file:
        file.write(_checksum(file, path.stat().st_size, name))


def is_intact(path: Path, name: str) -> bool:
    with path.open("rb") as file:
        return _checksum(file, path.stat().st_size - _CHECKSUM_BYTES, name) == file.read()


def unsealed(path: Path) -> bytes:
    return path.read_bytes()[:-_CHECKSUM_BYTES]


def _add(path: Path, name: str, build: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix=path.suffix) as scratch:
        build(built := Path(scratch.name))
        seal(built, name)
        built.chmod(0o644)
        with contextlib.suppress(FileExistsError):  # another job was faster, and a link never replaces its file
            path.hardlink_to(built)


def cached_file(name: str, build: Callable[[Path], object]) -> Path:
    """An intact copy of the cache's file of this name, written by `build` if there is none.

    Another job may have a file mapped, so none is ever replaced. A damaged one is followed by the next number.
    """
    for number in itertools.count():
        path = cache_folder() / Path(name).with_stem(f"{Path(name).stem}-{number}")
        if not path.exists():
            _add(path, name, build)
        if is_intact(path, name):
            break
    return path
