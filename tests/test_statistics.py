"""The design, the emulator, the likelihood and the sampler."""

from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

import arviz
import gpytorch
import jax
import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from hicbayes.config import Campaign, Emulator, Likelihood, Posterior, load
from hicbayes.design import latin_hypercube, samples_of
from hicbayes.design.placement import covering
from hicbayes.emulator.fitting import evidence_loss, fit, hyperparameters, tune
from hicbayes.emulator.prediction import Coordinates, emulate, on_held_out, predict, processes, summarise, to_data
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.analysis import Analysis, Emulation
from hicbayes.inference.approximation import Plain, Typical, approximate
from hicbayes.inference.approximation import log_likelihood as approximate_likelihood
from hicbayes.inference.closure import pseudo_data
from hicbayes.inference.evidence import log_evidence
from hicbayes.inference.goodness import goodness
from hicbayes.inference.likelihood import Target
from hicbayes.inference.posterior import NotConverged, sample
from hicbayes.inference.predictive import predictive_groups
from hicbayes.inference.problem import Problem, exact
from hicbayes.inference.sampler import Chains, Draws, pareto_k, regroup
from hicbayes.observables.errors import Comparison, Error, errors_dataset
from hicbayes.physics.parameters import Parameter, ParameterSpace
from hicbayes.physics.priors import density, from_unit_cube, prior_box, to_unit_cube
from hicbayes.support.errors import HicbayesError

SPACE, PRIORS = Campaign().space, Campaign().all_priors


def test_the_design_is_a_latin_hypercube_that_fills_space():
    unit = to_unit_cube(latin_hypercube(PRIORS, 60, [1]).design.values, PRIORS)
    assert (np.sort((60 * unit).astype(int), axis=0) == np.arange(60)[:, None]).all()
    plain = [stats.qmc.discrepancy(stats.qmc.LatinHypercube(15, rng=i).random(60)) for i in range(20)]
    assert stats.qmc.discrepancy(unit) < min(plain)


def test_the_closed_form_of_the_evidence_and_its_gradient_are_gpytorchs():
    rng = np.random.default_rng(1)
    process = tune(rng.random((40, 3)), rng.normal(size=40), 2)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)
    expected = -evidence(process(*process.train_inputs), process.train_targets)
    gradients = torch.autograd.grad(expected, list(process.parameters()))
    process.zero_grad()
    assert evidence_loss(process).item() + np.log(2 * np.pi) / 2 == pytest.approx(expected.item(), rel=1e-10)
    torch.testing.assert_close([one.grad for one in process.parameters()], list(gradients), rtol=1e-7, atol=1e-11)


def test_the_stored_arrays_predict_what_gpytorch_does():
    rng = np.random.default_rng(1)
    x, new = rng.random((60, 3)), rng.random((9, 3))
    z = np.sin(4 * x[:, 0]) * x[:, 1] + rng.normal(0, 0.02, 60)
    process = tune(x, z, 20).eval()
    with torch.no_grad(), gpytorch.settings.fast_computations(False, False, False):
        expected = process.likelihood(process(torch.tensor(new)))
    tuned = {
        name: (("component", "variable")[: np.ndim(v) + 1], [v])
        for name, v in hyperparameters(process)._asdict().items()
    }
    tuned |= {"derived_lengthscale": (("component", "derived"), [[]]), "sampling_noise": ("component", [0])}
    space = ParameterSpace(tuple(Parameter(name, 0, (0, 1)) for name in "abc"))
    arrays = {"inputs": (("point", "variable"), x), "targets": (("component", "point"), [z]), **tuned}
    gp = processes(xr.Dataset(arrays, attrs={"space": space.to_json()}))
    np.testing.assert_allclose(gp.mean(new)[:, 0], expected.mean, atol=1e-7)
    np.testing.assert_allclose(gp.variance(new)[:, 0], expected.variance, rtol=1e-5)


