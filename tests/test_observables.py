import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import dblquad

from hicbayes.experiment.measurements import measurements, rebin, series_of
from hicbayes.observables.catalogue import MULTIPLICITY, OBSERVABLES, Cut, Series, quantities_of
from hicbayes.observables.classes import Sample, class_averages, data_index, jackknife
from hicbayes.observables.cuts import integration_weights
from hicbayes.observables.errors import Comparison, compare, resolution_error, surrogate_error
from hicbayes.physics.hadronic.boost import PT
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.report.results import accuracy, mean_and_worst


@given(st.floats(0, 1), st.floats(1.5, 6), st.floats(0.3, 1), st.sampled_from([0.1396, 0.9383]), st.integers(0, 1))
def test_cuts_integrate_a_thermal_spectrum(pt_min, pt_max, eta_max, mass, power):
    def spectrum(pt):
        return pt * np.exp(-np.hypot(pt, mass) / 0.3)

    def per_eta(pt, eta):  # dy/d eta = p/E
        return pt**power * spectrum(pt) * pt * np.cosh(eta) / np.hypot(pt * np.cosh(eta), mass)

    weights = integration_weights(PT, mass, Cut(pt_min, pt_max, eta_max), True, power)
    assert weights @ spectrum(PT) == pytest.approx(dblquad(per_eta, 0, eta_max, pt_min, pt_max)[0] / eta_max, rel=5e-4)


def toy_sample(series, count, rng, size):
    """Independent Gaussian flow vectors, whose root mean square is size(centrality)."""
    centrality = rng.permutation((np.arange(count) + 0.5) * 100 / count)
    values = {q: size(centrality) * (rng.normal(size=(count, 2)) @ [1, 1j]) / np.sqrt(2) for q in quantities_of(series)}
    return Sample(values | {MULTIPLICITY: 2000 - 19 * centrality}, {})


def one(name, width=1.0, classes=((10, 20),)):
    return [Series(name, OBSERVABLES[name].cut, width, classes)]


@given(st.integers(20, 500), st.integers(0, 2**32))
def test_classes_are_percentiles_of_the_multiplicity(count, seed):
    multiplicity = np.random.default_rng(seed).exponential(size=count)
    fine = np.repeat(np.sort(multiplicity)[::-1], 100)  # so that every edge falls between two entries
    found = class_averages(Sample({MULTIPLICITY: multiplicity}, {}), one("dNch_deta", classes=((0, 5), (30, 40))))
    np.testing.assert_allclose(found, [fine[: 5 * count].mean(), fine[30 * count : 40 * count].mean()])


def test_narrow_bins_remove_the_false_correlation_of_a_wide_class():
    sample = toy_sample(one("nsc_4_2"), 1_000_000, np.random.default_rng(1), lambda centrality: centrality / 200)
    # For sizes even in [1, 2], <s^4>/<s^2>^2 - 1 = 0.139.
    assert class_averages(sample, one("nsc_4_2", 100))[0] == pytest.approx(0.139, abs=0.015)
    assert class_averages(sample, one("nsc_4_2", 1))[0] == pytest.approx(0, abs=0.015)


def test_cumulants_of_a_bessel_gaussian_flow():
    series = one("v2_2") + one("v2_4")
    (flow,) = series[0].quantities
    sample = toy_sample(series, 400_000, np.random.default_rng(1), lambda centrality: 0.04)
    expected = [np.hypot(0.08, 0.04), 0.08]
    measured = Sample(sample.values | {flow: sample.values[flow] + 0.08}, {})
    np.testing.assert_allclose(class_averages(measured, series), expected, rtol=0.006)
    # A surrogate that knows only the mean and the scatter gives the same.
    guessed = Sample(sample.values | {flow: np.full(400_000, 0.08)}, {flow: np.full(400_000, 0.04**2)})
    np.testing.assert_allclose(class_averages(guessed, series), expected, rtol=1e-4)


def test_a_class_without_an_event_has_no_value():
    sample = Sample({MULTIPLICITY: np.arange(10.0)}, {})
    assert np.isnan(class_averages(sample, one("dNch_deta", classes=((0, 5), (10, 20))))).tolist() == [True, False]


@given(st.integers(2, 32), st.integers(0, 2**32))
def test_the_jackknife_of_a_mean_is_the_standard_error_of_its_blocks(count, seed):
    values = np.random.default_rng(seed).normal(size=(count, 7))
    deviations = jackknife(lambda kept: values.ravel()[kept].mean(keepdims=True), np.repeat(np.arange(count), 7))
    assert np.linalg.norm(deviations) == pytest.approx(values.mean(axis=1).std(ddof=1) / np.sqrt(count))


def test_the_resolution_bias_is_exact_for_a_second_order_error():
    error = resolution_error(Comparison(np.array([1 + 0.28**2]), np.array([1 + 0.14**2]), np.zeros((1, 1))))
    assert error.bias[0] == pytest.approx(0.28**2)
    assert error.covariance[0, 0] == pytest.approx(0.28**4)


