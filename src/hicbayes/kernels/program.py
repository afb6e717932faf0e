"""What a kernel is: a function of one cell's neighbourhood, and the memory that it reads.

A grid is an array [event, y, field, x], so that the fields of one row lie together. A kernel runs on a list of strips,
each STRIP_HEIGHT rows high and a multiple of STRIP_UNIT cells long. Tables are an array [table, column, row], and
scalars an array [event, scalar].
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.symbols import Program, Real, Symbol

STRIP_UNIT = 16  # one AVX-512 vector of float32
STRIP_HEIGHT = 4
TABLE_ROWS = 4096  # a power of two

# The fields of the cell at the offset (x, y), as a named tuple.
type Stencil[Fields] = Callable[[int, int], Fields]


class Strip(NamedTuple):
    """The five integers by which a kernel knows it."""

    first_row: Any  # event * ny + y
    left: Any
    right: Any  # one past its last column
    table: Any
    event: Any


def once(stencil: Stencil[Sequence[Real]]) -> Stencil[Sequence[Real]]:
    """Marks values that neighbouring cells have in common. A CPU works them out once, and a GPU in each thread."""
    known = functools.cache(stencil)
    program = next((value.program for value in known(0, 0) if isinstance(value, Symbol)), None)
    return program.keep(known(0, 0)) if isinstance(program, Keeper) else known


def then(*values: Real) -> Sequence[Real]:
    """The same values. A CPU finishes them for a whole row first, so that one cell need not wait for the last."""
    return once(lambda x, y: values)(0, 0)


class Keeper(Program):
    """A program that keeps the values marked by `once` in memory."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[Sequence[Real]] = []
        self.reads: dict[str, tuple[int, int, int, int]] = {}  # by symbol: which of `kept`, which value, x and y

    def keep(self, values: Sequence[Real]) -> Stencil[Sequence[Real]]:
        number = len(self.kept)
        self.kept.append(values)

        def read(index: int, x: int, y: int) -> Symbol:
            symbol = self.define(f"KEPT_{number}({index}, {x}, {y})")
            self.reads[symbol.name] = number, index, x, y
            return symbol

        return lambda x, y: [read(index, x, y) for index in range(len(values))]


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
    others = ["float* __restrict__ out", "const int* __restrict__ strips", "const float* __restrict__ scalars"]
    return ", ".join([*arrays, *others, "int strip_count", "int nx", "int out_row", "int out_field"])


def sizes(out: Any, strips: Any) -> tuple[int, ...]:
    """The integers of `parameter_list`. Unlike the other grids, `out` may be a view with its fields far apart."""
    return len(strips), out.shape[-1], out.strides[1] // out.itemsize, out.strides[2] // out.itemsize


def strip_source(kernel: Kernel) -> str:
    """C statements that find the place, the table and the scalars of the strip `number`."""
    names = kernel.scalars._fields
    return f"""const int* strip = strips + {len(Strip._fields)} * number;
const long long first_row = strip[0], left = strip[1], right = strip[2];
const float* __restrict__ table = tables + strip[3] * {table_size(kernel)};
""" + "\n".join(f"const float {name} = scalars[strip[4] * {len(names)} + {i}];" for i, name in enumerate(names))


def trace(kernel: Kernel, program: Program) -> dict[str, Real]:
    """The new values of the cell at `row` and `x`, by their places in C, for use after `strip_source`."""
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
    return {f"out[row * out_row + {i}LL * out_field + x]": value for i, value in enumerate(results)}


def table_size(kernel: Kernel) -> int:
    return TABLE_ROWS * len(kernel.columns._fields)