@pytest.fixture(scope="module")
def toy():
    """Observables that depend on three parameters, around the Xe+Xe data, with a made-up numerical error."""
    data, rng = measurements("XeXe5440"), np.random.default_rng(1)
    data = data.isel(datum=data.fitted.values)
    mixing = rng.normal(0, 0.3, (3, 40))

    def model(points):
        x = to_unit_cube(points, PRIORS) - 0.5
        return np.log(data.value.values) + np.column_stack([x[:, 0], np.sin(3 * x[:, 3]), x[:, 0] * x[:, 12]]) @ mixing

    design, wiggle = latin_hypercube(PRIORS, 120, [1]), rng.normal(0, 0.02, (40, 5))
    observables = design.assign_coords(data.coords).assign(
        value=(("point", "datum"), np.exp(model(design.design.values))),
        held_out=("point", np.arange(120) >= 100),
        bias=(("source", "datum"), rng.normal(0, 0.01, (1, 40))),
        covariance=(("source", "datum", "other_datum"), [wiggle @ wiggle.T]),
    )
    return model, data, observables, fit(observables, SPACE, Emulator())


@pytest.mark.parametrize("viscosity", ["paper", "duke", "jetscape"])
def test_the_chains_have_a_gradient_at_the_corners_of_the_prior_in_single_precision(viscosity):
    space, rng = load(settings={"model.viscosity": viscosity}).space, np.random.default_rng(1)
    coordinates = Coordinates.around(x := rng.random((500, len(space.variables))), space)
    gradient = jax.jit(jax.grad(lambda x: coordinates.of(x, jax.numpy).sum()))(x.round().astype(np.float32))
    assert np.isfinite(gradient).all()


def test_the_emulator_finds_the_components_and_learns_them(toy):
    model, _, observables, emulator = toy
    unseen = observables.design.values[100:]
    assert dict(emulator.targets.sizes) == {"component": 3, "point": 100}
    np.testing.assert_allclose(emulate(emulator, unseen)[0], model(unseen), atol=0.005)


def analysis_of(toy, copies=1, **settings):
    _, data, observables, emulator = toy
    systems = {f"copy{i}": Emulation(emulator, observables, observables, data, 0.04) for i in range(copies)}
    return Analysis(systems, PRIORS, Likelihood(variance=0.999, **settings))


def log_likelihood(analysis, x, sigma_th=0.1):
    return exact(analysis.model(), analysis.target(sigma_th), x[None])[1, 0]


def textbook_terms(toy, point):
    """The residual, the emulator's covariance, and the numerical one."""
    _, data, observables, emulator = toy
    gp = processes(emulator)
    loadings = np.sqrt(gp.variance(to_unit_cube(point, PRIORS)[None])).T * to_data(emulator)
    return (
        emulate(emulator, point[None])[0][0] - observables.bias.values[0] - np.log(data.value.values),
        loadings.T @ np.corrcoef(gp.leave_one_out_pulls()) @ loadings,
        observables.covariance.values[0] + np.diag(emulator.truncation.values**2),
    )


def test_the_likelihood_is_eq_23_in_the_space_of_the_components(toy):
    _, data, observables, emulator = toy
    point, v_k = observables.design.values[100], emulator.axes.values.T / emulator.scale.values[:, None]
    residual, emulated, numerical = textbook_terms(toy, point)
    covariance = np.diag((data.error / data.value).values ** 2 + 0.1**2) + emulated + numerical
    expected = stats.multivariate_normal(cov=v_k.T @ covariance @ v_k).logpdf(residual @ v_k)
    assert log_likelihood(analysis_of(toy), to_unit_cube(point, PRIORS)) == pytest.approx(expected, abs=1e-6)


def test_every_term_of_the_error_model_against_explicit_loops(toy):
    _, data, observables, _ = toy
    settings = {"theory_length": 25, "theory_shared": 0.3, "theory_fitted": 0.5, "systematic_length": 40}
    analysis = analysis_of(toy, space="observables", nonflow=0.1, saturation_error=True, **settings)
    point, g, sigma_th = observables.design.values[100], {"v2_2": 0.03, "v3_2": 0.02, "v4_2": 0.01}, 0.15
    residual, emulated, numerical = textbook_terms(toy, point)
    covariance, rows = emulated + numerical, list(analysis.points.itertuples())
    for i, a in enumerate(rows):
        v_n = np.exp(residual[i] + observables.bias.values[0, i]) * a.value
        residual[i] += np.log(np.sqrt(v_n**2 + g.get(a.observable, 0) / a.multiplicity) / v_n)
        covariance[i, i] += (a.error**2 - a.systematic**2) / a.value**2
        for j, b in enumerate(rows):
            distance = abs(a.centrality_low + a.centrality_high - b.centrality_low - b.centrality_high) / 2
            if a.observable == b.observable:
                covariance[i, j] += sigma_th**2 * (0.3 + 0.7 * np.exp(-distance / 25))
                covariance[i, j] += a.systematic / a.value * b.systematic / b.value * np.exp(-distance / 40)
                covariance[i, j] += 0.04**2 * (a.observable == "dNch_deta")
    assert list(analysis.priors)[15:] == ["nonflow_2", "nonflow_3", "nonflow_4", "sigma_th"]
    np.testing.assert_allclose(analysis.points.multiplicity[:9], data.value[:9], rtol=0.1)
    x = np.r_[to_unit_cube(point, PRIORS), np.array(list(g.values())) / 0.1, sigma_th / 0.5]
    expected = stats.multivariate_normal(cov=covariance).logpdf(residual)
    assert log_likelihood(analysis, x) == pytest.approx(expected, abs=1e-6)


