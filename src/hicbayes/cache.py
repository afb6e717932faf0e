"""Files that take seconds to build and depend only on a key: compiled kernels and decay operators."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def digest(*parts: str | bytes) -> str:
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:16]


@functools.cache
def source_digest(*parts: str) -> str:
    """A hash of these files and folders of the package, by which results know the code that made them."""
    paths = [Path(__file__).parent / part for part in parts]
    files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return digest(*(file.read_bytes() for file in files if file.suffix in (".py", ".csv", ".j2")))


def cache_folder() -> Path:
    return Path(os.environ.get("HICBAYES_CACHE") or platformdirs.user_cache_dir("hicbayes"))


def cached_file(name: str, build: Callable[[Path], object]) -> Path:
    """The cache's file of this name, written by `build` if absent. The rename lets many jobs build it at once."""
    folder = cache_folder()
    if not (folder / name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            build(Path(scratch) / name)
            (Path(scratch) / name).replace(folder / name)
    return folder / name
