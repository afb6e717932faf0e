"""Scans each parameter across its prior on fixed events, and looks for steps, which a smooth emulator would hide."""

import numpy as np

from hicbayes.events.simulation import Run, simulate
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics.hadronic.species import KAON, PION, PROTON
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block
from verification import DEVICE, PAPER, Result

LARGEST_STEP = 0.005  # half of what the surrogate may err by
SCALARS = [Quantity(kind, species, 0, Cut()) for kind in ("yield", "mean_pt") for species in (PION, KAON, PROTON)]
FLOWS = [Quantity("flow", 0, n, Cut(0.2, 3)) for n in (2, 3)]
_BLOCK = Block(SYSTEMS["XeXe5440"], 10, (1,), 0)
_TYPICAL_FLOW = 0.1  # the unit in which a step of a flow vector counts


def observe(changes, model):
    """[event, quantity] of five events from 15 to 75% centrality. A difference of two results is a relative one."""
    point = dict(zip(PAPER.variables, PAPER.vector(PAPER.point()), strict=True)) | changes
    values = measure(
        simulate([Run(_BLOCK, PAPER.point(**point), (1, 4, 5, 6, 7))], model, DEVICE.name), SCALARS + FLOWS
    )
    return np.column_stack([*(np.log(values[q]) for q in SCALARS), *(np.abs(values[q]) / _TYPICAL_FLOW for q in FLOWS)])


def largest_step(function, low, high, points):
    """The largest that most events share, and the largest jump of one event between two points of the scan.

    A step of the model is at the same place in every event. Each also has ripples of its own, as its surface crosses
    the grid. The least smooth interval is scanned three more times, ever finer: a curve flattens, and a step stays.
    """
    x = np.linspace(low, high, points)
    y = [function(value) for value in x]
    jumps = np.diff(y, 3, axis=0) / 2  # of each inner interval: its increment, against the mean of those beside it
    worst = 1 + np.abs(np.median(jumps, axis=1)).max(axis=1).argmax()
    first, last = 0 if worst == 1 else worst, points - 1 if worst == points - 3 else worst + 1  # with an outer one
    for _ in range(3):
        x = np.linspace(x[first], x[last], 5)
        y = [y[first], *map(function, x[1:-1]), y[last]]
        increments = np.median(np.diff(y, axis=0), axis=1)
        steps = np.abs(increments - np.median(increments, axis=0)).max(axis=1)
        first, last = steps.argmax(), steps.argmax() + 1
    return float(steps.max()), float(np.abs(jumps).max())


def steps_along(name, points, dx):
    return largest_step(lambda value: observe({name: value}, Model(dx=dx)), *PAPER.variables[name].prior, points)


def scan(points=61, dx=0.28):
    found = {name: steps_along(name, points, dx) for name in PAPER.variables}
    steps = [Result(f"Largest step along `{name}`", step, LARGEST_STEP) for name, (step, _) in found.items()]
    return [*steps, Result("Largest ripple of a single event", max(ripple for _, ripple in found.values()))]
