"""A kernel as a float32 CUDA kernel, with a block of threads for each strip."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hicbayes.kernels.program import STRIP_HEIGHT, STRIP_UNIT, Kernel, parameter_list, strip_source, trace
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


def build(kernel: Kernel) -> Callable[..., None]:
    import cupy

    return launcher(cupy.RawKernel(source(kernel), kernel.name, options=OPTIONS))


def launcher(function: Callable[..., None]) -> Callable[..., None]:
    def launch(first: Any, second: Any, tables: Any, out: Any, strips: Any, scalars: Any) -> None:
        if len(strips):  # CUDA refuses an empty launch
            sizes = np.int32(len(strips)), np.int32(out.shape[-1])
            function((len(strips),), BLOCK, (first, second, tables, out, strips, scalars, *sizes))

    return launch