def test_an_unknown_numerical_error_never_enters_the_likelihood(toy):
    model, data, observables, emulator = toy
    observables = observables.assign(bias=observables.bias.where(observables.centrality_low != 5))
    with pytest.raises(HicbayesError, match="dNch_deta from 5% has too few full events"):
        analysis_of((model, data, observables, emulator)).target(0.1)


def test_chains_on_a_sketch_give_the_exact_posterior_under_priors_of_any_shape(toy):
    """Against plain importance sampling from the design's box, with scipy's densities of the priors."""
    shapes = {"k_sat": {"distribution": "normal", "mean": 0.5, "sd": 0.2}, "p_h": {"distribution": "log-uniform"}}
    priors = load(
        settings={"priors": shapes | {"t_chem": [0.14, 0.16]}, "design.ranges.t_chem": [0.135, 0.165]}
    ).all_priors
    analysis, x = analysis_of(toy, copies=2), np.random.default_rng(1).random((60_000, 15))
    target, p = analysis.target(0.15), SPACE.columns(from_unit_cube(x, PRIORS))
    tree = sample(replace(analysis, physical_priors=priors).model(), target, priors, Posterior(), [1])
    found = to_unit_cube(samples_of(tree, priors), PRIORS)
    weights = softmax(exact(analysis.model(), target, x)[1])
    weights *= np.ravel(stats.norm.pdf(p.k_sat, 0.5, 0.2) / p.p_h * (abs(p.t_chem - 0.15) < 0.01))
    weights /= weights.sum()
    assert found[:, 0].std() < 0.2  # the data say something
    np.testing.assert_allclose(found.mean(axis=0), weights @ x, atol=0.025)
    np.testing.assert_allclose(found.std(axis=0), np.sqrt(weights @ (x - weights @ x) ** 2), rtol=0.07)


@given(st.floats(0.1, 1.1), st.floats(0.02, 1), st.floats(0.001, 0.999))
def test_a_prior_is_scipys_distribution_cut_to_its_range(mean, sd, level):
    prior = load(settings={"priors.k_sat": {"distribution": "norm", "loc": mean, "scale": sd + 0.02}}).all_priors[
        "k_sat"
    ]
    cut = stats.truncnorm((0.2 - mean) / (sd + 0.02), (1 - mean) / (sd + 0.02), mean, sd + 0.02)
    value = from_unit_cube(np.array([level]), {"k_sat": prior})
    np.testing.assert_allclose([value, to_unit_cube(value, {"k_sat": prior})], [[cut.ppf(level)], [level]], atol=1e-4)
    np.testing.assert_allclose(density(np.r_[value, 1.1], prior), [*cut.pdf(value), 0], rtol=1e-3)


def test_the_noise_of_the_training_points_is_no_error_of_the_emulator(toy):
    model, _, exact_values, _ = toy
    noise = np.random.default_rng(2).normal(0, 0.05, exact_values.value.shape)
    observables = exact_values.assign(
        value=exact_values.value * np.exp(noise), noise=(("datum", "other_datum"), 0.05**2 * np.eye(40))
    )
    emulator, unseen = fit(observables, SPACE, Emulator()), latin_hypercube(PRIORS, 200, [5]).design.values
    mean, error = emulate(emulator, unseen)
    miss, stated = (np.sqrt(np.mean(one**2)) for one in (mean - model(unseen), error))
    assert emulator.sizes["component"] == 3
    assert miss < 0.02
    assert 0.6 < miss / stated < 1.5
    mean, truth, error = on_held_out(emulator, observables)
    assert np.std((mean - truth) / error) == pytest.approx(1, abs=0.12)


