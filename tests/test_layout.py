from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hicbayes.kernels.device import REFERENCE
from hicbayes.kernels.program import STRIP_HEIGHT
from hicbayes.physics.evolution import evolve
from hicbayes.physics.hydro.fluid import Fluid
from hicbayes.physics.hydro.layout import BORDER, Spans, common_cells, resampled, spans_around
from hicbayes.physics.hydro.scheme import face_values
from hicbayes.physics.hydro.spacing import COARSER
from hicbayes.physics.initial.base import cell_centres
from verification import DEVICE, lead_event, matter_at

RATIOS = st.sampled_from([Fraction(1), COARSER])


@given(st.integers(0, 2**32), RATIOS, st.floats(3, 12))
def test_strips_hold_every_cell_within_reach_and_leave_a_border(seed, ratio, reach):
    rng = np.random.default_rng(seed)
    left = rng.integers(-30, 30, (1, 8))
    needed = Spans(left, left + rng.integers(0, 20, (1, 8)) * (rng.random((1, 8)) < 0.6))
    spans = spans_around(needed, np.array([float(ratio)]), np.array([reach]))
    covered = spans.covered()[0].repeat(STRIP_HEIGHT, axis=0)

    def places(cells, dx):
        y, x = (cell_centres(n, dx)[used] for n, used in zip(cells.shape, np.nonzero(cells), strict=True))
        return x + 1j * y

    wanted = places(needed.covered()[0].repeat(STRIP_HEIGHT, axis=0), 1 / float(ratio))
    assert np.abs(places(~covered, 1)[:, None] - wanted).min(initial=np.inf) >= reach
    assert covered.sum() == covered[BORDER:-BORDER, BORDER:-BORDER].sum()


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4))
def test_a_cubic_passes_to_a_coarser_grid_exactly(coefficients):
    def field(shape, dx):
        y, x = (np.polyval(coefficients, cell_centres(cells, dx)) for cells in shape)
        return (y[:, None] * (1 + x))[:, None]

    found = resampled(field((20, 24), 0.1), (10, 12), COARSER, REFERENCE)
    np.testing.assert_allclose(found, field((10, 12), 0.15), atol=1e-12)


@given(st.integers(2, 20), st.integers(2, 20), RATIOS)
def test_two_grids_share_equal_parts(half_old, half_new, ratio):
    for cells, size in zip(
        common_cells(2 * half_old, 2 * half_new, ratio), ratio.as_integer_ratio()[::-1], strict=True
    ):
        assert set(np.bincount(cells)[1:-1]) == {size}


@pytest.mark.parametrize("cells", [3, 5])
def test_faces_of_a_polynomial_are_exact(cells):
    """The cells hold its means."""
    polynomial = np.polynomial.Polynomial([0, 1, 0.05, 0.01, 0.002][:cells])
    means = np.diff(polynomial.integ()(cell_centres(cells + 1, 1)))
    np.testing.assert_allclose(face_values(*means), polynomial(np.array([-0.5, 0.5])))


@pytest.mark.parametrize("coarsening", [True, False])
def test_the_grid_coarsens_only_if_the_model_says_so(coarsening):
    matter = matter_at(dx=0.4, coarsening=coarsening)
    fluid = Fluid([lead_event(matter, 30).for_hydrodynamics], matter.table[None], [0], matter.model, DEVICE)
    evolve(fluid)
    assert (fluid.dx[0] > 0.4) == coarsening
