"""One event's initial state, with all that its file says about it."""

from typing import Literal, NamedTuple

import numpy as np

LARGEST_SIDE = 2048  # cells


class Profile(NamedTuple):
    name: str  # of the file, and of the event within it
    density: np.ndarray  # [y, x]
    holds: Literal["energy", "entropy", "tau_energy", None] = None  # where the file tells. TRENTo's counts as entropy
    dx: float | None = None  # fm
    tau: float | None = None  # fm
    motion: np.ndarray | None = None  # [(u^x, u^y, and pi^xx, pi^xy, pi^yy at rest and Pi, in GeV/fm^3), y, x]
    oriented: bool = False  # whether the format says which axis is x


def checked_grid(grid: np.ndarray) -> np.ndarray:
    if grid.ndim != 2 or not 4 <= min(grid.shape) <= max(grid.shape) <= LARGEST_SIDE or grid.dtype.kind not in "fiu":
        raise ValueError(
            f"expected real numbers [y, x], 4 to {LARGEST_SIDE} a side, not {grid.dtype} of shape {grid.shape}"
        )
    for y, x in np.argwhere(~(np.isfinite(grid) & (grid >= 0))):
        raise ValueError(f"the cell in row {y + 1} and column {x + 1} is {grid[y, x]}, which no density can be")
    return np.array(grid, float)


def from_trento(name: str, grid: np.ndarray, mult: float) -> Profile:
    """TRENTo stores no spacing, but its `mult` is the sum over the grid times the area of a cell."""
    grid = checked_grid(grid)
    dx = float(f"{np.sqrt(mult / grid.sum()):.5g}") if mult > 0 and grid.any() else None
    return Profile(name, grid, "entropy", dx, oriented=True)
