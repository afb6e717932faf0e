"""Checks of the physics against mathematics and other codes. The tests run the quick ones; see docs/verification.md."""

import dataclasses
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hicbayes.config import Campaign
from hicbayes.kernels.device import select_device
from hicbayes.physics.collision import Matter
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.prehydro.starting import events_of

ROOT = Path(__file__).parent.parent
# Other projects' tables and results, which the repository does not hold.
REFERENCES = Path(os.environ.get("HICBAYES_REFERENCES", ROOT.parent / "shared" / "data"))
DEVICE = select_device(os.environ.get("HICBAYES_DEVICE", "cpu"))
PAPER = Campaign().space  # its 15 parameters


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
    return Matter(parameters or PAPER.point(), Model(**model), hadrons or load_hadrons(), DEVICE)


def ekrt_collisions(system, count, seed):
    return Campaign().chain.collisions(system, PAPER.point(), count, seed)


def lead_collision(centrality, seed=1):
    """A Pb+Pb 5.02 TeV collision at about this percentile."""
    return ekrt_collisions(SYSTEMS["PbPb5020"], 50, [seed]).take([int(centrality / 2)])


def moved(collisions, z):
    """With the nucleons at these complex positions."""
    return dataclasses.replace(collisions, nucleons=np.stack([z.real, z.imag], -1).astype(np.float32))


def lead_event(matter, centrality, seed=1):
    (event,) = events_of(lead_collision(centrality, seed), matter)
    return event._replace(energy_density=matter.device.to_host(event.energy_density))


def plane(cells, dx):
    """x and y of a square grid, as [y, x]."""
    return np.meshgrid(*[cell_centres(cells, dx)] * 2)
