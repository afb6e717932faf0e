"""A stand-in for a GPU: it runs the CUDA source on the CPU, and like CuPy refuses to mix its arrays with NumPy's."""

import ctypes
import subprocess
import tempfile
import types

import numpy as np
import scipy.ndimage
import scipy.sparse

from hicbayes.kernels import cuda
from hicbayes.kernels.device import CPU
from hicbayes.kernels.program import parameter_list


def _unwrap(value, strict=True):
    if isinstance(value, list | tuple):
        return type(value)(_unwrap(item, strict) for item in value)
    if isinstance(value, dict):
        return {key: _unwrap(item, strict) for key, item in value.items()}
    if strict and isinstance(value, np.ndarray):
        raise TypeError("a host array met a device array")
    return value.host if isinstance(value, DeviceArray) else value


def _wrap(value):
    if isinstance(value, tuple):
        return tuple(map(_wrap, value))
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _on_device(function):
    return lambda *args, **options: _wrap(function(*_unwrap(args), **_unwrap(options)))


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host):
        vars(self)["host"] = host

    def __setattr__(self, name, value):
        setattr(self.host, name, _unwrap(value))

    def get(self):
        return self.host

    def __array__(self, *args, **options):
        raise TypeError("a device array was converted implicitly")

    def __array_ufunc__(self, ufunc, method, *args, **options):
        return _on_device(getattr(ufunc, method))(*args, **options)

    def __array_function__(self, function, types, args, options):
        assert "device" not in options, "NumPy passes this on, and CuPy does not take it"
        if function.__module__ == "numpy.fft":
            return _on_device(function)(*args, **options)
        return getattr(_Namespace(), function.__name__)(*args, **options)

    def __getattr__(self, name):
        value = getattr(self.host, name)
        return _on_device(value) if callable(value) else _wrap(value)


for _name in ("getitem", "setitem", "len", "int", "bool"):
    setattr(DeviceArray, f"__{_name}__", _on_device(getattr(np.ndarray, f"__{_name}__")))


class _Namespace:
    def asarray(self, values, dtype=None):
        return DeviceArray(np.array(_unwrap(values, strict=False), dtype))

    def __getattr__(self, name):
        return _on_device(getattr(np, name))


class _Sparse:
    def __init__(self, parts, shape):
        self.matrix = scipy.sparse.csc_matrix(_unwrap(parts), shape)

    def __matmul__(self, dense):
        return _wrap(self.matrix @ _unwrap(dense))


def build(kernel):
    arguments = ", ".join(parameter.split()[-1] for parameter in parameter_list().split(","))
    loops = "".join(
        f"for (threadIdx.{i} = 0; threadIdx.{i} < {n}; threadIdx.{i}++)" for i, n in zip("xyz", cuda.BLOCK, strict=True)
    )
    text = f"""#include <math.h>
    #define __global__
    #define __launch_bounds__(threads)
    static struct {{ int x, y, z; }} blockIdx, threadIdx;
    {cuda.source(kernel).replace('extern "C"', "")}
    void launch(int blocks, {parameter_list()}) {{
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {loops} {kernel.name}({arguments});
    }}"""
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O1", "-fPIC", "-shared", "-xc", "-", "-lm", "-o", f"{folder}/kernel.so"]
        subprocess.run(command, input=text, text=True, check=True)
        launch = ctypes.CDLL(f"{folder}/kernel.so").launch

    def raw_kernel(blocks, threads, values):
        assert threads == cuda.BLOCK
        arrays, numbers = _unwrap(values[:6]), values[6:]
        assert all(array.flags.c_contiguous and array.itemsize == 4 for array in arrays)
        launch(
            blocks[0],
            *(ctypes.c_void_p(array.ctypes.data) for array in arrays),
            *(np.ctypeslib.as_ctypes_type(n.dtype)(n) for n in numbers),
        )

    return cuda.launcher(raw_kernel)


class _Ndimage:
    maximum_filter = staticmethod(_on_device(scipy.ndimage.maximum_filter))

    def label(self, image, structure):  # CuPy takes the structure from the host
        return _wrap(scipy.ndimage.label(_unwrap(image), structure))


MOCK_GPU = CPU._replace(
    name="gpu",
    xp=_Namespace(),
    ndimage=_Ndimage(),
    sparse=types.ModuleType("sparse"),
    build=build,
    to_host=_unwrap,
    batch_cells=10**6,
)
MOCK_GPU.sparse.csc_matrix = _Sparse
