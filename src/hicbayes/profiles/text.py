"""Tables of numbers: which are grids, which are lists of cells, and which are no profile at all."""

import re
from collections.abc import Iterator

import numpy as np

from hicbayes.profiles.cells import from_cells
from hicbayes.profiles.profile import Profile, checked_grid, from_trento
from hicbayes.support.delimited import read_numbers

_TRENTO_EVENT = re.compile(r"^(?=# event \d+\s*$)", re.MULTILINE)
_TRENTO_MULT = re.compile(r"^# mult\s*= *(\S+)", re.MULTILINE)
_MOST_CELL_COLUMNS = 24


def _is_ramp(values: np.ndarray) -> bool:
    """As labels and coordinates are, and as the edge of a profile never is."""
    steps = np.diff(values)
    return len(steps) > 2 and steps[0] > 0 and bool(np.allclose(steps, steps[0], rtol=1e-3))


def _are_joined(table: np.ndarray) -> bool:
    """Squares one below the other, each with matter inside and next to none at its top and bottom."""
    rows, columns = table.shape
    if rows == columns or rows % columns:
        return False
    squares = table.reshape(-1, columns, columns)
    return bool(
        (squares[:, [0, -1]].max(axis=(1, 2)) < 0.1 * squares.max(axis=(1, 2))).sum() > max(1, len(squares) / 2)
    )


def from_table(name: str, table: np.ndarray, header: str = "") -> Profile:
    if table.ndim != 2 or min(table.shape) < 2:
        return Profile(name, checked_grid(table))
    rows, columns = table.shape
    if _is_ramp(table[:, 0]):
        if 8 <= columns <= 9:
            raise ValueError("this is TRENTo's list of events, which holds no profile: run trento with --output")
        raise ValueError("its first column counts the rows, or holds their coordinates: save the grid without it")
    if _is_ramp(table[0]) and columns > 4 and not _is_ramp(table[1]) and (table[0, 0] <= 1):
        raise ValueError("its first row counts the columns, or holds their coordinates: save the grid without a header")
    if _are_joined(table):
        raise ValueError(
            f"it holds {rows // columns} square grids, one below the other: give each its own file, or save them as "
            "one array [event, y, x]"
        )
    if columns <= _MOST_CELL_COLUMNS and rows > 3 * columns:
        return from_cells(name, table, header)
    return Profile(name, checked_grid(table))


def from_text(name: str, text: str) -> Iterator[Profile]:
    """TRENTo's events may be joined, since their headers tell them apart."""
    first, *events = _TRENTO_EVENT.split(text)
    parts, line = [first + "".join(events[:1]), *events[1:]], 1
    for number, part in enumerate(parts):
        own, (header, table) = f"{name}:{number}" if len(parts) > 1 else name, read_numbers(part, line)
        mult = _TRENTO_MULT.search(header)
        yield from_trento(own, table, float(mult[1])) if mult else from_table(own, table, header)
        line += part.count("\n")
