"""Events at random corners of the prior, in all systems and at all centralities. Any failure raises an error."""

import numpy as np

from hicbayes.events.simulation import Run, join_events, simulate
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.cuts import sample_of
from hicbayes.physics.hadronic.species import PION
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block, stream
from verification import DEVICE, PAPER, Result

EVENTS_PER_CORNER = 10


def corner_events(corners_per_system, dx, processes=1):
    """Only the diagnostics and the yields are kept."""
    rng, parts = np.random.default_rng(int(100 * dx)), []
    for system in SYSTEMS:
        points = [PAPER.at([rng.choice(v.prior) for v in PAPER.variables.values()]) for _ in range(corners_per_system)]
        runs = [
            Run(Block(SYSTEMS[system], EVENTS_PER_CORNER, stream(1, system, f"corner {dx}", i), i), p)
            for i, p in enumerate(points)
        ]
        events = simulate(runs, Model(dx=dx), DEVICE.name, processes)
        spectrum, flows = (events[name].fillna(events[f"{name}_tail"]) for name in ("spectrum", "flow_vector"))
        sample = sample_of(events, series_of(system))
        events = events.assign(
            finite=np.isfinite(spectrum).all(["species", "pt"]) & np.isfinite(flows).all(["species", "harmonic", "pt"]),
            least_yield=spectrum.integrate("pt").min("species"),
            unphysical=((events.spectrum < 0) | (abs(events.flow_vector) > events.spectrum)).any(
                ["species", "harmonic", "pt"]
            ),
            pion_limit=events.pt.where(events.spectrum.sel(species=PION, drop=True).notnull()).max("pt"),
            missing=("event", np.isnan(list(sample.values.values())).any(axis=0)),
            in_a_class=("event", np.arange(events.sizes["event"]) % EVENTS_PER_CORNER < 0.8 * EVENTS_PER_CORNER),
        )
        parts.append(events.drop_dims(["species", "nucleon"]))
    return join_events(parts)


def summarise(events, dx):
    label, coupled = (
        f"{events.sizes['event']} events at corners, dx = {dx} fm",
        events.isel(event=events.status != "never_coupled"),
    )
    classed = events.isel(event=events.in_a_class)
    gain = coupled.final_entropy / (coupled.initial_entropy * (1 - coupled.decoupled_fraction))
    return [
        Result(f"{label}: spectra that are not finite", int((~events.finite).sum()), 0, percent=False),
        Result(f"{label}: events with a negative yield of some species", float((events.least_yield < 0).mean())),
        Result(f"{label}: spectra below 0, or with v_n above 1", int(events.unphysical.sum()), 0, percent=False),
        Result(f"{label}: events to 80% that lack a default observable", float(classed.missing.mean()), 0.01),
        Result(
            f"{label}: lowest end of a pion spectrum to 80%, in GeV", float(classed.pion_limit.min()), percent=False
        ),
        *(
            Result(f"{label}: status {name}", float((events.status == name).mean()))
            for name in ("never_coupled", "reached_floor")
        ),
        Result(f"{label}: longest lifetime in fm", float(events.lifetime.max()), percent=False),
        Result(f"{label}: least final over initial entropy", float(gain.min()), percent=False),
        Result(f"{label}: regulated part of the fluid, mean", float(coupled.regulated_fraction.mean())),
        Result(f"{label}: regulated part of the fluid, largest", float(coupled.regulated_fraction.max())),
    ]


def whole_prior(processes):
    sizes = {0.28: 240, 0.14: 10}
    return [result for dx, corners in sizes.items() for result in summarise(corner_events(corners, dx, processes), dx)]
