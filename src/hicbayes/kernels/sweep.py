"""The loops in which a CPU goes through one strip, row by row.

What a kernel marks with `once` gets a short loop of its own, which runs just far enough ahead of the loops that read
it. Its last few rows are kept on the stack, where they stay in the fastest cache.
"""

from collections import defaultdict
from typing import NamedTuple

from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT, Keeper, Kernel, trace
from hicbayes.kernels.symbols import Real, assignments, needed_for

_LONGEST = 10 * STRIP_UNIT  # of the piece of a strip that is swept at once


class _Loop(NamedTuple):
    targets: dict[str, Real]
    x: range  # the offsets at which a cell of the result needs them
    y: range

    def source(self) -> str:
        return f"""
if (step >= {self.y[0] - self.y[-1]}) {{
    const long row = first_row + step + {self.y[-1]};
    for (long done = 0; done < length + {len(self.x) - 1}; done += LANES) {{
        #pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {{
            const long x = start + {self.x[0]} + done + lane;
{assignments(self.targets)}
        }}
    }}
}}"""


def sweep_source(kernel: Kernel) -> str:
    """C statements, for use after `strip_source`."""
    program = Keeper()
    loops, declarations = [_Loop(trace(kernel, program), range(1), range(1))], []
    wanted: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for number, values in reversed(list(enumerate(program.kept))):  # a loop reads only what was kept before it
        reader = loops[0]
        for symbol in needed_for(reader.targets.values(), set()):
            if symbol.name in program.reads:
                source, index, x, y = program.reads[symbol.name]
                wanted[source] += [(index, x + reader.x[end], y + reader.y[end]) for end in (0, -1)]
        indices, *offsets = zip(*wanted[number], strict=True)
        across, down = (range(min(own), max(own) + 1) for own in offsets)
        loops.insert(0, _Loop({f"KEPT_{number}({i}, 0, 0)": values[i] for i in sorted(set(indices))}, across, down))
        declarations += [
            f"_Alignas(64) float kept_{number}[{len(down)}][{len(values)}][{_LONGEST + STRIP_UNIT}];",
            f"#define KEPT_{number}(i, a, b) kept_{number}[(row + b) % {len(down)}][i][x + a - start - {across[0]}]",
        ]
    return (
        "\n".join(declarations)
        + f"""
for (long start = left; start < right; start += {_LONGEST}) {{
    const long length = MIN(right - start, {_LONGEST});
    for (long step = {1 - max(len(loop.y) for loop in loops)}; step < {STRIP_HEIGHT}; step++) {{
{"".join(loop.source() for loop in loops)}
    }}
}}"""
    )
