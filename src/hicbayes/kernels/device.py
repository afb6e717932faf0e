"""Where arrays live and kernels run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage

from hicbayes.kernels import cpu, cuda, histogram, reference
from hicbayes.kernels.program import Kernel
from hicbayes.machine.installing import advice
from hicbayes.support.errors import HicbayesError

type Array = Any  # a NumPy or a CuPy array


class Device(NamedTuple):
    name: str
    xp: Any  # numpy or cupy
    ndimage: Any
    real: type
    build: Callable[[Kernel], Callable[..., None]]
    add_products: Callable[..., None]  # as in kernels/histogram.py
    to_host: Callable[[Array], np.ndarray]
    batch_cells: int  # how many grid cells to evolve at once

    def upload(self, *arrays: np.ndarray) -> list[Array]:
        """From the host, in one transfer, with floats as `real`."""
        own = [np.ascontiguousarray(one, self.real if one.dtype.kind == "f" else None) for one in arrays]
        if self.xp is np:
            return own
        starts = np.cumsum([0, *(-(-one.nbytes // 8) * 8 for one in own)]).tolist()
        packed = np.zeros(starts[-1], np.uint8)
        for one, start in zip(own, starts, strict=False):
            packed[start : start + one.nbytes] = one.reshape(-1).view(np.uint8)
        sent = self.xp.asarray(packed)
        return [
            sent[at : at + one.nbytes].view(one.dtype).reshape(one.shape) for one, at in zip(own, starts, strict=False)
        ]


# A CPU batch fits the cache, yet is large enough to hide Python's cost per step.
CPU = Device("cpu", np, scipy.ndimage, np.float32, cpu.build, cpu.add_products, np.asarray, batch_cells=20_000)
REFERENCE = CPU._replace(name="reference", real=np.float64, build=reference.build, add_products=histogram.add_products)

GPU_SHARE_MB = 10_000  # what one process of hydrodynamics takes of a card
# Two grids with their slices take 800 bytes a cell, and grow by half. The surface and its moments add as much again.
_GPU_BYTES_PER_INITIAL_CELL = 2400


@functools.cache
def _gpu() -> Device:
    try:
        import cupy
        import cupyx.scipy.ndimage
    except ImportError as error:
        raise HicbayesError(f"no GPU can be used: {error}. {advice()}") from None
    try:
        cupy.arange(2).sum().item()  # needs the driver, a card and the compiler
        free_bytes, _ = cupy.cuda.runtime.memGetInfo()
    except Exception as error:
        raise HicbayesError(f"no GPU can be used: CuPy is installed, but reports {error}. {advice()}") from None
    share, runtime = min(free_bytes, GPU_SHARE_MB * 2**20), cupy.cuda.runtime
    # The grids keep changing size. CuPy's own pool would keep every size, and fill the card. The driver's does not.
    if runtime.deviceGetAttribute(runtime.cudaDevAttrMemoryPoolsSupported, 0):
        runtime.memPoolSetAttribute(runtime.deviceGetMemPool(0), runtime.cudaMemPoolAttrReleaseThreshold, share)
        cupy.cuda.set_allocator(cupy.cuda.malloc_async)
    else:  # slower, but a virtual GPU may have no pools
        cupy.cuda.set_allocator(None)
    cells = share // _GPU_BYTES_PER_INITIAL_CELL
    return Device("gpu", cupy, cupyx.scipy.ndimage, np.float32, cuda.build, cuda.add_products, cupy.asnumpy, cells)


def select_device(name: str) -> Device:
    """`auto` takes a GPU if one works. `gpu` never falls back."""
    if name == "cpu":
        return CPU
    try:
        return _gpu()
    except HicbayesError:
        if name == "auto":
            return CPU
        raise
