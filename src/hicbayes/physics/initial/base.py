"""What every initial state offers, and what several share."""

import abc
import functools
from collections.abc import Iterator

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.physics.nuclei.collisions import Collisions, collided
from hicbayes.physics.nuclei.nucleons import extent
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.parameters import Parameter, Point

# What a profile can be: e at tau_0 in GeV/fm^3, tau s in fm^-2, or tau e at tau = 0 in GeV/fm^2.
HOLDS = ("energy", "entropy", "tau_energy")
_NOWHERE = 1e3  # fm


class InitialState(abc.ABC):
    label: str
    holds: str
    revision = 1  # raise it with any change to the results, which gives all events a new name
    ranks_collisions = False  # whether it has `rough_entropy`

    @abc.abstractmethod
    def parameters(self, energy: float) -> tuple[Parameter, ...]:
        """At sqrt(s_NN) in GeV. One that changes with it belongs to each system of a campaign alone."""

    @abc.abstractmethod
    def half_width(self, collisions: Collisions, p: Point) -> float:
        """Of a square around the origin that holds all their matter, in fm."""

    @abc.abstractmethod
    def profile(self, collisions: Collisions, p: Point, axis: Array) -> Array:
        """[event, y, x] on the device that holds `axis`, the centres of the cells along x and along y."""

    def largest_impact_parameter(self, system: System, p: Point) -> float:
        """Beyond this, in fm, lies less than 1e-4 of the cross section."""
        reach = sum(extent(nucleus, 7) for nucleus in (system.projectile, system.target))
        both_have_tails = system.projectile.is_woods_saxon and system.target.is_woods_saxon
        return reach + (0 if both_have_tails else np.sqrt(system.sigma_nn / np.pi))

    def collide(self, attempts: Collisions, p: Point) -> Collisions:
        """Those that are events: by default, where two nucleons pass within sqrt(sigma_NN/pi)."""
        return collided(attempts, lambda seed: attempts.system.sigma_nn / np.pi)

    def rough_entropy(self, collisions: Collisions) -> tuple[np.ndarray, np.ndarray]:
        """A number that nearly orders the multiplicity at any point, and the centre (x, y) of the matter."""
        raise NotImplementedError

    def remark_on(self, system: System) -> str:
        """What the report should say of this model in that system."""
        return ""

    def yield_error(self, system: System) -> float:
        """A relative error that all yields of the system share."""
        return 0.0


def cell_centres(cells: int, dx: float) -> np.ndarray:
    return (np.arange(cells) - (cells - 1) / 2) * dx


@functools.lru_cache(maxsize=64)
def _axis(cells: int, dx: float, device: Device) -> Array:
    axis = cell_centres(cells, dx).astype(np.float32)
    axis.flags.writeable = False  # it is shared, also with users' parts
    return device.xp.asarray(axis)


def profiles_of(
    part: InitialState, collisions: Collisions, p: Point, dx: float, device: Device, cells: int
) -> Iterator[tuple[Array, Array]]:
    """The profiles of about this many cells at a time, each time with their axis."""
    done = 0
    while done < len(collisions):
        side = 2 * part.half_width(collisions.take(slice(done, done + 1)), p) / dx
        few = collisions.take(slice(done, done := done + max(1, int(cells / side**2))))
        axis = _axis(2 * max(1, int(part.half_width(few, p) / dx)), dx, device)
        yield part.profile(few, p, axis), axis


def thickness(nucleons: np.ndarray, width: float, axis: Array, weights: np.ndarray | None = None) -> Array:
    """In fm^-2 on [..., y, x]: a normalised Gaussian for each of the nucleons [..., nucleon, (x, y)]."""
    # A Gaussian factorises, so the sum over nucleons is a matrix product. Cutting it off avoids slow denormals.
    scale = np.float32(0.5**0.5) / np.float32(width)
    centres = np.asarray(scale * np.moveaxis(np.fmin(nucleons, _NOWHERE), -1, 0), np.float32, like=axis)
    # So are the distances, exactly, which NumPy would broadcast in many short loops.
    ends = np.stack([np.ones_like(centres), centres], axis=-1).reshape(-1, 2)
    line = scale * axis.astype(np.float32)
    exponent = (ends @ np.stack([line, -np.ones_like(line)])).reshape(*centres.shape, -1)
    near = np.square(exponent, out=exponent) < 20
    gaussians = np.exp(np.negative(np.clip(exponent, 0, 20, out=exponent), out=exponent), out=exponent)
    along_x, along_y = np.multiply(gaussians, near, out=gaussians)
    if weights is not None:
        along_x *= np.asarray(weights, np.float32, like=axis)[..., None]
    return along_y.swapaxes(-1, -2) @ along_x * (scale**2 / np.pi)
