"""Compiles the CUDA kernels with NVRTC, which needs no GPU."""

import re

from hicbayes.kernels import cuda
from hicbayes.physics.decoupling import reading_kernel
from hicbayes.physics.hydro.fluid import stage_kernel
from hicbayes.physics.model import Coefficients, Regulator

KERNELS = [make(Coefficients(), Regulator()) for make in (stage_kernel, reading_kernel)]


def resources(kernel, architecture="sm_90"):
    """Registers a thread, and bytes spilled to memory."""
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(cuda.source(kernel).encode(), b"kernel.cu", 0, [], [])
    options = [
        option.encode() for option in (*cuda.OPTIONS, f"--gpu-architecture={architecture}", "--ptxas-options=-v")
    ]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(log.decode())
    return tuple(
        int(re.search(pattern, log.decode())[1]) for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores")
    )
