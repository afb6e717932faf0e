"""The design, the emulator, the likelihood and the sampler."""

from typing import NamedTuple

import gpytorch
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import xarray as xr
from scipy import stats

from hicbayes.config import Campaign, Emulator, Posterior
from hicbayes.design import latin_hypercube, to_unit_cube
from hicbayes.emulator.fitting import fit, hyperparameters, tune
from hicbayes.emulator.prediction import emulate, processes
from hicbayes.errors import HicbayesError
from hicbayes.experiment.measurements import measurements
from hicbayes.inference.likelihood import Target, gaussian_terms, joint_processes, system_target
from hicbayes.inference.posterior import sample

PRIORS = Campaign().priors


def test_the_design_is_a_latin_hypercube_that_fills_space():
    unit = to_unit_cube(latin_hypercube(PRIORS, 60, [1]).design.values, PRIORS)
    assert (np.sort((60 * unit).astype(int), axis=0) == np.arange(60)[:, None]).all()
    plain = [stats.qmc.discrepancy(stats.qmc.LatinHypercube(15, rng=i).random(60)) for i in range(20)]
    assert stats.qmc.discrepancy(unit) < min(plain)


def test_jax_predicts_what_gpytorch_does():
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
    gp = processes(
        xr.Dataset({"inputs": (("point", "variable"), x), "targets": (("component", "point"), [z]), **tuned})
    )
    with jax.enable_x64():
        np.testing.assert_allclose(gp.mean(jnp.asarray(new), jnp)[:, 0], expected.mean, atol=1e-7)
        np.testing.assert_allclose(gp.variance(jnp.asarray(new), jnp)[:, 0], expected.variance, rtol=1e-5)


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
    return model, data, observables, fit(observables, data.fitted.values, PRIORS, Emulator())


def test_the_emulator_finds_the_components_and_learns_them(toy):
    model, _, observables, emulator = toy
    unseen = observables.design.values[100:]
    assert dict(emulator.targets.sizes) == {"component": 3, "point": 100}
    np.testing.assert_allclose(emulate(emulator, unseen)[0], model(unseen), atol=0.005)


def test_the_likelihood_is_eq_23_in_the_space_of_the_components(toy):
    _, data, observables, emulator = toy
    point = observables.design.values[100:101]
    gp, target, x = (
        joint_processes([emulator]),
        system_target(emulator, observables, data, 0.1),
        to_unit_cube(point, PRIORS),
    )
    with jax.enable_x64():
        found = gaussian_terms(gp.mean(x)[0] - target.z, target.covariance + np.diag(gp.variance(x)[0]))[1]
    v_k = emulator.axes.values.T / emulator.scale.values[:, None]
    residual = emulate(emulator, point)[0][0] - observables.bias.values[0] - np.log(data.value.values)
    covariance = np.diag((data.error / data.value).values ** 2 + 0.1**2) + observables.covariance.values[0]
    sigma = v_k.T @ covariance @ v_k + np.diag(gp.variance(x)[0] * emulator.spread.values**2)
    expected = stats.multivariate_normal(cov=sigma).logpdf(residual @ v_k) + np.log(emulator.spread.values).sum()
    assert float(found) == pytest.approx(expected, abs=1e-6)


class Line(NamedTuple):
    """Measures the first parameter, with a variance that grows along it."""

    growth: float

    def mean(self, x, xp):
        return x[..., :1]

    def covariance(self, x, xp):
        return self.growth * x[..., :1, None] ** 2


TWO_FREE = {name: prior if name in ("k_sat", "sigma_n") else (prior[1],) * 2 for name, prior in PRIORS.items()}
LINE_TARGET = Target(np.array([0.2]), np.array([[0.1**2]]))


def test_the_sampler_gives_the_exact_posterior():
    tree = sample(Line(0.03), LINE_TARGET, TWO_FREE, Posterior(draws=4000), [1])
    x = np.linspace(0, 1, 2001)
    cumulative = np.cumsum(stats.norm(x, np.sqrt(0.1**2 + 0.03 * x**2)).pdf(0.2))
    quantiles, posterior = [0.05, 0.5, 0.95], tree["posterior"]
    expected = 0.2 + 0.8 * np.interp(quantiles, cumulative / cumulative[-1], x)
    np.testing.assert_allclose(np.quantile(posterior.k_sat, quantiles), expected, atol=0.008)
    np.testing.assert_allclose(np.quantile(posterior.sigma_n, quantiles), 0.35 + 0.25 * np.array(quantiles), atol=0.008)
    assert (posterior.t_chem == 0.165).all()
    assert (posterior.c_kn == 15 * 0.22).all()


def test_unconverged_chains_give_no_posterior():
    with pytest.raises(HicbayesError, match="not converged"):
        sample(Line(0.03), LINE_TARGET, TWO_FREE, Posterior(chains=2, warmup=50, draws=20), [1])
