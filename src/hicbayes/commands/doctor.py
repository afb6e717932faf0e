"""hicbayes doctor"""

import argparse
import platform
import sys
from collections.abc import Callable
from importlib import metadata

from hicbayes import machine
from hicbayes.errors import HicbayesError


def _works(name: str, probe: Callable[[], str], otherwise: str = "FAILS") -> bool:
    try:
        state, found = "ok", probe()
    except HicbayesError as error:
        state, found = otherwise, str(error)
    print(f"{name:<14}{state:<7}{found}", flush=True)
    return state == "ok"


def run(options: argparse.Namespace) -> None:
    print(f"hicbayes {metadata.version('hicbayes')}, Python {platform.python_version()}, {platform.platform()}\n")
    compiles = _works("Compiler", machine.compiler) and _works("Vectors", machine.vector_width)
    needed = [compiles, _works("Cache", lambda: machine.cache(compiles)), _works("JAX", machine.jax)]
    has_card = _works("Card", machine.cards, "no")
    on_gpu = (
        _works("GPU packages", machine.gpu_packages, "no")
        and has_card
        and _works("CuPy", machine.cupy)
        and _works("JAX on a GPU", lambda: machine.jax(on_gpu=True))
    )
    _works("SLURM", machine.slurm, "no")
    if not all(needed):
        sys.exit("\nA campaign cannot run here.")
    print(f"\nA campaign can run here, on the {'GPU' if on_gpu else 'CPU'}.")
