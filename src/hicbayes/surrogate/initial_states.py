"""Finds the geometry of many collisions, a few at a time, on the device that runs the network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import jax
import numpy as np
import xarray as xr

from hicbayes.events.simulation import collisions_in
from hicbayes.kernels.device import Array, Device, select_device
from hicbayes.physics import HBAR_C
from hicbayes.physics.chain import Chain
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.nuclei.collisions import Collisions
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import system_at
from hicbayes.physics.parameters import Point
from hicbayes.surrogate.geometry import WINDOW, Geometry, describe, grid_size

_PIXELS_OF_A_PART = 10_000_000
_PLASMA = 0.06  # e/s^(4/3), in GeV fm


def network_device() -> Device:
    return select_device("cpu" if jax.default_backend() == "cpu" else "auto")


def images_at_once(cells: int) -> int:
    """On a CPU, few enough to stay in the cache."""
    return max(16, 4 * network_device().batch_cells // grid_size(cells) ** 2)


def _axis(cells: int) -> Array:
    return network_device().xp.asarray(cell_centres(grid_size(cells), WINDOW / grid_size(cells)), np.float32)


def picture(chain: Chain, collisions: Collisions, p: Point, axis: Array) -> Array:
    """Roughly the energy density at one early time, before any streaming. The network learns the rest from `p`."""
    part = chain.initial_state
    own = Point({one.name: p[one.name] for one in part.parameters(collisions.system.energy)})
    profile = part.profile(collisions, own, axis)
    if part.holds == "entropy":
        return _PLASMA * (profile / HBAR_C) ** (4 / 3)
    return profile / HBAR_C if part.holds == "tau_energy" else profile


def _joined(pieces: Iterable[Geometry]) -> Geometry:
    return Geometry(*map(np.concatenate, zip(*pieces, strict=True)))


def geometries(chain: Chain, collisions: Collisions, points: Sequence[Point], cells: int) -> list[Geometry]:
    """Of the same collisions at each of these points."""
    axis, at_once, pieces = _axis(cells), images_at_once(cells), []
    for few in (collisions.take(slice(start, start + at_once)) for start in range(0, len(collisions), at_once)):
        pieces.append([describe(picture(chain, few, p, axis), cells) for p in points])
    return list(map(_joined, zip(*pieces, strict=True)))


def points_of(events: xr.Dataset) -> Iterator[tuple[Point, slice]]:
    """Each run of events of one block at one point."""
    values = events.parameters.values
    labels = np.column_stack([values, events.block.values])
    starts = np.flatnonzero(np.r_[True, np.diff(labels, axis=0).any(axis=1)]).tolist()
    for start, end in zip(starts, [*starts[1:], len(values)], strict=True):
        yield Point(zip(events.parameter.values.tolist(), values[start].tolist(), strict=True)), slice(start, end)


def geometries_of(events: xr.Dataset, system: System, chain: Chain, cells: int) -> Iterator[Geometry]:
    """Of full events, each at its own parameters, on the host. They come in parts, since images can fill the memory."""
    device, axis, at_once = network_device(), _axis(cells), images_at_once(cells)
    collisions, pictures, parts = collisions_in(events, system), list[Array](), list[Geometry]()
    for p, rows in points_of(events):
        own = replace(collisions.take(rows), system=system_at(system, p))
        for start in range(0, len(own), at_once):
            pictures.append(picture(chain, own.take(slice(start, start + at_once)), p, axis))
            is_last = rows.stop == len(collisions) and start + at_once >= len(own)
            # A CPU takes each block alone, so that rounding does not depend on how the blocks were split into jobs.
            if device.name == "cpu" or is_last or sum(map(len, pictures)) >= at_once:
                parts.append(Geometry(*map(device.to_host, describe(np.concatenate(pictures), cells))))
                pictures = []
            if is_last or sum(part.image.size for part in parts) >= _PIXELS_OF_A_PART:
                yield _joined(parts)
                parts = []


def matter_features(chain: Chain, names: Sequence[str], points: np.ndarray) -> np.ndarray:
    """[point, feature], from the values [point, parameter] of narrowed points."""
    distinct, rows = np.unique(points, axis=0, return_inverse=True)
    return chain.features(Point(zip(names, distinct.T[..., None], strict=True)))[rows]
