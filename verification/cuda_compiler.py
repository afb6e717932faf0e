"""Compiles the CUDA kernels with NVRTC, which needs no GPU."""

import ctypes
import re
from importlib import metadata

from hicbayes.kernels import cuda, histogram
from hicbayes.physics.freezeout.decoupling import reading_kernel
from hicbayes.physics.hydro.fluid import settling_kernel, stage_kernel
from hicbayes.physics.model import Coefficients, Regulator

KERNELS = [make(Coefficients().phi_7_scale, Regulator()) for make in (stage_kernel, reading_kernel, settling_kernel)]
SOURCES = {kernel.name: cuda.source(kernel) for kernel in KERNELS} | {histogram.NAME: cuda.HISTOGRAM_SOURCE}
_LIBRARIES = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


def resources(name, architecture="sm_90", version=13):
    """Registers a thread, and bytes spilled to memory."""
    (library,) = (file for file in metadata.files(_LIBRARIES[version]) if file.name == f"libnvrtc.so.{version}")
    for builtins in library.locate().parent.glob("libnvrtc-builtins.so.*"):  # which NVRTC opens by name
        ctypes.CDLL(builtins)
    nvrtc, program, size = ctypes.CDLL(library.locate()), ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCES[name].encode(), b"kernel.cu", 0, None, None)
    options = [one.encode() for one in (*cuda.OPTIONS, f"--gpu-architecture={architecture}", "--ptxas-options=-v")]
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, buffer := ctypes.create_string_buffer(size.value))
    log = buffer.value.decode()
    if failed:
        raise RuntimeError(log)
    return tuple(int(re.search(pattern, log)[1]) for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores"))