def test_replicas_of_the_data_have_the_mean_and_the_covariance_of_the_likelihood(toy):
    _, data, observables, _ = toy
    point, analysis = observables.design.values[100], analysis_of(toy)
    residual, emulated, numerical = textbook_terms(toy, point)
    covariance = np.diag((data.error / data.value).values ** 2 + 0.02**2) + emulated + numerical
    draws, coords = np.tile(to_unit_cube(point, PRIORS), (4000, 1)), {"chain": [0, 1], "draw": np.arange(2000)}
    groups = predictive_groups(analysis, analysis.model(), 0.02, draws, coords, [1])
    ratios = np.log(groups["posterior_predictive"].value / groups["observed_data"].value).values.reshape(4000, -1)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (ratios - residual).T)
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(whitened), np.eye(40), atol=0.1)


def test_a_truth_from_full_hydrodynamics_has_the_networks_real_error_and_its_own_noise(toy):
    model, data, observables, emulator = toy
    none, numerical = np.zeros((1, 40, 40)), observables.covariance.values
    bias = np.vstack([np.zeros(40), observables.bias])
    errors = errors_dataset(
        dict(zip(("sampling", "surrogate"), map(Error, bias, [*none, *numerical]), strict=True)), []
    )
    analysis = analysis_of((model, data, observables.drop_dims("source").merge(errors), emulator), space="observables")
    error, correlation = np.linspace(0.01, 0.05, 40), 0.5 * (1 + np.eye(40))
    check = Comparison(np.ones(40), np.r_[np.full(39, 1.07), np.nan], correlation * np.outer(error, error))
    errors = errors_dataset({"sampling": Error(bias[0], none[0]), "paired": Error(bias[0], 9 * correlation)}, [check])
    truths = {"copy0": observables.isel(point=[5, 5, 0]).drop_dims("source").merge(errors)}
    network, hydro = (pseudo_data(analysis, truths, number, 0, np.random.default_rng(1)) for number in (0, 1))
    np.testing.assert_allclose(hydro.z - network.z, np.r_[np.full(39, 0.07), 0] + bias[1], atol=1e-12)
    added = hydro.covariance - network.covariance - numerical[0]
    np.testing.assert_allclose(added[:39, :39], check.covariance[:39, :39], atol=1e-12)
    assert added[39, 39] > 10


def test_the_goodness_of_fit_sees_what_the_projection_drops(toy):
    _, data, observables, _ = toy
    point = observables.design.values[100]
    residual, emulated, numerical = textbook_terms(toy, point)
    covariance = np.diag((data.error / data.value).values ** 2 + 0.1**2) + emulated + numerical
    analysis = analysis_of(toy)
    found = goodness(analysis, analysis.model(), 0.1, to_unit_cube(point, PRIORS)[None])
    assert analysis.projection.shape == (40, 3)
    np.testing.assert_allclose(found.distance, residual @ np.linalg.solve(covariance, residual), rtol=1e-6)
    np.testing.assert_allclose(found.pull, residual / np.sqrt(np.diag(covariance)), rtol=1e-6)


def test_with_a_fitted_theory_error_the_approximation_is_exact_where_it_was_made(toy):
    analysis = analysis_of(toy, space="observables", theory_fitted=0.5)
    problem, position = Problem(analysis.model(), analysis.target(0), np.eye(16)), np.linspace(-1, 1, 16)[None]
    other = position - 3 * np.eye(16)[-1]  # any theory uncertainty
    mean_alone = Plain(SimpleNamespace(mean=lambda x, xp: problem.model.mean(x)))
    found = approximate_likelihood(approximate(problem, mean_alone, Typical.among(problem, position)), other, np)
    np.testing.assert_allclose(found, exact(problem.model, problem.target, problem.point(other))[1], rtol=1e-7)


@pytest.mark.parametrize("value", [1.01, 0.19, np.nan])
def test_an_emulator_never_extrapolates(toy, value):
    _, _, observables, emulator = toy
    points = observables.design.values[:3].copy()
    points[1, 0] = value
    with pytest.raises(HicbayesError, match=r"k_sat = \S+ is outside the range 0\.2 to 1"):
        predict(emulator, observables, points)
    with pytest.raises(HicbayesError, match="outside the range"):
        Analysis(analysis_of(toy).systems, PRIORS | {"k_sat": (0.1, 1)}, Likelihood()).model()


