"""The verdicts and marks of a report, on made-up numbers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hicbayes.report import verdicts
from hicbayes.report.checks import Validation
from hicbayes.report.figures import _ratios
from hicbayes.report.fit import what_sets
from hicbayes.report.style import canvas

SOUND = {"r_hat": 1.002, "ess": 900, "divergences": 0, "trajectories": 4000, "pareto_k": 0.3, "clones": 0}


@pytest.mark.parametrize(
    ("p", "expected"), [(1e-109, "fail"), (np.nan, "fail"), (0.01, "warn"), (0.4, "pass"), (1, "warn")]
)
def test_a_fit_too_bad_fails_and_one_too_good_warns(p, expected):
    fit = SimpleNamespace(diagnostics={"p_value": p, "points": 93, "distance": 100})
    assert verdicts.goodness_of_fit(fit).verdict == expected


@pytest.mark.parametrize(
    ("change", "unsampled", "expected", "words"),
    [
        ({}, 0, "pass", "One mode"),
        ({"divergences": 100}, 0, "warn", "100 of 4000"),
        ({"divergences": 1000}, 0, "fail", "1000 of 4000"),
        ({"pareto_k": 0.9}, 0, "warn", "k = 0.90"),
        ({"clones": 1}, 0, "warn", "restarted"),
        ({}, 0.3, "fail", "70%, 30%"),
    ],
)
def test_agreeing_chains_are_not_enough(change, unsampled, expected, words):
    modes = pd.DataFrame({"weight": [1 - unsampled, unsampled], "sampled": [True, False]})
    found = verdicts.convergence(SimpleNamespace(diagnostics=SOUND | change, group=lambda name: modes))
    assert found.verdict == expected
    assert words in found.words


def closure_of(coverage, pull=1.0, hydro=()):
    table = pd.DataFrame({"sigma_th": 0.1, "truths": 100, "coverage_90": coverage})
    apart = pd.DataFrame({"truths": 20, "coverage_90": hydro})
    return verdicts.closure(Validation(table, 120, 0, pd.Series([pull]), [], apart)).verdict


def test_closure_passes_calibrated_analyses_and_fails_overconfident_ones():
    rng = np.random.default_rng(1)
    calibrated = [closure_of(rng.binomial(100, 0.9, 15) / 100) for _ in range(200)]
    assert calibrated.count("pass") >= 185
    assert closure_of([0.9] * 14 + [0.7]) == closure_of([0.9] * 15, pull=3) == "fail"
    assert [closure_of([0.9] * 15, hydro=[0.9] * 14 + [least]) for least in (0.8, 0.5)] == ["pass", "fail"]
    assert verdicts.closure(None).verdict == "not run"


@pytest.mark.parametrize(
    ("posterior", "expected"),
    [
        (stats.uniform(), "prior"),
        (stats.norm(0.5, 0.1), "data"),
        (stats.norm(0.03, 0.01), "data"),
        (stats.halfnorm(0, 0.01), "lower edge"),
        (stats.beta(6, 1), "upper edge"),
    ],
)
def test_a_parameter_that_the_prior_sets_is_marked(posterior, expected):
    assert what_sets(*posterior.ppf([0.5, 0.05, 0.95]), 0, 1) == expected


def test_ratios_are_of_the_median_and_one_wild_point_does_not_flatten_them():
    ratio, low = np.r_[np.linspace(0.9, 1.1, 8), 40], np.arange(9) * 5.0
    rows = pd.DataFrame({"centrality_low": low, "centrality_high": low + 5, "median": 2 * ratio, "measured": 2.0})
    _ratios(axes := canvas(3, 3).subplots(), rows.assign(observable="v2_2"), ["v2_2"], 0.2)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), ratio)
    assert axes.get_ylim()[1] < 1.5
    assert [text.get_text() for text in axes.texts] == ["40"]
