"""The freeze-out surface, as the faces between coupled and decoupled cells of the lattice (tau, y, x).

Cooper-Frye is linear in the surface element, so these faces close the surface without any triangulation. Fluid that
enters the coupled region gives faces of negative flux, which are kept.
"""

from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.decoupling import Reading, Slice
from hicbayes.physics.model import Model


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


class _Faces(NamedTuple):
    """The faces along one axis (0 tau, 1 y, 2 x) at one slice. Each array has the lower side, then the upper."""

    axis: int
    slices: tuple[int, int]
    event: Array
    lower_is_coupled: Array
    readings: tuple[Array, Array]  # [face, field]
    radius: tuple[Array, Array]


class SurfaceFinder:
    def __init__(self, model: Model, device: Device):
        self._model, self._device = model, device
        self._times: list[float] = []
        self._faces: list[_Faces] = []

    def add(self, earlier: Slice | None, later: Slice, events: np.ndarray) -> None:
        """Record the faces within `later`, and between it and `earlier`. `events` numbers their rows."""
        xp, index = self._device.xp, len(self._times)
        self._times.append(later.tau)
        _, ny, nx = later.coupled.shape
        numbers = xp.asarray(events)
        for axis, (lower, shift) in enumerate([(earlier, 0), (later, nx), (later, 1)]):
            if lower is None:
                continue
            # The border is never coupled, so no face joins one row or event to the next.
            was, now = lower.coupled.ravel(), later.coupled.ravel()
            cell = xp.flatnonzero(was[: len(was) - shift] != now[shift:])
            row, x = xp.divmod(cell, nx)
            readings = tuple(
                side.readings.reshape(-1, len(Reading._fields), nx)[row + offset // nx, :, x + offset % nx]
                for side, offset in ((lower, 0), (later, shift))
            )
            radius = lower.radius.take(cell), later.radius.take(cell + shift)
            slices = (index - 1 if axis == 0 else index, index)
            self._faces.append(_Faces(axis, slices, numbers[row // ny], was[cell], readings, radius))

    def surface(self) -> Surface:
        xp, real, dx = self._device.xp, self._device.real, self._model.dx
        counts = [len(faces.event) for faces in self._faces]

        group = xp.asarray(np.repeat(np.arange(len(counts), dtype=np.int32), counts))

        def per_face(values: Any, dtype: type = real) -> Array:
            return xp.asarray(values, dtype).take(group, axis=0)

        def gather(parts: Any) -> Array:
            return xp.concatenate(list(parts))

        upward = gather(faces.lower_is_coupled for faces in self._faces)

        def inside_and_outside(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
            lower, upper = (xp.concatenate([pair[side].T for pair in pairs], axis=-1) for side in (0, 1))
            return xp.where(upward, lower, upper), xp.where(upward, upper, lower)

        inside, outside = inside_and_outside([faces.readings for faces in self._faces])
        radii = inside_and_outside([faces.radius for faces in self._faces])
        fraction = self._crossing(Reading(*inside), Reading(*outside), *radii)
        cells = Reading(*(inside + fraction * (outside - inside)))

        times = np.array(self._times)
        duration = np.diff(np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1]])
        lower_tau, upper_tau = per_face(times[[faces.slices for faces in self._faces]]).T
        tau = lower_tau + xp.where(upward, fraction, 1 - fraction) * (upper_tau - lower_tau)
        area = per_face([dx * (duration[faces.slices[1]] if faces.axis else dx) for faces in self._faces])
        normal = xp.where(upward, tau, -tau) * area
        axis = per_face([faces.axis for faces in self._faces], np.int8)
        fields = (getattr(cells, name) for name in Surface._fields[5:])
        event = gather(faces.event for faces in self._faces)
        return Surface(event, tau, normal * (axis == 0), normal * (axis == 2), normal * (axis == 1), *fields)

    def _crossing(self, inside: Reading, outside: Reading, radius_inside: Array, radius_outside: Array) -> Array:
        """How far from the coupled cell towards its neighbour the fluid is hot, or meets both Eqs. 12 and 13."""
        xp, model = self._device.xp, self._model

        def holds_until(margin_inside: Array, margin_outside: Array) -> Array:
            held = xp.maximum(margin_inside, 0)
            return held / (held + xp.maximum(-margin_outside, 0) + 1e-30)

        def log(room: Array) -> Array:  # tau_pi rises like a high power of 1/T, so its logarithm is what is linear
            return xp.log(xp.maximum(room, 1e-30))

        hot, warm = (
            holds_until(inside.temperature - t, outside.temperature - t) for t in (model.t_freeze_out, model.t_floor)
        )
        # A neighbour beyond Eq. 12 has no region of its own.
        radius_outside = xp.where(radius_outside > 0, radius_outside, radius_inside)
        dense = holds_until(log(inside.knudsen_room), log(outside.knudsen_room))
        large = holds_until(log(radius_inside * inside.size_room), log(radius_outside * outside.size_room))
        return xp.maximum(hot, xp.minimum(xp.minimum(dense, large), warm))
