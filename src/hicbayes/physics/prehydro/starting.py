"""From collisions, or from profiles of any kind, to the events that hydrodynamics starts from."""

from collections.abc import Iterator

import numpy as np

from hicbayes.kernels.device import Array
from hicbayes.physics.collision import Event, Matter
from hicbayes.physics.hydro.fluid import THIN
from hicbayes.physics.hydro.medium import LARGEST_ENERGY_DENSITY, pressure_over_energy
from hicbayes.physics.initial.base import profiles_of
from hicbayes.physics.nuclei.collisions import Collisions
from hicbayes.physics.prehydro import streaming
from hicbayes.physics.prehydro.matching import landau_match
from hicbayes.support.errors import HicbayesError

_NOISE = 1e-7  # of an event's peak: below it lies the rounding of a profile in float32


def _streamed(profiles: Array, matter: Matter) -> list[Event]:
    tau = matter.device.to_host(streaming.durations(profiles, matter.parameters))
    tensor = streaming.stream(profiles, tau, matter.model.dx)
    fluid = landau_match(tensor, 0.0, _NOISE * tensor.tt.max(axis=(1, 2), keepdims=True))
    # A profile that is rough between cells rings, and its troughs have no rest frame. The rest keeps the energy.
    kept = (tensor.tt * (fluid.energy > 0)).sum(axis=(1, 2), keepdims=True)
    scale = tensor.tt.sum(axis=(1, 2), keepdims=True) / (kept + 1e-30)
    energy, shear = scale * fluid.energy, scale * fluid.shear
    bulk = scale * fluid.pressure - energy * pressure_over_energy(energy, matter.table)
    motion: Array = np.stack([*fluid.flow, shear.xx, shear.xy, shear.yy, bulk], axis=1).astype(matter.device.real)
    return [Event(matter, *own) for own in zip(energy.astype(matter.device.real), motion, tau.tolist(), strict=True)]


def start(profiles: Array, holds: str, matter: Matter) -> list[Event]:
    """For profiles [event, y, x] on the device. Free streaming enlarges their grid equally at each side."""
    tau_0 = matter.model.tau_0
    if matter.chain.streams:
        return _streamed(profiles * tau_0 if holds == "energy" else profiles, matter)
    if holds == "entropy":
        profiles = matter.eos.energy_at_entropy(profiles / tau_0).astype(matter.device.real)
    return [Event(matter, energy) for energy in (profiles / tau_0 if holds == "tau_energy" else profiles)]


def cropped(events: list[Event]) -> Iterator[Event]:
    """Each of these, which are of one shape, without the vacuum around its matter."""
    energy, to_host = np.stack([event.energy_density for event in events]), events[0].matter.device.to_host
    peak = energy.max(axis=(1, 2), keepdims=True)
    dense, (_, ny, _) = energy >= np.minimum(THIN, peak), energy.shape
    found = to_host(np.concatenate([peak[:, 0], dense.any(axis=2), dense.any(axis=1)], axis=1))  # in one transfer
    if not (hottest := found[:, 0].max()) <= LARGEST_ENERGY_DENSITY:
        raise HicbayesError(
            f"an initial state at {events[0].matter.parameters} reaches {hottest:.3g} GeV/fm^3, and the tables end at "
            f"{LARGEST_ENERGY_DENSITY:g}: lower its normalisation, or start later"
        )
    for event, used in zip(events, found[:, 1:], strict=True):
        yield event.within(used[:ny], used[ny:])


def events_of(collisions: Collisions, matter: Matter) -> Iterator[Event]:
    part, device = matter.chain.initial_state, matter.device
    for profiles, _ in profiles_of(part, collisions, matter.parameters, matter.model.dx, device, device.batch_cells):
        yield from cropped(start(profiles, part.holds, matter))