def test_a_prediction_covers_both_the_points_and_their_errors():
    spread = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    value = np.hstack([5 * np.exp(0.3 * spread), 0.3 * spread])
    columns = {"value": value, "error": np.column_stack([0.4 * value[:, 0], np.full(2000, 0.4)])}
    index = {"observable": ("datum", ["dNch_deta", "nsc_4_2"]), "logarithmic": ("datum", [True, False])}
    found = summarise(xr.Dataset({key: (("point", "datum"), own) for key, own in columns.items()}, index))
    end = stats.norm(0, 0.5).ppf(0.95)
    expected = [[5 * np.exp(-end), -end], [5, 0], [5 * np.exp(end), end]]
    np.testing.assert_allclose([found.q05, found.value, found.q95], expected, atol=0.01)
    assert found.error[1] == pytest.approx(0.5, rel=1e-3)


def test_the_emulators_points_reach_into_the_tails():
    low, high = prior_box(PRIORS)
    x = np.random.default_rng(1).normal(0.5, 0.03, (1000, 15))
    x[[900, 901, 902], [0, 3, 8]] += 0.4  # in K_sat, and in each viscosity
    chosen = covering(low + x * (high - low), SPACE, 20)
    assert chosen[:10] == list(range(10))
    assert len(set(chosen)) == 20
    assert {900, 901, 902} < set(chosen)


def test_an_emulator_used_twice_makes_the_same_error_twice(toy):
    covariance = next(analysis_of(toy, copies=2).model().covariance(np.full((1, 15), 0.3)))
    np.testing.assert_allclose(covariance, np.tile(covariance[:3, :3], (2, 2)), rtol=1e-8)


class Line(NamedTuple):
    """Measures the first parameter, with a variance that grows along it."""

    growth: float

    def mean(self, x, xp=np):
        return x[..., :1]

    def covariance(self, x):
        return self.growth * x[..., :1, None] ** 2


class Repeated(NamedTuple):
    gain: np.ndarray

    def mean(self, x, xp=np):
        return x[..., :1] * self.gain

    def covariance(self, x):
        return np.zeros((len(x), len(self.gain), len(self.gain)))


TWO_FREE = {name: prior if name in ("k_sat", "sigma_n") else (prior[1],) * 2 for name, prior in PRIORS.items()}
LINE_TARGET = Target(np.array([0.2]), np.array([[0.1**2]]))


@pytest.fixture(scope="module")
def tree():
    return sample(Line(0.03), LINE_TARGET, TWO_FREE, Posterior(draws=4000), [1], space=SPACE)


def test_lp_and_energy_mean_what_arviz_expects(tree):
    x, y = (tree["posterior"].k_sat.values - 0.2) / 0.8, (tree["posterior"].sigma_n.values - 0.35) / 0.25
    density = stats.norm(x, np.sqrt(0.1**2 + 0.03 * x**2)).pdf(0.2) * x * (1 - x) * y * (1 - y)
    np.testing.assert_allclose(tree["sample_stats"].lp, np.log(density), atol=1e-6)
    kinetic = (tree["sample_stats"].energy + tree["sample_stats"].lp).values.ravel()
    np.testing.assert_allclose(np.quantile(kinetic, [0.1, 0.5, 0.9]), stats.expon.ppf([0.1, 0.5, 0.9]), rtol=0.1)
    assert (arviz.bfmi(tree)["energy"] > 0.5).all()
    assert (tree.trajectories, tree.clones) == (16_000, 0)


def test_the_sampler_gives_the_exact_posterior(tree):
    x = np.linspace(0, 1, 2001)
    cumulative = np.cumsum(stats.norm(x, np.sqrt(0.1**2 + 0.03 * x**2)).pdf(0.2))
    quantiles, posterior = [0.05, 0.5, 0.95], tree["posterior"]
    expected = 0.2 + 0.8 * np.interp(quantiles, cumulative / cumulative[-1], x)
    np.testing.assert_allclose(np.quantile(posterior.k_sat, quantiles), expected, atol=0.008)
    np.testing.assert_allclose(np.quantile(posterior.sigma_n, quantiles), 0.35 + 0.25 * np.array(quantiles), atol=0.008)
    assert (posterior.t_chem == 0.165).all()
    assert (posterior.c_kn == 15 * 0.22).all()


