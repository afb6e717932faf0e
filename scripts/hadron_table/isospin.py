"""Isospin weights of charge states. All arguments are twice the isospin or its projection."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from math import factorial, prod


def clebsch_gordan_squared(j1: int, m1: int, j2: int, m2: int, j: int) -> Fraction:
    """|<j1 m1, j2 m2 | j, m1 + m2>|^2 from Racah's formula, for j allowed by the triangle rule."""
    m = m1 + m2
    if abs(m) > j:
        return Fraction(0)

    def factorials(*doubled: int) -> int:
        return prod(factorial(number // 2) for number in doubled)

    series = Fraction(0)
    for k in range(0, j1 + j2 - j + 1, 2):
        arguments = (k, j1 + j2 - j - k, j1 - m1 - k, j2 + m2 - k, j - j2 + m1 + k, j - j1 - m2 + k)
        if min(arguments) >= 0:
            series += Fraction((-1) ** (k // 2), factorials(*arguments))
    triangle = Fraction(factorials(j1 + j2 - j, j1 - j2 + j, j2 - j1 + j), factorials(j1 + j2 + j + 2))
    return (j + 1) * triangle * factorials(j + m, j - m, j1 + m1, j1 - m1, j2 + m2, j2 - m2) * series**2


def statistical_weight(states: Iterable[tuple[int, int]], total_isospin: int) -> Fraction:
    """Probability that a product of (isospin, projection) states has the given total isospin.

    Every intermediate coupling counts equally, so the order of the states does not matter.
    """
    probabilities = {0: Fraction(1)}
    projection_so_far = 0
    for isospin, projection in states:
        coupled: dict[int, Fraction] = defaultdict(Fraction)
        for before, probability in probabilities.items():
            for after in range(abs(before - isospin), before + isospin + 1, 2):
                weight = clebsch_gordan_squared(before, projection_so_far, isospin, projection, after)
                if weight:
                    coupled[after] += probability * weight
        probabilities = coupled
        projection_so_far += projection
    return probabilities.get(total_isospin, Fraction(0))
