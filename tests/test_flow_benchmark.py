"""The synthetic benchmark of conditional inference."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import integrate, optimize, stats

from hicbayes.cli import main
from hicbayes.flow_benchmark.correlations import four_particle, pair_target, two_particle
from hicbayes.flow_benchmark.events import as_events, draw_tracks, freeze, generate, read_frozen
from hicbayes.flow_benchmark.fits import coverage
from hicbayes.flow_benchmark.grid import grid_posterior, intervals
from hicbayes.flow_benchmark.response import PairModel
from hicbayes.inference.likelihood import Target
from hicbayes.support.errors import HicbayesError

ROOT = Path(__file__).parents[1]


def expected_pairs(c_eta, kappa_0):
    d, classes = 8 / (128 * 127), [(3.5, 0.22, 0.12), (2.8, 0.31, 0.15), (2.2, 0.41, 0.18)]
    v = np.array([kappa_0 * row[n - 1] * np.exp(-(n**2) * c_eta / row[0]) for row in classes for n in (2, 3)])
    return v**2 + d * (1 - v**2)


def test_the_estimators_equal_loops_over_distinct_tracks():
    phi = np.random.default_rng(1).uniform(0, 2 * np.pi, (2, 2, 7))
    phi[..., 1] = phi[..., 0]  # the tracks of a doublet are distinct
    events = as_events(np.exp(1j * phi))
    for group, event, harmonic in np.ndindex(2, 2, 2):
        phases = (2 + harmonic) * phi[group, event]
        two = np.mean([np.cos(a - b) for a, b in itertools.permutations(phases, 2)])
        four = np.mean([np.cos(a + b - c - d) for a, b, c, d in itertools.permutations(phases, 4)])
        assert two_particle(events)[group, event, harmonic] == pytest.approx(two, abs=1e-12)
        assert four_particle(events)[group, event, harmonic] == pytest.approx(four, abs=1e-12)


def test_tracks_have_four_doublets_and_one_random_plane():
    tracks = draw_tracks(np.array([0.2, 0.1]), 4000, np.random.default_rng(1))
    assert tracks.shape == (4000, 128)
    assert {len(set(event)) for event in tracks[:50]} == {124}
    for n in (2, 3):
        assert abs((tracks**n).mean()) < 4 * 0.25 / np.sqrt(4000)
    # Five distinct tracks give v_2^3 v_3^2 cos 6(Psi_2 - Psi_3).
    q = [(tracks[:, 4 + 24 * i : 28 + 24 * i] ** n).mean(axis=1) for i, n in enumerate((2, 2, 2, -3, -3))]
    mixed = np.prod(q, axis=0).real
    assert abs(mixed.mean() - 0.2**3 * 0.1**2) < 4 * stats.sem(mixed) < 0.2**3 * 0.1**2


def test_the_target_holds_the_planted_correlations_and_a_block_covariance():
    events = generate(1)
    target, pairs = pair_target(events, 0.00012), two_particle(events)
    assert pairs.shape == (3, 1500, 2)
    expected = 0.00012**2 * np.eye(6)
    for group, a, b in np.ndindex(3, 2, 2):
        deviations = pairs[group] - pairs[group].mean(axis=0)
        expected[2 * group + a, 2 * group + b] += sum(row[a] * row[b] for row in deviations) / (1500 * 1499)
    np.testing.assert_allclose(target.covariance, expected, rtol=1e-10)
    assert (np.abs(target.z - expected_pairs(0.16, 0.34)) < 4 * np.sqrt(np.diag(expected))).all()


def test_the_grid_equals_adaptive_quadrature():
    likelihood = stats.multivariate_normal(expected_pairs(0.1, 0.3), 0.0005**2 * (np.eye(6) + 0.3))

    def integral(power=0, up_to=0.35):
        def integrand(kappa_0, c_eta):
            return c_eta**power * likelihood.pdf(expected_pairs(c_eta, kappa_0))

        return integrate.dblquad(integrand, 0.03, up_to, 0.25, 0.44, epsrel=1e-4)[0]

    posterior, whole = grid_posterior(PairModel(), Target(likelihood.mean, likelihood.cov)), integral()
    c_eta = intervals(posterior).loc["c_eta"]
    assert posterior.density.shape == (97, 65)
    assert float(posterior.log_evidence) == pytest.approx(np.log(whole / (0.32 * 0.19)), abs=2e-3)
    assert c_eta["mean"] == pytest.approx(integral(power=1) / whole, abs=2e-4)
    assert [integral(up_to=end) / whole for end in (c_eta.q05, c_eta.q95)] == pytest.approx([0.05, 0.95], abs=2e-3)


def test_the_intervals_cover_the_planted_values():
    assert coverage(200, seed=1).between(0.85, 0.97).all()


def test_frozen_events_are_neither_replaced_nor_changed_unnoticed(tmp_path):
    freeze(store := tmp_path / "events.zarr", 3)
    freeze(store, 4)
    np.testing.assert_array_equal(read_frozen(store, 3).q_vector, generate(3).q_vector)
    with pytest.raises(SystemExit, match="frozen with seed 3, not 4"):
        main(["flow-benchmark", "--out", str(tmp_path), "--seed", "4"])
    with pytest.raises(SystemExit, match="seed"):
        main(["flow-benchmark", "--out", str(tmp_path / "other"), "--seed", "-1"])
    zarr.open_array(store / "q_vector", mode="r+")[1, 2, 0] += 1e-9
    with pytest.raises(HicbayesError, match="content hash"):
        read_frozen(store, 3)


def test_snakemake_never_plans_to_replace_frozen_events(tmp_path):
    def planned():
        command = [sys.executable, "-m", "snakemake", "flow_benchmark", "--dry-run", "--forceall", "-d", tmp_path]
        command += ["--configfile", ROOT / "config" / "quick.yaml"]
        return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout

    assert "flow_benchmark_events" in planned()
    freeze(tmp_path / "results" / "flow-benchmark" / "events.zarr", 1)
    assert "flow_benchmark_events" not in planned()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    main(["flow-benchmark", "--out", str(out := tmp_path_factory.mktemp("benchmark"))])
    return out


def test_each_assumption_moves_the_viscosity_its_own_way(folder):
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary) == ["scenario", "parameter", "mean", "q05", "q95"]
    assert set(summary.parameter) == {"c_eta", "kappa_0"}
    c_eta = summary.query("parameter == 'c_eta'").set_index("scenario")
    shift, width = c_eta["mean"] - c_eta["mean"].reference, c_eta.q95 - c_eta.q05
    # The figures of the text, whose events are another sample.
    assert width.reference == pytest.approx(0.2367 - 0.1267, rel=0.25)
    assert shift.larger_ellipticity == pytest.approx(0.2118 - 0.1823, rel=0.4)
    assert shift.ignore_nonflow == pytest.approx(0.1406 - 0.1823, rel=0.4)
    assert shift.uniformly_larger_ellipticity < 0
    assert width.larger_discrepancy > width.reference
    assert (folder / "scenarios.png").stat().st_size


def test_a_finer_grid_nuts_and_smc_agree_with_the_grid(folder):
    checks = pd.read_csv(folder / "checks.csv")
    sigma = (checks.q95 - checks.q05) / 3.29
    assert (checks.refinement_shift / sigma).between(1e-9, 0.02).all()
    # A Gaussian's 5% quantile has 2.1 times the sampling error of its mean.
    for name, factor in {"mean": 1, "q05": 2.1, "q95": 2.1}.items():
        assert (abs(checks[f"nuts_{name}"] - checks[name]) < 4 * factor * sigma / np.sqrt(checks.nuts_ess)).all()
    assert (abs(checks.smc_log_evidence - checks.log_evidence) < 4 * checks.smc_error).all()
    assert (checks.smc_error < 0.05).all()


def test_the_goodness_of_fit_is_that_of_least_squares(folder):
    target = pair_target(read_frozen(folder / "events.zarr", 1), 0.00012)
    whitening = np.linalg.inv(np.linalg.cholesky(target.covariance))
    best = optimize.least_squares(lambda point: whitening @ (expected_pairs(*point) - target.z), [0.16, 0.34])
    reference = pd.read_csv(folder / "checks.csv").iloc[0]
    assert reference.chi2 == pytest.approx(2 * best.cost, abs=0.02)
    assert reference.p_value == pytest.approx(stats.chi2(4).sf(2 * best.cost), abs=0.005)
