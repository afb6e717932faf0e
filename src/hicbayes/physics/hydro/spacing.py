"""When an event passes to a coarser grid. docs/verification.md gives the error of this."""

import os
from fractions import Fraction

import numpy as np

from hicbayes.physics.model import Model

COARSER = Fraction(3, 2)
# In fm since the start. By the first, the hot spots have spread to several times a nucleon's width.
_AGES = np.array([float(x) for x in os.environ.get("AGES", "1.2 3.5").split()])
_SMALL = 3.0  # fm. An event whose coupled fluid starts with a smaller radius passes over the first of those ages


def next_spacings(
    alive: np.ndarray, dx: np.ndarray, age: np.ndarray, radius: np.ndarray, model: Model
) -> dict[Fraction, np.ndarray]:
    """The living rows, by the ratio of their next spacing to their last."""
    due = model.coarsening * ((age[:, None] > _AGES).sum(axis=1) - (radius < _SMALL))
    coarsens = due > np.round(np.log(dx / model.dx) / np.log(float(COARSER)))
    rows = {Fraction(1): np.flatnonzero(alive & ~coarsens), COARSER: np.flatnonzero(alive & coarsens)}
    return {ratio: own for ratio, own in rows.items() if len(own)}
