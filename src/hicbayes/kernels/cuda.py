"""A kernel as a float32 CUDA kernel, with one thread per cell."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hicbayes.kernels.program import TILE_HEIGHT, TILE_WIDTH, Kernel, cell_source, parameter_list, tile_source

OPTIONS = ("--use_fast_math",)
TILES_PER_BLOCK = 2
BLOCK = (TILE_WIDTH, TILE_HEIGHT, TILES_PER_BLOCK)


def source(kernel: Kernel) -> str:
    return f"""
#define MIN(a, b) fminf(a, b)
#define MAX(a, b) fmaxf(a, b)
extern "C" __global__ void __launch_bounds__({np.prod(BLOCK)}) {kernel.name}({parameter_list()}) {{
    const int number = blockIdx.x * {TILES_PER_BLOCK} + threadIdx.z;
    if (number >= tile_count) return;
    const int* tile = tiles + 4 * number;
    const long long row = tile[0] + threadIdx.y;
    const int x = tile[1] + threadIdx.x;
{tile_source(kernel)}
{cell_source(kernel)}
}}
"""


def build(kernel: Kernel) -> Callable[..., None]:
    import cupy

    return launcher(cupy.RawKernel(source(kernel), kernel.name, options=OPTIONS))


def launcher(function: Callable[..., None]) -> Callable[..., None]:
    def launch(first: Any, second: Any, tables: Any, out: Any, tiles: Any, scalars: Any) -> None:
        if len(tiles):  # CUDA refuses an empty launch
            sizes = np.int32(len(tiles)), np.int32(out.shape[-1])
            blocks = -(-len(tiles) // TILES_PER_BLOCK)
            function((blocks,), BLOCK, (first, second, tables, out, tiles, scalars, *sizes))

    return launch
