"""Marks a file as in use. The mark ends with its process, also one that is killed."""

import contextlib
import fcntl
from pathlib import Path
from typing import IO


def hold(file: IO[str]) -> None:
    """Until the file, which must be open for writing, is closed."""
    with contextlib.suppress(OSError):  # some cluster file systems have no locks
        fcntl.flock(file, fcntl.LOCK_EX)


def is_held(path: Path) -> bool | None:
    """None if the file system cannot tell."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError as error:
        return False if isinstance(error, FileNotFoundError) else None
    return False
