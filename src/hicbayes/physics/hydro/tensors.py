"""Tensors orthogonal to the flow, held by their components in the fluid's rest frame.

That frame is reached by a pure transverse boost, so its axes are x, y and the beam axis z. There, orthogonality to u
holds by construction, and lowering an index only changes a sign.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.symbols import Real


@dataclass(frozen=True)
class Traceless:
    """A symmetric, traceless tensor A^{mu nu}."""

    xx: Real
    xy: Real
    yy: Real

    __array_ufunc__ = None  # so that array * Traceless comes to __rmul__

    @property
    def zz(self) -> Real:
        return -(self.xx + self.yy)

    def __add__(self, other: "Traceless") -> "Traceless":
        return Traceless(self.xx + other.xx, self.xy + other.xy, self.yy + other.yy)

    def __sub__(self, other: "Traceless") -> "Traceless":
        return Traceless(self.xx - other.xx, self.xy - other.xy, self.yy - other.yy)

    def __rmul__(self, factor: Real) -> "Traceless":
        return Traceless(factor * self.xx, factor * self.xy, factor * self.yy)

    def contract(self, other: "Traceless") -> Real:
        """A^{mu nu} B_{mu nu}."""
        return self.xx * other.xx + 2 * (self.xy * other.xy) + self.yy * other.yy + self.zz * other.zz

    def product(self, other: "Traceless") -> "Traceless":
        """A_alpha^<mu B^{nu> alpha}, in the metric (+, -, -, -)."""
        trace = self.contract(other) / 3 - self.xy * other.xy
        return Traceless(
            trace - self.xx * other.xx,
            0.5 * (self.zz * other.xy + self.xy * other.zz),
            trace - self.yy * other.yy,
        )

    def twist(self, omega_xy: Real) -> "Traceless":
        """A_alpha^<mu omega^{nu> alpha} for an antisymmetric omega: half the change under a rotation at that rate."""
        return Traceless(-(omega_xy * self.xy), 0.5 * omega_xy * (self.xx - self.yy), omega_xy * self.xy)


class Flow(NamedTuple):
    """The transverse four-velocity."""

    x: Real
    y: Real

    @property
    def gamma(self) -> Real:
        return np.sqrt(1 + self.x**2 + self.y**2)

    def rest_frame_gradient(self, d_tau: Real, d_x: Real, d_y: Real) -> tuple[Real, Real]:
        """Derivatives along the rest frame's x and y axes, from those of the laboratory."""
        along_flow = d_tau + (self.x * d_x + self.y * d_y) / (1 + self.gamma)
        return d_x + self.x * along_flow, d_y + self.y * along_flow

    def rest_frame_change(self, du_x: Real, du_y: Real) -> tuple[Real, Real]:
        """The velocity, in the rest frame, of a fluid whose flow differs by a small du."""
        along_flow = (self.x * du_x + self.y * du_y) / self.gamma / (1 + self.gamma)
        return du_x - self.x * along_flow, du_y - self.y * along_flow


class EnergyMomentum(NamedTuple):
    """The laboratory components T^{mu nu} in the directions t (tau), x and y."""

    tt: Real
    tx: Real
    ty: Real
    xx: Real
    xy: Real
    yy: Real


def boost(u: Flow, energy: Real, pressure: Real, shear: Traceless) -> EnergyMomentum:
    """Eq. 6, from the rest-frame energy density, isotropic pressure and shear stress."""
    xx, xy, yy = pressure + shear.xx, shear.xy, pressure + shear.yy
    k = 1 / (1 + u.gamma)
    work_x, work_y = xx * u.x + xy * u.y, xy * u.x + yy * u.y
    work = work_x * u.x + work_y * u.y
    inertia = energy * u.gamma + k * work
    half = 0.5 * (energy + k * (k * work))
    z_x, z_y = k * work_x + half * u.x, k * work_y + half * u.y
    return EnergyMomentum(
        tt=energy * u.gamma**2 + work,
        tx=inertia * u.x + work_x,
        ty=inertia * u.y + work_y,
        xx=xx + 2 * u.x * z_x,
        xy=xy + u.x * z_y + u.y * z_x,
        yy=yy + 2 * u.y * z_y,
    )


def rest_frame_shear(u: Flow, xx: Real, xy: Real, yy: Real) -> Traceless:
    """From the transverse components in the laboratory, which fix the others."""
    k = 1 / (u.gamma * (1 + u.gamma))
    along_x, along_y = xx * u.x + xy * u.y, xy * u.x + yy * u.y
    along = along_x * u.x + along_y * u.y
    z_x, z_y = k * (0.5 * k * along * u.x - along_x), k * (0.5 * k * along * u.y - along_y)
    return Traceless(xx + 2 * u.x * z_x, xy + u.x * z_y + u.y * z_x, yy + 2 * u.y * z_y)
