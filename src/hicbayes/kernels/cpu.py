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

from hicbayes.kernels import histogram
from hicbayes.kernels.program import Kernel, parameter_list, sizes, strip_source
from hicbayes.kernels.sweep import sweep_source
from hicbayes.support.cache import cached_file, digest
from hicbayes.support.errors import HicbayesError

# What a loop with minima and square roots needs to vectorise, but not -ffast-math, which would reorder sums.
_FLAGS = shlex.split(
    "-O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffinite-math-only -fno-signed-zeros -ffp-contract=fast -fPIC"
)


def source(kernel: Kernel) -> str:
    return f"""
#include <math.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif
#ifdef __AVX512F__
#define LANES 16
#else
#define LANES 8
#endif
#define MIN(a, b) (a < b ? a : b)
#define MAX(a, b) (a > b ? a : b)
void {kernel.name}({parameter_list()}) {{
#ifdef __SSE__
    const unsigned control = _mm_getcsr();
    _mm_setcsr(control | 0x8040);  /* flush denormal numbers, which are slow, to zero */
#endif
    for (int number = 0; number < strip_count; number++) {{
{strip_source(kernel)}
{sweep_source(kernel)}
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


def _load(name: str, text: str, arrays: int, integers: int) -> Callable[..., None]:
    """A C function that takes this many arrays, and then this many integers."""
    flags, macros = target()
    # With the macros in the key, a node never loads what a node with other instructions left on a shared disk.
    library = cached_file(f"{name}-{digest(text, macros, *flags)}.so", lambda path: compile_library(text, path))
    function = ctypes.CDLL(str(library))[name]
    function.argtypes, function.restype = [ctypes.c_void_p] * arrays + [ctypes.c_int] * integers, None
    return lambda *values: function(*[array.ctypes.data for array in values[:arrays]], *values[arrays:])


def build(kernel: Kernel) -> Callable[..., None]:
    function = _load(kernel.name, source(kernel), 6, 4)

    def launch(first: Any, second: Any, tables: Any, out: Any, strips: np.ndarray, scalars: np.ndarray) -> None:
        function(first, second, tables, out, strips, scalars, *sizes(out, strips))

    return launch


@functools.cache
def _adder() -> Callable[..., None]:
    text = f"""
#define EACH_COLUMN _Pragma("omp simd") for (int column = 0; column < {histogram.WIDTH}; column++)
#define ADD(place, value) *(place) += value
void {histogram.NAME}({histogram.PARAMETERS}) {{
    for (long entry = 0; entry < count; entry++) {{ {histogram.BODY} }}
}}"""
    return _load(histogram.NAME, text, 5, 2)


def add_products(out: Any, bins: Any, shares: Any, first: Any, second: Any) -> None:
    _adder()(out, bins, shares, first, second, *first.shape)
