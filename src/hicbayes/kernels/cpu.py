"""A kernel as a float32 loop that the C compiler vectorises for this machine."""

import ctypes
import functools
import os
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hicbayes.kernels.program import TILE_HEIGHT, TILE_WIDTH, Kernel, cell_source, parameter_list, tile_source
from hicbayes.support.cache import cached_file, digest
from hicbayes.support.errors import HicbayesError

# What a loop with minima and square roots needs to vectorise, but not -ffast-math, which would reorder sums.
_FLAGS = shlex.split(
    "-O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffinite-math-only -fno-signed-zeros -ffp-contract=fast -fPIC"
)


def source(kernel: Kernel) -> str:
    count = len(kernel.fields._fields)
    return f"""
#include <math.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif
#define MIN(a, b) (a < b ? a : b)
#define MAX(a, b) (a > b ? a : b)
void {kernel.name}({parameter_list()}) {{
#ifdef __SSE__
    const unsigned control = _mm_getcsr();
    _mm_setcsr(control | 0x8040);  /* flush denormal numbers, which are slow, to zero */
#endif
    for (const int* tile = tiles; tile < tiles + 4 * tile_count; tile += 4) {{
{tile_source(kernel)}
        const long left = tile[1];
        for (long row = tile[0]; row < tile[0] + {TILE_HEIGHT}; row++) {{
            /* A tile reads some 150 separate runs of memory, too many for the processor to foresee. */
            for (int field = 0; field < {count}; field++) {{
                const long ahead = (row * {count} + field) * nx + left + {2 * TILE_WIDTH};
                __builtin_prefetch(first + ahead - {2 * count} * nx);
                __builtin_prefetch(first + ahead + {2 * count} * nx);
                __builtin_prefetch(second + ahead);
                __builtin_prefetch(out + ahead, 1);
            }}
            #pragma omp simd
            for (long x = left; x < left + {TILE_WIDTH}; x++) {{
{cell_source(kernel)}
            }}
        }}
    }}
#ifdef __SSE__
    _mm_setcsr(control);
#endif
}}
"""


def _run_compiler(arguments: list[str], text: str) -> str:
    command = shlex.split(os.environ.get("CC", "cc")) + arguments
    try:
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    except FileNotFoundError:
        raise HicbayesError(
            f"the CPU kernels need a C compiler, but there is no {command[0]}: install gcc or clang, or set CC"
        ) from None
    except subprocess.CalledProcessError as error:
        raise HicbayesError(f"{shlex.join(command)} failed:\n{error.stderr}") from None


@functools.cache
def _target(compiler: str | None, architecture: str) -> tuple[list[str], str]:
    flags = [*_FLAGS, f"-march={architecture}"]
    macros = _run_compiler([*flags, "-dM", "-E", "-xc", "-"], "")
    if "__AVX512F__" in macros:
        flags.append("-mprefer-vector-width=512")
    return flags, "\n".join(sorted(macros.splitlines()))


def target() -> tuple[list[str], str]:
    """Compiler flags, and the compiler's predefined macros: they name its version and every instruction set in use."""
    return _target(os.environ.get("CC"), os.environ.get("HICBAYES_MARCH", "native"))


def compile_library(text: str, path: str | Path) -> None:
    _run_compiler([*target()[0], "-shared", "-xc", "-", "-o", str(path)], text)


def build(kernel: Kernel) -> Callable[..., None]:
    text = source(kernel)
    flags, macros = target()
    # With the macros in the key, a node never loads what a node with other instructions left on a shared disk.
    library = cached_file(f"{kernel.name}-{digest(text, macros, *flags)}.so", lambda path: compile_library(text, path))
    function = ctypes.CDLL(str(library))[kernel.name]
    function.argtypes = [ctypes.c_void_p] * 6 + [ctypes.c_int] * 2
    function.restype = None

    def launch(first: Any, second: Any, tables: Any, out: Any, tiles: np.ndarray, scalars: np.ndarray) -> None:
        function(
            *(array.ctypes.data for array in (first, second, tables, out, tiles, scalars)), len(tiles), out.shape[-1]
        )

    return launch
