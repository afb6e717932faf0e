"""When an event passes to a coarser grid. docs/verification.md gives the error of this."""

from fractions import Fraction

import numpy as np

from hicbayes.physics.model import Model

COARSER = Fraction(3, 2)
# In fm since the start. The first two follow the spreading of the hot spots, and the others that of a long-lived gas.
_AGES = np.array([1.0, 4.5, 16, 30])
_SMALL = 3.0  # fm. An event whose coupled fluid starts with a smaller radius passes over the first of those ages


def next_spacings(
    alive: np.ndarray, dx: np.ndarray, age: np.ndarray, radius: np.ndarray, model: Model
) -> dict[Fraction, np.ndarray]:
    """The living rows, by the ratio of their next spacing to their last."""
    due = model.coarsening * ((age[:, None] > _AGES).sum(axis=1) - (radius < _SMALL))
    coarsens = due > np.round(np.log(dx / model.dx) / np.log(float(COARSER)))
    rows = {Fraction(1): np.flatnonzero(alive & ~coarsens), COARSER: np.flatnonzero(alive & coarsens)}
    return {ratio: own for ratio, own in rows.items() if len(own)}
