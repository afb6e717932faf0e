"""A stand-in for a GPU: it runs the CUDA source on the CPU, and like CuPy refuses to mix its arrays with NumPy's."""

import collections
import ctypes
import functools
import re
import subprocess
import tempfile

import numpy as np
import scipy.ndimage
import scipy.sparse

from hicbayes.kernels import cuda
from hicbayes.kernels.device import CPU

# Every call that touches data is one launch, though CuPy makes several of some.
COUNTS = collections.Counter()
_FREE = ("__len__", "empty")
_WAITING = ("__int__", "__bool__", "nonzero", "flatnonzero", "bincount", "label")  # for a size or a value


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
    name = getattr(function, "__name__", "")

    def call(*args, **options):
        args = _unwrap(args)
        result = function(*args, **_unwrap(options))
        first = result[0] if isinstance(result, tuple | list) and result else result
        given = args[0] if args and isinstance(args[0], np.ndarray) else getattr(function, "__self__", None)
        is_view = isinstance(first, np.ndarray) and isinstance(given, np.ndarray) and np.may_share_memory(first, given)
        is_free = name in _FREE or (is_view and not isinstance(given, np.ufunc) and "out" not in options)
        COUNTS.update(["launches"] * (not is_free) + ["synchronisations"] * (name in _WAITING))
        return _wrap(result)

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host):
        vars(self)["host"] = host

    def __setattr__(self, name, value):
        setattr(self.host, name, _unwrap(value))

    def get(self):
        return _to_host(self)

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
        if isinstance(values, DeviceArray):
            return _on_device(np.asarray)(values, dtype)
        COUNTS["transfers"] += 1
        return DeviceArray(np.array(values, dtype))

    def __getattr__(self, name):
        return _on_device(getattr(np, name))


@functools.cache
def _compile(text, name):
    parameters = re.search(rf"{name}\((.*?)\) {{", text, re.DOTALL)[1]
    arguments = ", ".join(parameter.split()[-1] for parameter in parameters.split(","))
    loops = "".join(
        f"for (threadIdx.{i} = 0; threadIdx.{i} < {n}; threadIdx.{i}++)" for i, n in zip("xyz", cuda.BLOCK, strict=True)
    )
    text = f"""#include <math.h>
    #define __global__
    #define __launch_bounds__(threads)
    #define atomicAdd(place, value) *(place) += value
    static struct {{ int x, y, z; }} blockIdx, threadIdx;
    {text.replace('extern "C"', "")}
    void launch(int blocks, {parameters}) {{
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {loops} {name}({arguments});
    }}"""
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O1", "-fPIC", "-shared", "-xc", "-", "-lm", "-o", f"{folder}/kernel.so"]
        subprocess.run(command, input=text, text=True, check=True)
        return ctypes.CDLL(f"{folder}/kernel.so").launch


def _load(text, name):
    COUNTS["compilations"] += 1
    launch = _compile(text, name)

    def raw_kernel(blocks, threads, values):
        assert threads == cuda.BLOCK
        COUNTS["launches"] += 1
        numbers = [value for value in values if isinstance(value, np.int32)]
        arrays = _unwrap(values[: -len(numbers)])
        assert all(array.itemsize == 4 for array in arrays)
        assert all(array.flags.c_contiguous for i, array in enumerate(arrays) if (i, len(arrays)) != (3, 6))  # `out`
        launch(
            blocks[0],
            *(ctypes.c_void_p(array.ctypes.data) for array in arrays),
            *(np.ctypeslib.as_ctypes_type(n.dtype)(n) for n in numbers),
        )

    return raw_kernel


def _to_host(array):
    COUNTS.update(["synchronisations", "transfers"] * isinstance(array, DeviceArray))
    return _unwrap(array)


def new_mock_gpu(cells=10**6):
    """One that has compiled nothing yet."""
    load = functools.cache(_load)
    return CPU._replace(
        name="gpu",
        xp=_Namespace(),
        ndimage=_Ndimage(),
        build=functools.partial(cuda.build, load=load),
        add_products=functools.partial(cuda.add_products, load=load),
        to_host=_to_host,
        batch_cells=cells,
    )


class _Ndimage:
    label = staticmethod(_on_device(scipy.ndimage.label))


MOCK_GPU = new_mock_gpu()
