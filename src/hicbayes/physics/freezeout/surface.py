"""The freeze-out surface, as the faces between coupled and decoupled cells of the lattice (tau, y, x).

Cooper-Frye is linear in the surface element, so these faces close the surface without any triangulation. Fluid that
enters the coupled region gives faces of negative flux, which are kept.
"""

from typing import Any, NamedTuple

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.freezeout.decoupling import Reading, Slice
from hicbayes.physics.hydro.fluid import Fluid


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
    def __init__(self, fluid: Fluid):
        self._dx, self._device, self._freeze_out = fluid.model.dx, fluid.device, fluid.freeze_out
        self._times: list[np.ndarray] = []
        self._faces: list[_Faces] = []

    def add(self, earlier: Slice | None, later: Slice, numbers: Array) -> None:
        """Record the faces within `later`, and between it and `earlier`. `numbers` are those of their rows."""
        xp, index = self._device.xp, len(self._times)
        self._times.append(later.tau)
        _, ny, nx = later.coupled.shape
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
        xp, real, dx = self._device.xp, self._device.real, self._dx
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
        event = gather(faces.event for faces in self._faces)
        fraction = self._crossing(event, Reading(*inside), Reading(*outside), *radii)
        cells = Reading(*(inside + fraction * (outside - inside)))

        times = np.array(self._times)
        duration = np.diff(np.vstack([times[0], (times[1:] + times[:-1]) / 2, times[-1]]), axis=0)
        lower, upper = per_face([faces.slices for faces in self._faces], np.int32).T * times.shape[1] + event
        lower_tau, upper_tau = (xp.asarray(times, real).take(place) for place in (lower, upper))
        tau = lower_tau + xp.where(upward, fraction, 1 - fraction) * (upper_tau - lower_tau)
        axis = per_face([faces.axis for faces in self._faces], np.int8)
        normal = xp.where(upward, tau, -tau) * xp.where(axis > 0, xp.asarray(dx * duration, real).take(upper), dx**2)
        fields = (getattr(cells, name) for name in Surface._fields[5:])
        return Surface(event, tau, normal * (axis == 0), normal * (axis == 2), normal * (axis == 1), *fields)

    def _crossing(
        self, event: Array, inside: Reading, outside: Reading, radius_inside: Array, radius_outside: Array
    ) -> Array:
        """How far from the coupled cell towards its neighbour the fluid is hot, or meets both Eqs. 12 and 13."""
        xp = self._device.xp
        ceiling, floor = self._freeze_out.t_freeze_out.take(event), self._freeze_out.t_floor.take(event)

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
