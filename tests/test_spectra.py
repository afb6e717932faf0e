"""The bulk correction, the continuity of the model, and where spectra end."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from hicbayes.events.simulation import Run, simulate
from hicbayes.observables.catalogue import MULTIPLICITY, Cut, Quantity, Series
from hicbayes.observables.classes import Sample, class_averages, missing_classes
from hicbayes.observables.cuts import measure
from hicbayes.physics.hadronic.gas import momentum_grid
from hicbayes.physics.hadronic.thermal import radial_functions
from hicbayes.physics.hadronic.validity import is_valid
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block
from hicbayes.report.spectra import in_class
from verification import PAPER, continuity, matter_at

STRONG_BULK = PAPER.point(zeta_over_s_max=0.15, t_zeta_max=0.18, zeta_width=0.1, c_r=0.2)


@settings(max_examples=8)
@given(st.floats(0.135, 0.165), st.floats(0.04, 0.165))
def test_the_bulk_correction_gives_the_pressure_and_nothing_else(t_chem, temperature):
    matter, t = matter_at(PAPER.point(t_chem=t_chem)), np.array([temperature])
    hadrons, grid, fluid = matter.hadrons, momentum_grid(matter.hadrons), matter.eos.at_temperature(t)
    radial = radial_functions(hadrons, matter.eos, t, matter.model)["bulk", 0][0]
    change = radial / grid.energy * grid.measure / hadrons.degeneracy[:, None]  # of each density, for Pi = e + P
    assert (change * grid.momentum**2 / (3 * grid.energy)).sum() == pytest.approx(fluid.energy_density + fluid.pressure)
    assert abs((change * grid.energy).sum()) < 1e-8 * np.abs(change * grid.energy).sum()
    net, gross = (values.sum(axis=1) @ hadrons.conserved_content for values in (change, np.abs(change)))
    assert (np.abs(net) < 1e-6 * gross).all()


@pytest.mark.parametrize(("ceiling", "form"), [(0.15, "conserving"), (0.16, "conserving"), (0.14, "equilibrium")])
def test_nothing_jumps_where_t_chem_crosses_the_ceiling(ceiling, form):
    model = Model(dx=0.5, t_freeze_out=ceiling, bulk_delta_f=form)
    below, above = (continuity.observe({"t_chem": ceiling + offset}, model) for offset in (-1e-5, 1e-5))
    assert np.abs(above - below).max() < continuity.LARGEST_STEP


@pytest.mark.parametrize("name", PAPER.variables)
def test_no_parameter_has_a_step(name):
    assert continuity.steps_along(name, points=7, dx=0.35)[0] < continuity.LARGEST_STEP


@given(st.floats(0.01, 0.99), st.sampled_from([-0.03, 0.03]))
def test_the_scan_finds_a_step_on_a_curve(place, height):
    def model(x):
        return np.full((5, 1), 0.2 * np.sin(2 * x) + height * (x > place))

    assert continuity.largest_step(model, 0, 1, 7)[0] == pytest.approx(0.03, rel=0.05)


@pytest.mark.parametrize(
    ("spectrum", "flow", "expected"),
    [([1, 0.5, -0.1, 1], 0, 2), ([1, 2.1, 1, 1], 0, 1), ([1, 1, 0.3, 1], 0.4j, 2), ([1.9, 1, 1, 0.2], 0.1, 4)],
)
def test_a_spectrum_ends_where_the_correction_outweighs_it(spectrum, flow, expected):
    assert is_valid(np.array([spectrum, [flow] * 4]), np.ones(4)).tolist() == [node < expected for node in range(4)]


@pytest.fixture(scope="module")
def events():
    return simulate([Run(Block(SYSTEMS["AuAu200"], 20, (1,), 0), STRONG_BULK)], Model(dx=0.5), "cpu")


def test_no_stored_spectrum_is_negative(events):
    assert (events.spectrum_tail < 0).any()  # the linear sum is
    assert not ((events.spectrum < 0) | (abs(events.flow_vector) > events.spectrum)).any()
    table = in_class(events, 60, 80)
    assert table.dN_dy_dpt.isna().any()
    assert not ((table.dN_dy_dpt < 0) | (table[["v2", "v3", "v4"]].abs() > 1).any(axis=1)).any()


@given(st.floats(0, 3), st.floats(0.1, 5), st.sampled_from([0, 211, 2212, 3334]))
def test_no_cut_gives_an_impossible_value(events, pt_min, width, species):
    cut = Cut(pt_min, pt_min + width)
    count, flow = measure(events, [Quantity("yield", species, 0, cut), Quantity("flow", species, 2, cut)]).values()
    assert not ((count < 0) | (np.abs(flow) > 1)).any()


def test_integrals_hold_the_tail_as_a_store_without_one_does(events):
    whole = {name: events[name].fillna(events[f"{name}_tail"]) for name in ("spectrum", "flow_vector")}
    quantities = [MULTIPLICITY, Quantity("flow", 0, 2, Cut(0.2, 3))]
    np.testing.assert_equal(measure(events, quantities), measure(xr.Dataset(whole), quantities))


@pytest.mark.parametrize(("lacking", "missing"), [(5, False), (6, True)])
def test_a_class_needs_nine_in_ten_of_its_events(lacking, missing):
    series = Series("v2_2", Cut(), 100, ((0, 50), (50, 100)))
    flow = np.where(np.arange(100) < lacking, np.nan, 0.1 + 0j)
    sample = Sample({MULTIPLICITY: np.arange(1.0, 101), series.quantities[0]: flow}, {})
    np.testing.assert_allclose(class_averages(sample, [series]), [0.1, np.nan if missing else 0.1])
    assert (series in missing_classes(sample, [series])) == missing
