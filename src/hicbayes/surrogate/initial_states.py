"""Finds the geometry of many collisions, a few at a time, on the device that runs the network."""

import jax
import numpy as np
import xarray as xr

from hicbayes.kernels.device import Device, select_device
from hicbayes.physics.systems import System
from hicbayes.surrogate.geometry import Geometry, geometry, grid_size, overlap


def network_device() -> Device:
    return select_device("cpu" if jax.default_backend() == "cpu" else "auto")


def images_at_once(cells: int) -> int:
    """On a CPU, few enough to stay in the cache."""
    return max(16, 4 * network_device().batch_cells // grid_size(cells) ** 2)


def geometries(
    nucleons: np.ndarray, sigma_n: np.ndarray, k_sats: np.ndarray, system: System, tau_0: float, cells: int
) -> list[Geometry]:
    """One for each row of `k_sats`, which share the overlap. `sigma_n` and each row have one value for each event."""
    xp, at_once, pieces = network_device().xp, images_at_once(cells), []
    for start in range(0, len(nucleons), at_once):
        few = slice(start, start + at_once)
        density = overlap(xp.asarray(nucleons[few]), sigma_n[few], cells)
        pieces.append([geometry(density, system, k_sat[few], tau_0, cells) for k_sat in k_sats])
    return [Geometry(*map(np.concatenate, zip(*row, strict=True))) for row in zip(*pieces, strict=True)]


def geometry_of(events: xr.Dataset, system: System, tau_0: float, cells: int) -> Geometry:
    """Of full events, each at its own parameters, on the host."""
    device, nucleons, parts = network_device(), events.nucleons.values, []
    k_sat, sigma_n = events.parameters.sel(parameter=["k_sat", "sigma_n"]).values.T
    # A CPU takes each block alone, so that rounding does not depend on how the blocks were split into jobs.
    if device.name == "cpu" and "block" in events:
        starts = np.flatnonzero(np.diff(events.block.values)) + 1
    else:
        starts = np.arange(0, len(nucleons), images_at_once(cells))[1:]
    for own in np.split(np.arange(len(nucleons)), starts):
        (shape,) = geometries(nucleons[own], sigma_n[own], k_sat[None, own], system, tau_0, cells)
        parts.append(list(map(device.to_host, shape)))
    return Geometry(*map(np.concatenate, zip(*parts, strict=True)))
