"""The examples' images, which stay on a disk: those of the paper's network would fill a host's memory."""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

_TYPE = np.dtype(np.float16)


@dataclass(frozen=True, eq=False)
class Images:
    """Like an array [event, y, x]. An index selects events without reading them, and `np.asarray` reads them."""

    file: IO[bytes]
    cells: int
    rows: np.ndarray  # the place of each event in the file

    @classmethod
    def empty(cls, cells: int, folder: Path | None = None) -> Self:
        """In a file without a name, which not even a killed process leaves behind."""
        return cls(tempfile.TemporaryFile(dir=folder), cells, np.arange(0))

    @property
    def _bytes(self) -> int:
        return _TYPE.itemsize * self.cells**2

    def extended(self, images: np.ndarray) -> Self:
        first = self.file.seek(0, os.SEEK_END) // self._bytes
        self.file.write(images.astype(_TYPE).tobytes())
        self.file.flush()
        return replace(self, rows=np.r_[self.rows, first + np.arange(len(images))])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, events: slice | np.ndarray) -> Self:
        return replace(self, rows=self.rows[events])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        # Not mapped, since every page that was ever read would count towards the job's memory.
        parts = [os.pread(self.file.fileno(), self._bytes, row * self._bytes) for row in self.rows.tolist()]
        return np.frombuffer(b"".join(parts), _TYPE).reshape(-1, self.cells, self.cells).astype(dtype or _TYPE)
