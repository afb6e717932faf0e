"""Whether the network still works on initial states of a kind that it was not trained on."""

import numpy as np

from hicbayes.observables.catalogue import CLASSES, Quantity
from hicbayes.observables.classes import Sample

LARGEST_EXCESS = 1.5


def _misses(guess: Sample, truth: Sample, quantity: Quantity) -> np.ndarray:
    """Of each event within the centrality classes: absolute for a flow vector, and otherwise relative."""
    multiplicity = truth.multiplicity
    counted = multiplicity > np.quantile(multiplicity, 1 - CLASSES[-1][1] / 100)
    counted &= np.isfinite(truth.values[quantity])
    found, expected = guess.values[quantity][counted], truth.values[quantity][counted]
    return np.abs(found - expected if quantity.kind == "flow" else found / expected - 1)


def worst_excess(new: tuple[Sample, Sample], familiar: tuple[Sample, Sample]) -> tuple[Quantity, float, float]:
    """From the network's and the full version of two sets of events.

    Returns the quantity whose mean miss has most surely grown, the factor, and that less three standard errors.
    """
    findings = []
    for quantity in new[1].values:
        now, before = _misses(*new, quantity), _misses(*familiar, quantity)
        ratio = now.mean() / before.mean()
        noise = np.sqrt(sum(misses.var() / misses.mean() ** 2 / len(misses) for misses in (now, before)))
        findings.append((quantity, ratio, ratio * np.exp(-3 * noise)))
    return max(findings, key=lambda finding: finding[2])
