"""hicbayes doctor"""

import argparse
import platform
import sys
from collections.abc import Callable
from importlib import metadata

from hicbayes.machine import probes
from hicbayes.support.errors import HicbayesError


def _works(name: str, probe: Callable[[], str], otherwise: str = "FAILS") -> bool:
    try:
        state, found = "ok", probe()
    except HicbayesError as error:
        state, found = otherwise, str(error)
    print(f"{name:<14}{state:<7}{found}", flush=True)
    return state == "ok"


def run(options: argparse.Namespace) -> None:
    print(f"hicbayes {metadata.version('hicbayes')}, Python {platform.python_version()}, {platform.platform()}\n")
    compiles = _works("Compiler", probes.compiler) and _works("Vectors", probes.vector_width)
    needed = [compiles, _works("Cache", lambda: probes.cache(compiles)), _works("JAX", probes.jax)]
    has_card = _works("Card", probes.cards, "no")
    on_gpu = (
        _works("GPU packages", probes.gpu_packages, "no")
        and has_card
        and _works("CuPy", probes.cupy)
        and _works("JAX on a GPU", lambda: probes.jax(on_gpu=True))
    )
    _works("SLURM", probes.slurm, "no")
    if not all(needed):
        sys.exit("\nA campaign cannot run here.")
    print(f"\nA campaign can run here, on the {'GPU' if on_gpu else 'CPU'}.")
