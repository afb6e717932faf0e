"""What a kernel is: a function of one cell's neighbourhood, and the memory that it reads.

A grid is an array [event, y, field, x], so that the fields of one row lie together. A kernel runs on a list of tiles.
Each tile is four integers: its first row (event * ny + y), its first column, the number of its event's table, and that
of its event's scalars. Tables are an array [table, column, row], and scalars an array [event, scalar].
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.symbols import Program, Real, c_text

TILE_WIDTH = 16  # one AVX-512 vector of float32
TILE_HEIGHT = 4
TABLE_ROWS = 4096  # a power of two

# The fields of the cell at the offset (x, y), as a named tuple.
type Stencil[Fields] = Callable[[int, int], Fields]


class Table[Columns]:
    """One event's table. Positions are in rows, and are clipped so that no value can read outside it."""

    def __init__(self, read_row: Callable[[Real, int], Columns]):
        self._read_row = read_row

    def nearest(self, position: Real) -> Columns:
        return self._read_row(_clip(position + 0.5), 0)

    def interpolate(self, position: Real) -> Columns:
        position = _clip(position)
        low: Any = self._read_row(position, 0)
        high: Any = self._read_row(position, 1)
        fraction = position - np.trunc(position)
        return type(low)(*(a + fraction * (b - a) for a, b in zip(low, high, strict=True)))


def _clip(position: Real) -> Real:
    return np.minimum(np.maximum(position, 0.0), TABLE_ROWS - 2.0)


class Kernel(NamedTuple):
    """function(first: Stencil, second: Stencil, table: Table, scalars) returns the new fields of one cell."""

    name: str
    function: Callable[..., Any]
    fields: Any  # the named-tuple classes of the two input grids,
    columns: Any  # of a table row
    scalars: Any  # and of the numbers common to all cells of an event


def parameter_list() -> str:
    arrays = [f"const float* __restrict__ {name}" for name in ("first", "second", "tables")]
    others = ["float* __restrict__ out", "const int* __restrict__ tiles", "const float* __restrict__ scalars"]
    return ", ".join([*arrays, *others, "int tile_count", "int nx"])


def tile_source(kernel: Kernel) -> str:
    """C statements that find the table and the scalars of `tile`."""
    names = kernel.scalars._fields
    return f"const float* __restrict__ table = tables + tile[2] * {table_size(kernel)};" + "".join(
        f"\nconst float {name} = scalars[tile[3] * {len(names)} + {i}];" for i, name in enumerate(names)
    )


def cell_source(kernel: Kernel) -> str:
    """C statements that update the cell at `row` and `x`, after `tile_source`, on a CPU or a GPU."""
    program = Program()
    count = len(kernel.fields._fields)

    def stencil(grid: str) -> Stencil[Any]:
        return lambda x, y: kernel.fields(
            *(program.define(f"{grid}[(row * {count} + {y * count + field}) * nx + x + {x}]") for field in range(count))
        )

    def read_row(position: Real, offset: int) -> Any:
        # The compiler may assume finite numbers, and then let a NaN through the clip. The mask makes that row 0.
        index = program.define(f"(int){{}} & {TABLE_ROWS - 1}", position, c_type="int")
        starts = (column * TABLE_ROWS + offset for column in range(len(kernel.columns._fields)))
        return kernel.columns(*(program.define(f"table[{start} + {{}}]", index) for start in starts))

    scalars = kernel.scalars(*map(program.define, kernel.scalars._fields))
    results = list(kernel.function(stencil("first"), stencil("second"), Table(read_row), scalars))
    stores = [f"out[(row * {len(results)} + {i}) * nx + x] = {c_text(value)};" for i, value in enumerate(results)]
    return "\n".join(program.lines(results) + stores)


def table_size(kernel: Kernel) -> int:
    return TABLE_ROWS * len(kernel.columns._fields)
