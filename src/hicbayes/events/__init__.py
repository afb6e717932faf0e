"""Full events as datasets."""

from hicbayes.events.simulation import Run, simulate

__all__ = ["Run", "simulate"]
