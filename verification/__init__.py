"""Checks of the physics against mathematics and other codes. The tests run the quick ones; see docs/verification.md."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hicbayes.kernels.device import select_device
from hicbayes.physics import ekrt
from hicbayes.physics.collision import Matter, ekrt_events
from hicbayes.physics.model import Model
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.physics.systems import SYSTEMS
from hicbayes.tables import load_hadrons

ROOT = Path(__file__).parent.parent
# Other projects' tables and results, which the repository does not hold.
REFERENCES = Path(os.environ.get("HICBAYES_REFERENCES", ROOT.parent / "shared" / "data"))
DEVICE = select_device(os.environ.get("HICBAYES_DEVICE", "cpu"))


class Result(NamedTuple):
    what: str
    value: float
    limit: float | None = None  # of its magnitude; None for a figure that is only reported
    percent: bool = True

    @property
    def passed(self):
        return self.limit is None or abs(self.value) <= self.limit


def relative_l2(values, expected):
    return float(np.linalg.norm(np.subtract(values, expected)) / np.linalg.norm(expected))


def largest(values):
    """The entry of largest magnitude, with its sign."""
    values = np.ravel(values)
    return float(values[np.argmax(np.abs(values))])


def matter_at(parameters=None, hadrons=None, **model):
    return Matter(parameters or Parameters(), Model(**model), hadrons or load_hadrons(), DEVICE)


def lead_nucleons(centrality, seed=1):
    """A Pb+Pb 5.02 TeV collision at about this percentile."""
    return stratified_collisions(SYSTEMS["PbPb5020"], 50, [seed]).nucleons[int(centrality / 2)]


def lead_event(matter, centrality, seed=1):
    (event,) = ekrt_events(SYSTEMS["PbPb5020"], lead_nucleons(centrality, seed)[None], matter)
    return event._replace(energy_density=matter.device.to_host(event.energy_density))


def plane(cells, dx):
    """x and y of a square grid, as [y, x]."""
    return np.meshgrid(*[ekrt.cell_centres(cells, dx)] * 2)