class TwoWells(NamedTuple):
    """On JAX, where the chains move, it is zero at x = 0.25 and at 0.75. The model itself is lifted at the second."""

    lift: float

    def mean(self, x, xp=np):
        x = x[..., :1]
        return 100 * (x - 0.25) * (x - 0.75) + (xp is np) * self.lift * (x > 0.5)

    def covariance(self, x):
        return np.zeros((len(x), 1, 1))


def test_a_mode_of_the_sketch_alone_gets_no_weight():
    target, settings = Target(np.zeros(1), np.array([[0.1**2]])), Posterior(chains=2, warmup=100)
    one_in_each = np.array([[0.25]] + [[0.75]] * 63)
    x = sample(TwoWells(7.0), target, {"x": (0, 1)}, settings, [1], candidates=one_in_each)["posterior"].x
    assert (x.mean(), x.std()) == pytest.approx((0.25, 0.1 / 50), abs=3e-4)


def test_a_chain_without_weight_is_cloned_and_counted():
    log_weight = np.array([0.1, -300, -0.2])[:, None] * np.ones(8)
    chains, clones = regroup(Chains(np.arange(3), *[None] * 4), Draws(None, log_weight, *[None] * 5))
    assert (chains.position.tolist(), clones) == ([0, 0, 2], 1)


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_the_pareto_k_of_pareto_weights(shape):
    weights = stats.pareto(1 / shape).rvs((4, 25_000), np.random.default_rng(1))
    assert pareto_k(np.log(weights)) == pytest.approx(shape, abs=0.15)


class Fork(NamedTuple):
    """Fits at x = 0.3 and at 0.7, where y is measured four times as well. Three more parameters are linear."""

    gain: float

    def mean(self, x, xp=np):
        first, second, rest = x[..., :1], x[..., 1:2], x[..., 2:]
        sharpness = 1 + self.gain * (first - 0.3) / 0.4
        return xp.concatenate([10 * (first - 0.3) * (first - 0.7), (second - 0.5) * sharpness, rest - 0.5], axis=-1)

    def covariance(self, x):
        return np.zeros((len(x), 5, 5))


def test_each_mode_is_found_from_the_prior_and_gets_its_weight():
    arguments = Fork(3.0), Target(np.zeros(5), 0.02**2 * np.eye(5)), dict.fromkeys("xyabc", (0, 1))
    tree = sample(*arguments, Posterior(), [1], candidates=np.tile([0.7, 0.5, 0.5, 0.5, 0.5], (20, 1)))
    x = np.linspace(0.25, 0.75, 5001)  # the other four integrate to 1, but for the sharpness
    density = stats.norm(0, 0.02).pdf(10 * (x - 0.3) * (x - 0.7)) / (1 + 7.5 * (x - 0.3))
    weight = density[x < 0.5].sum() / density.sum()
    assert tree["modes"].weight.values == pytest.approx([weight, 1 - weight], abs=0.02)
    assert (tree["posterior"].x < 0.5).mean() == pytest.approx(weight, abs=0.03)
    draws, modes = samples_of(tree, "xyabc"), np.ravel(tree["sample_stats/mode"])
    value, error = log_evidence(*arguments, [1], draws, modes)
    assert abs(value - np.log(np.trapezoid(density, x))) < 4 * error < 0.2


def test_the_sampler_fits_a_theory_uncertainty():
    """Twelve measurements of one number, with an unknown scatter."""
    z, x, s = np.random.default_rng(1).normal(0.5, 0.2, 12), np.linspace(0, 1, 401), np.linspace(0, 1, 1001)[:, None]
    density = stats.norm(x[..., None], np.hypot(0.05, 0.6 * s[..., None])).pdf(z).prod(axis=-1).sum(axis=1)
    target = Target(z, 0.05**2 * np.eye(12), 0.6**2 * np.eye(12))
    tree = sample(Repeated(np.ones(12)), target, {"mean": (0, 1), "sigma_th": (0, 0.6)}, Posterior(draws=4000), [1])
    expected = 0.6 * np.interp([0.05, 0.5, 0.95], np.cumsum(density) / density.sum(), s[:, 0])
    np.testing.assert_allclose(np.quantile(tree["posterior"].sigma_th, [0.05, 0.5, 0.95]), expected, rtol=0.03)


def test_unconverged_chains_give_no_posterior():
    with pytest.raises(NotConverged, match="not converged"):
        sample(Line(0.03), LINE_TARGET, TWO_FREE, Posterior(chains=2, warmup=50, draws=20), [1])
