"""Tries what the jobs need of this machine. Each probe says what it found, or raises with the cause and the way out."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile

from hicbayes.kernels import cpu
from hicbayes.kernels.cards import query, visible_uuids
from hicbayes.machine.installing import advice, missing_gpu_packages
from hicbayes.support.cache import cache_folder
from hicbayes.support.errors import HicbayesError

_VECTORS = {"__AVX512F__": "512 bits (AVX-512)", "__AVX2__": "256 bits (AVX2)", "__AVX__": "256 bits (AVX)"}
_CUPY = (
    "from hicbayes.kernels.device import select_device as s; print('CuPy', s('gpu').xp.__version__, 'runs on the GPU')"
)
_JAX = (
    "import jax; image = jax.numpy.ones((1, 2, 8, 8)); jax.lax.conv(image, image, (1, 1), 'SAME').block_until_ready(); "
    "print('JAX', jax.__version__, 'runs on the', jax.default_backend().upper())"
)


def _in_a_process(code: str) -> str:
    """CUDA, once started, holds its card until the process ends, and a bad driver can crash it."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if "Error" in line] or [f"it ended with {done.returncode}"]
        raise HicbayesError(lines[-1].removeprefix("hicbayes.support.errors.HicbayesError: "))
    return done.stdout.strip()


def compiler() -> str:
    _, macros = cpu.target()
    version = next(line for line in macros.splitlines() if " __VERSION__ " in line).split('"')[1]
    return f"{os.environ.get('CC', 'cc')}, version {version}"


def vector_width() -> str:
    defined = cpu.target()[1].split()
    return next((width for macro, width in _VECTORS.items() if macro in defined), "128 bits, so kernels are slow")


def cache(with_library: bool = True) -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".", suffix=".so") as file:
            os.link(file.name, f"{file.name}.link")
            os.unlink(f"{file.name}.link")
            if with_library:  # some file systems run no programs
                cpu.compile_library("int probe(void) { return 1; }", file.name)
                ctypes.CDLL(file.name)
    except OSError as error:
        raise HicbayesError(
            f"{folder} cannot hold the kernels: {error}. Set HICBAYES_CACHE to another folder"
        ) from None
    return str(folder)


def cards() -> str:
    fields = "name,memory.total,compute_cap,driver_version"
    found = [query(fields, f"--id={uuid}").strip().split(", ") for uuid in visible_uuids()]
    if not (known := [own for own in found if len(own) == 4]):
        raise HicbayesError("nvidia-smi shows none to this process")
    return "; ".join("{}, {} MB, compute capability {}, driver {}".format(*own) for own in known)


def gpu_packages() -> str:
    if missing := missing_gpu_packages():
        raise HicbayesError(f"no GPU can be used without {' and '.join(missing)}. {advice()}")
    return "installed"


def cupy() -> str:
    return _in_a_process(_CUPY)


def jax(on_gpu: bool = False) -> str:
    try:
        found = _in_a_process(_JAX if on_gpu else f"import jax; jax.config.update('jax_platforms', 'cpu'); {_JAX}")
    except HicbayesError as error:
        raise HicbayesError(f"JAX fails: {error}. {advice() if on_gpu else 'Install hicbayes again'}") from None
    if on_gpu and found.endswith("CPU"):
        raise HicbayesError(f"no GPU can be used by JAX. {advice()}")
    return found


def slurm() -> str:
    if not shutil.which("sbatch"):
        raise HicbayesError("there is no sbatch")
    try:
        partitions, jobs = (
            subprocess.run(command, capture_output=True, text=True, timeout=3)
            for command in (["sinfo", "--noheader", "--format=%P"], ["sacct", "--noheader", "--starttime=now"])
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HicbayesError(f"it does not answer: {error}") from None
    if partitions.returncode:
        raise HicbayesError(f"it does not answer: {partitions.stderr.strip()}")
    accounting = ". It has no accounting, so add `--slurm-status-command squeue`" if jobs.returncode else ""
    return f"partitions {', '.join(partitions.stdout.split())}{accounting}"
