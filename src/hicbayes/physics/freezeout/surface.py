"""The freeze-out surface, as the faces between coupled and decoupled cells of the lattice (tau, y, x).

Cooper-Frye is linear in the surface element, so these faces close the surface without any triangulation. Fluid that
enters the coupled region gives faces of negative flux, which are kept.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.freezeout.decoupling import Reading, Slices
from hicbayes.physics.hydro.fluid import Fluid, Move
from hicbayes.physics.hydro.layout import common_cells


class Surface(NamedTuple):
    """One entry per face."""

    event: Array
    tau: Array  # fm
    normal_tau: Array  # d sigma_mu per unit of space-time rapidity, pointing out of the fluid, fm^3
    normal_x: Array
    normal_y: Array
    temperature: Array  # GeV
    u_x: Array
    u_y: Array
    bulk: Array  # this and the rest-frame shear stress are in units of e + P
    shear_xx: Array
    shear_xy: Array
    shear_yy: Array

    def take(self, faces: Array) -> "Surface":
        return Surface(*(column[faces] for column in self))


class _Kind(IntEnum):
    """What a face lies across."""

    TAU = 0
    Y = 1
    X = 2
    TAU_TO_NEW_GRID = 3


class _Side(NamedTuple):
    """The cells on one side of some faces."""

    plane: Array  # one event at one time, numbered in the order in which they were added
    readings: Array  # [face, field]
    radius: Array


class SurfaceFinder:
    def __init__(self, fluid: Fluid):
        self._device, self._freeze_out = fluid.device, fluid.freeze_out
        self._last: Slices | None = None
        self._planes: list[np.ndarray] = []  # [(event, tau, dx, the side of its faces towards the last grid), plane]
        self._plane_count = 0
        self._faces: list[tuple[Array, Array, _Side, _Side]] = []  # the kind, whether the lower is coupled, both sides

    def add(self, slices: Slices, moves: Sequence[Move]) -> None:
        """Record the faces within these slices, and those towards the last ones, from which their rows have moved."""
        xp, coupled = self._device.xp, slices.coupled.ravel()
        _, rows, ny, nx = slices.coupled.shape
        # The border is never coupled, so no face joins one row or event to the next.
        shifts, differs = (rows * ny * nx, nx, 1), xp.zeros((3, len(coupled)), bool)
        for own, shift in zip(differs, shifts, strict=True):
            xp.not_equal(coupled[: len(coupled) - shift], coupled[shift:], out=own[: len(coupled) - shift])
        kind, lower = xp.divmod(xp.flatnonzero(differs), len(coupled))
        sides = (self._side(slices, cell, self._plane_count) for cell in (lower, lower + xp.asarray(shifts).take(kind)))
        self._faces.append((kind, coupled.take(lower), *sides))  # type: ignore[arg-type]
        part = slices.dx.copy()
        for move in moves:
            self._join(slices, move)
            part[move.new_rows] /= move.ratio.numerator
        self._planes.append(np.reshape(np.broadcast_arrays(slices.events, slices.tau, slices.dx, part), (4, -1)))
        self._last, self._plane_count = slices, self._plane_count + slices.tau.size

    def _join(self, new: Slices, move: Move) -> None:
        """Compares two grids on the parts into which the cells of both split, so that the surface has no gap."""
        assert (old := self._last)
        xp, (count, rows, *old_shape), new_shape = self._device.xp, old.coupled.shape, new.coupled.shape[2:]
        in_y, in_x = (common_cells(*cells, move.ratio) for cells in zip(old_shape, new_shape, strict=True))
        planes = np.array([(count - 1) * rows + move.old_rows, np.arange(len(new.events))[move.new_rows]])
        ny, nx = np.transpose([old_shape, new_shape])
        lines = xp.asarray((planes[:, :, None] * ny[:, None, None] + in_y[:, None]).reshape(2, -1))
        columns = xp.asarray(in_x)
        was, now = (
            own.coupled.reshape(-1, nx[i]).take(lines[i], axis=0).take(columns[i], axis=1)
            for i, own in enumerate([old, new])
        )
        line, column = xp.divmod(face := xp.flatnonzero(was != now), was.shape[1])
        lower, upper = (lines[i].take(line) * int(nx[i]) + columns[i].take(column) for i in range(2))
        sides = self._side(old, lower, self._plane_count - old.tau.size), self._side(new, upper, self._plane_count)
        self._faces.append((xp.full(len(face), int(_Kind.TAU_TO_NEW_GRID)), was.take(face), *sides))

    def _side(self, slices: Slices, cell: Array, first_plane: int) -> _Side:
        ny, fields, nx = slices.readings.shape[2:]
        line, x = self._device.xp.divmod(cell, nx)
        readings = slices.readings.reshape(-1, fields, nx)[line, :, x]
        return _Side(first_plane + line // ny, readings, slices.radius.take(cell))

    def _sizes(self) -> np.ndarray:
        """[plane, kind]: of a face below the plane or within it, in fm^2."""
        event, tau, dx, part = np.concatenate(self._planes, axis=1)
        order = np.argsort(event, kind="stable")
        half_steps = np.diff(tau[order]) / 2 * (np.diff(event[order]) == 0)
        duration = np.empty_like(tau)
        duration[order] = np.r_[0, half_steps] + np.r_[half_steps, 0]
        return np.stack([dx**2, dx * duration, dx * duration, part**2], axis=1)

    def surface(self) -> Surface:
        xp, real = self._device.xp, self._device.real
        kinds, upwards, *both = zip(*self._faces, strict=True)
        kind, upward = xp.concatenate(kinds), xp.concatenate(upwards)
        lower, upper = (
            _Side(*(xp.concatenate([part.T for part in parts], axis=-1) for parts in zip(*sides, strict=True)))
            for sides in both
        )
        inside, outside = (
            _Side(*(xp.where(upward, a, b) for a, b in zip(*pair, strict=True)))
            for pair in ((lower, upper), (upper, lower))
        )
        event_of, tau_of, *_ = np.concatenate(self._planes, axis=1)
        event, times = xp.asarray(event_of, np.int32).take(upper.plane), xp.asarray(tau_of, real)
        fraction = self._crossing(
            event, Reading(*inside.readings), Reading(*outside.readings), inside.radius, outside.radius
        )
        cells = Reading(*(inside.readings + fraction * (outside.readings - inside.readings)))
        tau = (tau_inside := times.take(inside.plane)) + fraction * (times.take(outside.plane) - tau_inside)
        normal = xp.where(upward, tau, -tau) * xp.asarray(self._sizes(), real).take(len(_Kind) * upper.plane + kind)
        along_x, along_y = normal * (kind == int(_Kind.X)), normal * (kind == int(_Kind.Y))
        fields = (getattr(cells, name) for name in Surface._fields[5:])
        return Surface(event, tau, normal - along_x - along_y, along_x, along_y, *fields)

    def _crossing(
        self, event: Array, inside: Reading, outside: Reading, radius_inside: Array, radius_outside: Array
    ) -> Array:
        """How far from the coupled cell towards its neighbour the fluid is hot, or meets both Eqs. 12 and 13."""
        xp = self._device.xp
        limits = np.array([self._freeze_out.t_freeze_out, self._freeze_out.t_floor])
        ceiling, floor = xp.asarray(limits, self._device.real).take(event, axis=1)

        def holds_until(margin_inside: Array, margin_outside: Array) -> Array:
            held = xp.maximum(margin_inside, 0)
            return held / (held + xp.maximum(-margin_outside, 0) + 1e-30)

        def log(room: Array) -> Array:  # tau_pi rises like a high power of 1/T, so its logarithm is what is linear
            return xp.log(xp.maximum(room, 1e-30))

        hot, warm = (holds_until(inside.temperature - t, outside.temperature - t) for t in (ceiling, floor))
        # A neighbour beyond Eq. 12 has no region of its own.
        radius_outside = xp.where(radius_outside > 0, radius_outside, radius_inside)
        dense = holds_until(log(inside.knudsen_room), log(outside.knudsen_room))
        large = holds_until(log(radius_inside * inside.size_room), log(radius_outside * outside.size_room))
        return xp.maximum(hot, xp.minimum(xp.minimum(dense, large), warm))
