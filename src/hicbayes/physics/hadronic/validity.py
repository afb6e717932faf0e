"""Up to which p_T an event's delta f is still a correction. It grows with the momentum, and is never clipped."""

import numpy as np


def is_valid(viscous: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    """[..., p_T], for viscous[..., harmonic, p_T] and ideal[..., p_T] as in `Spectra`.

    False from the first node at which delta f outweighs f_0, or some |v_n| exceeds 1.
    """
    spectrum, flow_vectors = viscous[..., 0, :].real, viscous[..., 1:, :]
    sound = (np.abs(spectrum - ideal) <= ideal) & (np.abs(flow_vectors).max(axis=-2) <= spectrum)
    return np.logical_and.accumulate(sound, axis=-1)
