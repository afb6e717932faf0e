"""The quick checks of docs/verification.md."""

import numpy as np
import pytest

from verification import equation_of_state, exact_flows, hadronisation, music, prior_scan, textbook


def assert_passed(results):
    assert any(result.limit is not None for result in results)
    assert [result for result in results if not result.passed] == []


@pytest.mark.parametrize(
    "check",
    [
        textbook.equations,
        exact_flows.bjorken,
        exact_flows.gubser,
        exact_flows.energy_balance,
        exact_flows.entropy_balance,
        hadronisation.direct_sum,
        hadronisation.monte_carlo,
        hadronisation.conservation,
    ],
)
def test_against_mathematics(check):
    assert_passed(check())


@pytest.mark.parametrize("check", [equation_of_state.published_tables, music.music])
def test_against_other_codes(check, references):
    assert_passed(check())


def test_corners_of_the_prior():
    assert_passed(prior_scan.summarise(prior_scan.corner_events(2, 0.28), 0.28))


def test_the_gubser_solution_is_the_published_one(references):
    x, y, t, u_x, _, _, _, _, pi_eta = np.loadtxt(references / "reference/gubser/yx_tau2.dat").T
    found_t, found_u, _, pi_bar = exact_flows.gubser_solution(2.0, x, y, 0.2)
    np.testing.assert_allclose(found_t, t, rtol=5e-4)
    np.testing.assert_allclose(found_u, u_x, atol=1e-5)
    np.testing.assert_allclose(pi_bar * 4 * exact_flows.STEFAN_BOLTZMANN * found_t**4, pi_eta, atol=1e-4)
