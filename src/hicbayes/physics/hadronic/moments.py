"""A freeze-out surface, summed into bins of temperature and flow. The spectra are linear in these sums."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import Array, Device
from hicbayes.kernels.histogram import WIDTH
from hicbayes.physics.evolution import EventFailure, Failure
from hicbayes.physics.freezeout.surface import Surface
from hicbayes.physics.hadronic.boost import FLOW_NODES, FLOW_STEP, HARMONICS
from hicbayes.physics.hadronic.multipoles import COMPONENTS, TERMS, coefficients

_FACES_AT_ONCE = {"cpu": 1 << 13, "reference": 1 << 13, "gpu": 1 << 22}  # on a CPU, what fits the cache
_DEPTH_STEP = 6  # the number of temperatures in use is rounded up to this, so that similar events share a table


class Cooling(NamedTuple):
    """One parameter point's matter between the floor and the ceiling of the temperature."""

    temperature: np.ndarray  # GeV, rising
    entropy_density: np.ndarray  # fm^-3
    node: np.ndarray  # the place among the nodes of the response, counted from the hottest


def surface_moments(surface: Surface, coolings: Sequence[Cooling], cooling_of: np.ndarray, device: Device) -> Array:
    """[event, node of T, node of the flow, harmonic, (cos, sin), component].

    Each component is multiplied by exp(i n phi) of the flow, and by the entropy density. So the first is the outflow of
    entropy, and an extra one is that at the floor.
    """
    xp, events = device.xp, len(cooling_of)
    if not len(surface.event):
        return xp.zeros((events, _DEPTH_STEP, FLOW_NODES, len(HARMONICS), 2, WIDTH), np.float32)
    # The points' tables are laid end to end, 1 GeV apart.
    tables = np.concatenate([one._replace(temperature=one.temperature + i) for i, one in enumerate(coolings)], axis=1)
    floors = np.array([one.temperature[0] for one in coolings])[cooling_of]
    offset, floor = xp.asarray(np.array([cooling_of, floors])).take(surface.event, axis=1)
    temperatures, *columns = xp.asarray(tables)
    entropy, node = (xp.interp(surface.temperature + offset, temperatures, own).astype(np.float32) for own in columns)
    at_floor = surface.temperature < 1.0001 * floor
    flow = (xp.arcsinh(xp.arcsinh(xp.sqrt(surface.u_x**2 + surface.u_y**2))) / FLOW_STEP).astype(np.float32)
    fastest, coldest = device.to_host(xp.stack([flow.max(), node.max()]))
    if fastest >= FLOW_NODES - 1:
        raise EventFailure(int(surface.event[flow.argmax()]), Failure.TOO_FAST)

    depth = _DEPTH_STEP * -(-(int(coldest) + 2) // _DEPTH_STEP)
    moments = xp.zeros((events * depth * FLOW_NODES, 2 * len(HARMONICS), WIDTH), np.float32)
    size, corners = _FACES_AT_ONCE[device.name], xp.asarray([[0], [1], [FLOW_NODES], [FLOW_NODES + 1]], np.int32)
    for chosen in (slice(start, start + size) for start in range(0, len(flow), size)):
        faces, row, column = surface.take(chosen), xp.trunc(node[chosen]), xp.trunc(flow[chosen])
        a, b = node[chosen] - row, flow[chosen] - column
        shares = entropy[chosen] * xp.stack([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b])
        bins = (faces.event * depth + row.astype(np.int32)) * FLOW_NODES + column.astype(np.int32)
        device.add_products(
            moments, bins.astype(np.int32) + corners, shares, *_factors(faces, at_floor[chosen], device)
        )
    return moments.reshape(events, depth, FLOW_NODES, len(HARMONICS), 2, WIDTH)


def _factors(faces: Surface, at_floor: Array, device: Device) -> tuple[Array, Array]:
    """[face, (harmonic, cos or sin)] and [face, component]."""
    xp = device.xp
    u_x = faces.u_x + 1e-12  # fluid at rest needs a direction too
    u = xp.sqrt(u_x**2 + faces.u_y**2)
    gamma, direction = xp.sqrt(1 + u**2), (u_x + 1j * faces.u_y) * (1 / u)
    turned = (faces.normal_x + 1j * faces.normal_y) * (back := direction.conj())
    values = coefficients(
        flux=(flux := gamma * faces.normal_tau + u * turned.real),
        normal=u * faces.normal_tau + gamma * turned.real + 1j * turned.imag,
        bulk=faces.bulk,
        shear=((faces.shear_xx - faces.shear_yy) / 2 + 1j * faces.shear_xy) * back * back,
        shear_zz=-(faces.shear_xx + faces.shear_yy),
    )
    components = [
        values[TERMS.index(term)].imag if part else values[TERMS.index(term)].real for term, part in COMPONENTS
    ]
    phases = [xp.ones_like(direction)]
    for _ in range(HARMONICS[-1]):
        phases.append(phases[-1] * direction)
    return (
        xp.stack([phases[n] for n in HARMONICS], axis=1).astype(np.complex64, copy=False).view(np.float32),
        xp.ascontiguousarray(xp.stack([*components, flux * at_floor]).T, np.float32),
    )


def entropy_outflow(moments: Array) -> Array:
    """[event, (all of it, the part that leaves at the floor of the temperature)]."""
    return moments[:, :, :, 0, 0, :: WIDTH - 1].sum(axis=(1, 2), dtype=float)
