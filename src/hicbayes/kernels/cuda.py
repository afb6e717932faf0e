"""A kernel as a float32 CUDA kernel, with a block of threads for each strip."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hicbayes.kernels import histogram
from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT, Kernel, parameter_list, sizes, strip_source, trace
from hicbayes.kernels.symbols import Program, assignments

OPTIONS = ("--use_fast_math",)
BLOCK = (STRIP_UNIT, STRIP_HEIGHT, 1)


def source(kernel: Kernel) -> str:
    return f"""
#define MIN(a, b) fminf(a, b)
#define MAX(a, b) fmaxf(a, b)
extern "C" __global__ void __launch_bounds__({np.prod(BLOCK)}) {kernel.name}({parameter_list()}) {{
    const int number = blockIdx.x;
{strip_source(kernel)}
    const long long row = first_row + threadIdx.y;
    #pragma unroll 1
    for (int x = left + threadIdx.x; x < right; x += {STRIP_UNIT}) {{
{assignments(trace(kernel, Program()))}
    }}
}}
"""


HISTOGRAM_SOURCE = f"""
#define EACH_COLUMN
#define ADD(place, value) atomicAdd(place, value)
extern "C" __global__ void {histogram.NAME}({histogram.PARAMETERS}) {{
    const long long entry = (long long)blockIdx.x * {BLOCK[1]} + threadIdx.y;
    const int column = threadIdx.x;
    if (entry >= count) return;
    {histogram.BODY}
}}
"""


@functools.cache
def load(text: str, name: str) -> Callable[..., None]:
    import cupy

    return cupy.RawKernel(text, name, options=OPTIONS)


def build(kernel: Kernel, load: Callable[[str, str], Callable[..., None]] = load) -> Callable[..., None]:
    function = load(source(kernel), kernel.name)

    def launch(first: Any, second: Any, tables: Any, out: Any, strips: Any, scalars: Any) -> None:
        if len(strips):  # CUDA refuses an empty launch
            function(
                (len(strips),), BLOCK, (first, second, tables, out, strips, scalars, *map(np.int32, sizes(out, strips)))
            )

    return launch


def add_products(*arrays: Any, load: Callable[[str, str], Callable[..., None]] = load) -> None:
    count, height = arrays[3].shape
    load(HISTOGRAM_SOURCE, histogram.NAME)(
        (-(-count // BLOCK[1]),), BLOCK, (*arrays, np.int32(count), np.int32(height))
    )
