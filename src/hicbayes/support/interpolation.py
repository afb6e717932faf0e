"""Interpolation between evenly spaced nodes."""

import numpy as np


def cubic_weights(t: np.ndarray) -> list[np.ndarray]:
    """Lagrange's, of the nodes at -1, 0, 1 and 2."""
    return [t * (1 - t) * (t - 2) / 6, (t**2 - 1) * (t - 2) / 2, t * (t + 1) * (2 - t) / 2, t * (t**2 - 1) / 6]
