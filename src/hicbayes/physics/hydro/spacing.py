import os
from fractions import Fraction
import numpy as np
AGES = [float(x) for x in os.environ.get("AGES", "1.2 3.5 7").split()]
SMALL = float(os.environ.get("SMALL", 0))
CELLS = float(os.environ.get("CELLS", 0))
def next_spacings(alive, dx, age, size, model):
    level = np.round(np.log(dx / model.dx) / np.log(1.5))
    wanted = (age[:, None] > np.array(AGES)).sum(axis=1)
    if CELLS:
        wanted = np.minimum(wanted, np.floor(np.log((size + 0.3 * age + 1e-9) / CELLS) / np.log(1.5))).clip(-1)
    change = np.sign(wanted - level).clip(np.where(age > 0, 0, -1))
    groups = {Fraction(3, 2) ** k: np.flatnonzero(alive & (change == k)) for k in (-1, 0, 1)}
    return {ratio: rows for ratio, rows in groups.items() if len(rows)}
