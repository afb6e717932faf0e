"""Observables of your own.

observables:
  source: hydrodynamics
  own: {kaons_per_pion: examples/observables.py:kaons_per_pion, pt_spread: examples/observables.py:PtSpread}
"""

import numpy as np

PION, KAON = 211, 321


def kaons_per_pion(events):
    """One number for each event, of which a class takes the mean."""
    return events.multiplicity(KAON) / events.multiplicity(PION)


class PtSpread:
    """The relative fluctuation of the events' mean p_T, weighted by pairs of particles."""

    symbol = r"\delta p_T/\langle p_T \rangle"
    positive = True  # so it is emulated as a logarithm

    def __call__(self, events):
        cuts = {"pt_min": 0.15, "pt_max": 2, "eta_max": 0.8}
        return np.column_stack([events.multiplicity(**cuts), events.mean_pt(**cuts)])

    def average(self, values):
        """From the rows of one class's events."""
        count, mean_pt = values.T
        mean = np.average(mean_pt, weights=count)
        return np.sqrt(np.average((mean_pt - mean) ** 2, weights=count**2)) / mean
