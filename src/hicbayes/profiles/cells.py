"""Tables with one line a cell, as IP-Glasma, KoMPoST, MUSIC and superMC write them."""

import re

import numpy as np

from hicbayes.physics import HBAR_C
from hicbayes.physics.hydro.tensors import EnergyMomentum, Flow, Traceless, rest_frame_shear
from hicbayes.physics.prehydro.matching import Matched, landau_match
from hicbayes.profiles.profile import Profile, checked_grid
from hicbayes.support.delimited import named_first

_TENSOR_COLUMNS, _FLUID_COLUMNS, _IDEAL_FLUID_COLUMNS = 12, 18, 11
_ROUNDING = 0.005  # relative, of superMC's coordinates, which have three digits
KNOWN = "x y e, superMC's four, MUSIC's four or five, and IP-Glasma's or KoMPoST's 11, 12 or 18"


def _number_after(key: str, header: str) -> float | None:
    found = re.search(rf"\b{key}\s*(\d[\d.]*(?:e[-+]?\d+)?)", header)
    return float(found[1]) if found else None


def _columns(table: np.ndarray, header: str) -> tuple[int | None, int, int, int]:
    """Where the rapidity, x, y and the density are."""
    width = table.shape[1]
    if width in (3, _TENSOR_COLUMNS):
        return None, 0, 1, 2
    if width in (_FLUID_COLUMNS, _IDEAL_FLUID_COLUMNS):
        return 0, 1, 2, 3
    if width in (4, 5):  # the rapidity changes least often: first in superMC's, and third in MUSIC's
        changes = np.count_nonzero(np.diff(table[:, :3], axis=0), axis=0)
        return (0, 1, 2, 3) if changes[0] < changes[2] else (2, 0, 1, 3)
    raise ValueError(f"it is a list of cells with {width} columns, and those that are known are {KNOWN}")


def _on_the_lattice(table: np.ndarray, x: int, y: int) -> tuple[np.ndarray, float]:
    """[column, y, x], and the spacing of the coordinates."""
    fast = x if table[1, x] != table[0, x] else y
    count = np.argmax(np.diff(table[:, fast]) < 0) + 1
    if count >= 2 and not len(table) % count:
        grid = table.reshape(-1, count, table.shape[1]).transpose((2, 0, 1) if fast == x else (2, 1, 0))
        coordinates = grid[[x, y]]
        dx = (grid[x, 0, -1] - grid[x, 0, 0]) / (grid.shape[2] - 1)
        expected = coordinates[:, :1, :1] + dx * np.indices(grid.shape[1:])[::-1]
        if dx > 0 and np.abs(coordinates - expected).max() <= 0.01 * dx + 2 * _ROUNDING * np.abs(coordinates).max():
            return grid, float(f"{dx:.5g}")
    raise ValueError(
        "it has the shape of a list of cells, but its x and y do not rise through one whole grid of square cells. "
        "List every cell once, in order"
    )


def _landau_matched(columns: np.ndarray) -> Matched:
    """The file has the off-diagonal components with a minus sign. Nothing flows along the beam."""
    tt, xx, yy, zz, tx, ty, _, xy, *_ = columns
    fluid = landau_match(EnergyMomentum(tt, -tx, -ty, xx, -xy, yy), zz)
    if tt[fluid.energy == 0].sum() > 0.01 * tt.sum():
        raise ValueError(
            "over 1% of its energy is in cells whose T^{mu nu} has no rest frame: check the order of its columns"
        )
    return fluid


def _with_motion(profile: Profile, flow: Flow, shear: Traceless) -> Profile:
    motion = np.array([*flow, shear.xx, shear.xy, shear.yy, 0 * flow.x])
    if not np.isfinite(motion).all():
        raise ValueError("its flow or stress is not finite")
    return profile._replace(holds="energy", motion=motion if motion.any() else None)


def from_cells(name: str, table: np.ndarray, header: str) -> Profile:
    """Of several rapidities, the one nearest to 0 is taken."""
    if table.shape[1] == 3:
        table = named_first(header, table, ("x", "y"))
    rapidity, x, y, density = _columns(table, header)
    if rapidity is not None:
        table = table[table[:, rapidity] == table[np.abs(table[:, rapidity]).argmin(), rapidity]]
    grid, dx = _on_the_lattice(table, x, y)
    in_name = re.search(r"-t(\d[\d.]*)-", name)  # IP-Glasma's
    tau = _number_after("(?:tau=|tau_in_fm)", header) or (float(in_name[1]) if in_name else None)
    profile = Profile(name, checked_grid(grid[density]), None, _number_after("dx=", header) or dx, tau, oriented=True)
    if len(grid) == _TENSOR_COLUMNS:  # whose x and y are indices
        energy, flow, shear, _ = _landau_matched(grid[2:])
        return _with_motion(profile._replace(density=energy, dx=_number_after("dx=", header)), flow, shear)
    if len(grid) >= _IDEAL_FLUID_COLUMNS:
        stress = HBAR_C * grid[[12, 13, 15]] if len(grid) == _FLUID_COLUMNS else np.zeros_like(grid[:3])  # from fm^-4
        flow = Flow(grid[5], grid[6])
        return _with_motion(profile, flow, rest_frame_shear(flow, *stress))
    return profile._replace(holds="energy" if "GeV/fm" in header else None)