def test_a_swap_of_ranks_is_no_error():
    """Two calculations with the same flow in every event, and multiplicities that differ by 3%."""
    series, rng = one("v2_2", 100, ((0, 5), (5, 10))) + one("v3_2", 100), np.random.default_rng(1)
    exact = toy_sample(series, 60, rng, lambda centrality: 0.03)
    blurred = Sample(exact.values | {MULTIPLICITY: exact.values[MULTIPLICITY] * rng.normal(1, 0.03, 60)}, {})
    assert np.abs(np.log(class_averages(blurred, series) / class_averages(exact, series))).max() > 0.1
    error = resolution_error(compare(blurred, exact, np.arange(60) % 10, series))
    assert np.sqrt(np.diag(error.covariance)).max() < 0.03


def test_a_bias_that_is_mostly_noise_is_covered_but_not_subtracted():
    check = Comparison(np.array([0.01, 0.1]), np.zeros(2), 0.01**2 * np.eye(2))
    np.testing.assert_allclose(resolution_error(check).bias, [0, 0.4 / 3])
    error = surrogate_error([check, check])
    np.testing.assert_allclose(error.bias, [0, 0.1])
    np.testing.assert_allclose(np.diag(error.covariance), [1.5e-4, 0.5e-4])


def noisy_checks(own_error, noise, data=3000):
    """16 points. Each datum is an independent trial, and the truth is 0 in the model space."""
    rng = np.random.default_rng(0)
    return own_error * rng.normal(size=(16, data)) + noise * rng.normal(size=(16, data))


def test_the_noise_of_the_check_is_not_taken_for_the_networks_error():
    misses = noisy_checks(0.02, 0.02, data=400)
    error = surrogate_error([Comparison(miss, 0 * miss, 0.02**2 * np.eye(400)) for miss in misses])
    # Beside the network's own, the unknown mean adds its measured square and the noise's variance, over 16 each.
    assert np.diag(error.covariance).mean() == pytest.approx(0.02**2 * (1 + 2 / 16 + 1 / 16), rel=0.1)
    assert np.linalg.eigvalsh(error.covariance).min() > 0


def test_the_stated_error_is_without_the_noise_and_knows_its_own_uncertainty():
    misses = noisy_checks(0, 0.01) + 0.02
    index = data_index([Series("v2_2", Cut(), 1, ((0, 5),) * misses.shape[1])])
    table = accuracy(index, np.ones(misses.shape[1], bool), misses, 0 * misses, np.full_like(misses, 0.01), noisy=True)
    assert table.E.mean() == pytest.approx(0.02, rel=0.03)
    assert table.error.mean() == pytest.approx(table.E.std(), rel=0.15)


def test_the_worst_class_is_not_a_peripheral_one():
    classes = pd.DataFrame(
        {"E": [0.01, 0.02, 0.09], "H": 0, "error": [1, 2, 3], "low": [0, 50, 60], "high": [5, 60, 70]}
    )
    assert mean_and_worst(classes).tolist() == pytest.approx([0.04, 0, 0.02, 2, 50, 60])


def test_the_fitted_points_are_those_of_table_3():
    data = {system: measurements(system) for system in SYSTEMS}
    assert [int(points.fitted.sum()) for points in data.values()] == [89, 91, 93, 40]
    assert all(
        (points.error[points.fitted] > 0).all() and (points.value[points.fitted] > 0).all() for points in data.values()
    )


@pytest.mark.parametrize(
    ("system", "observable", "published"),
    [
        ("PbPb5020", "dNch_deta", 1943),
        ("PbPb5020", "dN_dy_pion", 1699.8 / 2),
        ("AuAu200", "dN_dy_proton", (18.4 + 13.5) / 2),
    ],
)
def test_central_yields_are_for_one_charge_state(system, observable, published):
    data = measurements(system).to_dataframe().set_index(["observable", "centrality_low"])
    assert data.value[observable, 0] == pytest.approx(published, rel=1e-3)


def test_a_straddling_bin_counts_by_its_overlap():
    bins = np.array([[0, 4, 1, 0.375, 1], [4, 6, 6, 2, 1]])
    np.testing.assert_allclose(rebin(bins, 0, 5), [2, 0.5, 1])
    assert np.isnan(rebin(bins, 5, 10)).all()


def test_each_experiment_has_its_own_cuts():
    cuts = {system: {series.observable: series.cut for series in series_of(system)} for system in SYSTEMS}
    assert (cuts["AuAu200"]["v2_2"], cuts["AuAu200"]["nsc_4_2"]) == (Cut(0.2, np.inf, 1), Cut(0.2, 2, 1))
    assert (cuts["PbPb5020"]["v2_2"], cuts["PbPb5020"]["nsc_4_2"]) == (Cut(0.2, 3, 0.8), Cut(0.2, 5, 0.8))
