"""The terms of d sigma . p (f_0 + delta f), and how a radial function is read between its nodes."""

from typing import NamedTuple

import numpy as np

from hicbayes.physics.hadronic.gas import NODES
from hicbayes.support.interpolation import cubic_weights


class Term(NamedTuple):
    """h(|p|) Re(conj(C) Y_lm): the surface gives the coefficient C, and the hadron gas the radial function h."""

    source: str
    degree: int  # l
    order: int  # m


TERMS = (
    Term("equilibrium", 0, 0),
    Term("equilibrium", 1, 1),
    Term("bulk", 0, 0),
    Term("bulk", 1, 1),
    Term("shear", 1, 1),
    Term("shear", 2, 0),
    Term("shear", 2, 2),
    Term("shear", 3, 1),
    Term("shear", 3, 3),
)
DEGREES = 4
# The real numbers that the terms amount to: (term, 0) is a real part, and (term, 1) an imaginary part.
COMPONENTS = tuple((term, part) for part in range(2) for term in TERMS if term.order or not part)
# The distinct angular shapes among them, as (l, m, part).
SHAPES = tuple(dict.fromkeys((term.degree, term.order, part) for term, part in COMPONENTS))


def harmonic(degree: int, order: int, transverse: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Y_lm, not normalised, of a unit vector whose part across the beam is `transverse` = x + i y."""
    polar = {(2, 0): (3 * z**2 - 1) / 2, (3, 1): 5 * z**2 - 1}.get((degree, order), 1)
    return polar * transverse**order


def coefficients(
    flux: np.ndarray, normal: np.ndarray, bulk: np.ndarray, shear: np.ndarray, shear_zz: np.ndarray
) -> list[np.ndarray]:
    """C for each of TERMS, from rest-frame quantities on axes along and across the flow.

    flux = u . d sigma; normal = d sigma_x + i d sigma_y; shear = (pi_xx - pi_yy)/2 + i pi_xy.
    """
    mixed = normal.conj() * shear
    return [
        flux,
        normal,
        bulk * flux,
        bulk * normal,
        0.4 * mixed - 0.2 * shear_zz * normal,
        shear_zz * flux,
        shear * flux,
        0.3 * shear_zz * normal - 0.1 * mixed,
        0.5 * shear * normal,
    ]


def onto_nodes(position: np.ndarray, weights: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """W[row, k, node] such that W @ h = sum over q of weights[row, k, q] h(position[row, q]), by cubic interpolation.

    A position is a rapidity in units of the grid's step. h vanishes beyond the grid, and has the parity of degrees[k].
    """
    shifted = np.minimum(position, NODES + 1) + 1.5  # two mirrored nodes come first
    below = shifted.astype(int)
    t = (shifted - below)[..., None]
    lagrange = np.concatenate(cubic_weights(t), -1)
    basis = np.zeros((*position.shape, NODES + 5), weights.dtype)
    np.put_along_axis(basis, below[..., None] + np.arange(-1, 3), lagrange, axis=-1)
    spread = weights @ basis
    spread[..., 2:4] += (-1.0) ** degrees[:, None] * spread[..., 1::-1]
    return spread[..., 2 : NODES + 2]
