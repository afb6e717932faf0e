"""A kernel run directly on float64 arrays: slow, and the standard that the compiled ones are tested against."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hicbayes.kernels.program import STRIP_HEIGHT, Kernel, Stencil, Strip, Table


def build(kernel: Kernel) -> Callable[..., None]:
    def launch(first: Any, second: Any, tables: Any, out: Any, strips: np.ndarray, scalars: np.ndarray) -> None:
        if not len(strips):
            return
        whole = Strip(*strips.T)
        x = np.concatenate([np.arange(*ends) for ends in zip(whole.left, whole.right, strict=True)])
        first_row, _, _, table, number = strips.repeat(whole.right - whole.left, axis=0).T
        event, y = np.divmod(first_row + np.arange(STRIP_HEIGHT)[:, None], out.shape[1])

        def stencil(grid: np.ndarray) -> Stencil[Any]:
            return lambda dx, dy: kernel.fields(*np.moveaxis(grid[event, y + dy, :, x + dx], -1, 0))

        def read_row(position: np.ndarray, offset: int) -> Any:
            return kernel.columns(*np.moveaxis(tables[table, :, position.astype(int) + offset], -1, 0))

        own = kernel.scalars(*np.moveaxis(scalars[number], -1, 0))
        for field, values in enumerate(kernel.function(stencil(first), stencil(second), Table(read_row), own)):
            out[event, y, field, x] = values

    return launch
