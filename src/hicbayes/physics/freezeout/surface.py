"""The freeze-out surface, as the faces between coupled and decoupled cells of the lattice (tau, y, x).

Cooper-Frye is linear in the surface element, so these faces close the surface without any triangulation. Fluid that
enters the coupled region gives faces of negative flux, which are kept.
"""

import itertools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.freezeout.crossing import Lines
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


class _Faces(NamedTuple):
    """With the four cells of their `Lines`. The last axis is the face."""

    kind: Array
    upward: Array  # whether the lower side is the coupled one
    planes: Array  # [lower or upper]. A plane is one event at one time, numbered in the order in which they were added
    fields: Array  # [field of the slices, cell]


class _Overlay(NamedTuple):
    """The parts into which the cells of two grids split, which leave no gap. Arrays are [(old, new), ...]."""

    lines: Array  # the first cell of the line that holds each line of parts
    columns: Array  # the column that holds each column of parts
    area: Array  # the cells of a plane
    first_plane: Array


_FIELDS = 1 + Reading._fields.index("entropy")  # the surface needs none from this one on


def _fields_at(slices: Slices, cells: Array) -> Array:
    return slices.fields.reshape(len(slices.fields), -1)[:_FIELDS].take(cells, axis=1)


class SurfaceFinder:
    _last: Slices

    def __init__(self, fluid: Fluid):
        self._device, self._freeze_out = fluid.device, fluid.freeze_out
        self._planes: list[np.ndarray] = []  # [(event, tau, dx, the side of its faces towards the last grid), plane]
        self._plane_count = 0
        self._faces: list[_Faces] = []

    def add(self, slices: Slices, moves: Sequence[Move]) -> None:
        """Record the faces within these slices, and those towards the last ones, from which their rows have moved."""
        xp, coupled = self._device.xp, slices.coupled.ravel()
        _, rows, ny, nx = slices.coupled.shape
        # The border is never coupled, so no face joins one row or event to the next.
        shifts, differs = (rows * ny * nx, nx, 1), xp.zeros((3, len(coupled)), bool)
        for own, shift in zip(differs, shifts, strict=True):
            xp.not_equal(coupled[: len(coupled) - shift], coupled[shift:], out=own[: len(coupled) - shift])
        kind, lower = xp.divmod(xp.flatnonzero(differs), len(coupled))
        lines, *joins = self._device.upload(
            np.transpose([[0, 0, shifts[0], shifts[0]], *np.outer(shifts[1:], [-1, 0, 1, 2])]),
            *(part for move in moves for part in self._overlay(slices, move)),
        )
        cells = lower + lines.take(kind, axis=1)
        planes = self._plane_count + cells[1:3] // (ny * nx)
        self._faces.append(_Faces(kind, coupled.take(lower), planes, _fields_at(slices, cells)))
        part = slices.dx.copy()
        for move, overlay in zip(moves, itertools.batched(joins, len(_Overlay._fields)), strict=True):
            self._join(slices, _Overlay(*overlay))
            part[move.new_rows] /= move.ratio.numerator
        self._planes.append(np.reshape(np.broadcast_arrays(slices.events, slices.tau, slices.dx, part), (4, -1)))
        self._last, self._plane_count = slices, self._plane_count + slices.tau.size

    def _overlay(self, new: Slices, move: Move) -> _Overlay:
        old = self._last
        (count, rows, *old_shape), new_shape = old.coupled.shape, new.coupled.shape[2:]
        in_y, in_x = (common_cells(*cells, move.ratio) for cells in zip(old_shape, new_shape, strict=True))
        planes = np.array([(count - 1) * rows + move.old_rows, np.arange(len(new.events))[move.new_rows]])
        ny, nx = np.transpose([old_shape, new_shape])[:, :, None, None]
        lines = ((planes[:, :, None] * ny + in_y[:, None]) * nx).reshape(2, -1)
        firsts = np.array([[self._plane_count - old.tau.size], [self._plane_count]])
        return _Overlay(lines, in_x, (ny * nx)[:, 0], firsts)

    def _join(self, new: Slices, overlay: _Overlay) -> None:
        """Records the faces between the last slice of one grid and the first of the next."""
        old = self._last
        xp, pairs = self._device.xp, (overlay.lines[:, :, None] + overlay.columns[:, None]).reshape(2, -1)
        was = old.coupled.take(pairs[0])
        pairs = pairs.take(face := xp.flatnonzero(was != new.coupled.take(pairs[1])), axis=1)
        lower, upper = _fields_at(old, pairs[0]), _fields_at(new, pairs[1])
        kind, fields = xp.full(len(face), int(_Kind.TAU_TO_NEW_GRID)), xp.stack([lower, lower, upper, upper], axis=1)
        self._faces.append(_Faces(kind, was.take(face), overlay.first_plane + pairs // overlay.area, fields))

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
        kind, upward, planes, fields = (xp.concatenate(own, axis=-1) for own in zip(*self._faces, strict=True))
        across_x, across_y = kind == int(_Kind.X), kind == int(_Kind.Y)
        radius, temperature, knudsen_room, size_room = fields[:4]
        lines = Lines(temperature, knudsen_room, size_room, radius, upward, (across_x | across_y).astype(real))

        event_of, tau_of, *_ = np.concatenate(self._planes, axis=1)
        event = xp.asarray(event_of, np.int32).take(planes[1])
        limits = np.array([self._freeze_out.t_freeze_out, self._freeze_out.t_floor])
        ceiling, floor = xp.asarray(limits, real).take(event, axis=1)
        place = lines.crossing(ceiling, floor)
        earlier, later = xp.asarray(tau_of, real).take(planes)
        tau = earlier + place * (later - earlier)
        normal = xp.where(upward, tau, -tau) * xp.asarray(self._sizes(), real).take(len(_Kind) * planes[1] + kind)
        normal_x, normal_y = normal * across_x, normal * across_y
        temperature, motion = (
            lines.at(temperature, place).clip(floor, ceiling),
            lines.at(fields[4:].swapaxes(0, 1), place),
        )
        return Surface(event, tau, normal - normal_x - normal_y, normal_x, normal_y, temperature, *motion)
