"""The log evidence and the Sobol indices, against cases that mathematics solves."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, stats

from hicbayes.emulator.sensitivity import sobol_indices
from hicbayes.inference.evidence import log_evidence
from hicbayes.inference.likelihood import Target
from hicbayes.physics.parameters import Parameter, ParameterSpace
from hicbayes.report.results import SystemResults
from hicbayes.report.sensitivity import drivers
from hicbayes.support.errors import HicbayesError


class Linear(NamedTuple):
    """Its variance grows with the first coordinate."""

    matrix: Any
    growth: float = 0.0

    def mean(self, x, xp=np):
        return x @ self.matrix.T

    def covariance(self, x):
        return self.growth * x[:, :1, None] ** 2 * np.eye(len(self.matrix))


def test_the_evidence_and_its_error_in_15_dimensions():
    """Gaussians of many widths, which the box cuts off, seen through a mixing matrix. A 16th parameter is fixed."""
    rng = np.random.default_rng(1)
    centre, width, mixing = rng.uniform(0, 1, 15), np.geomspace(0.01, 1, 15), rng.normal(size=(15, 15))
    low, high = -centre / width, (1 - centre) / width
    expected = np.log(stats.norm.cdf(high) - stats.norm.cdf(low)).sum() - np.linalg.slogdet(mixing)[1]
    model = Linear(np.insert(mixing, 3, 1, axis=1))
    target = Target(mixing @ centre, mixing * width**2 @ mixing.T)
    priors = {f"p{i}": (2.0, 2.0 if i == 3 else 5.0) for i in range(16)}
    samples = np.insert(stats.truncnorm(low, high, centre, width).rvs((1000, 15), rng), 3, 0, axis=1)
    value, error = np.array([log_evidence(model, target, priors, [seed], samples) for seed in range(30)]).T
    assert error.mean() < 0.05
    assert abs(value.mean() - expected) < 4 * stats.sem(value)
    assert 0.6 < np.sqrt(np.mean((value - expected) ** 2) / np.mean(error**2)) < 1.5


def test_the_evidence_is_that_of_the_exact_likelihood():
    """The variance depends on the point, through both the model and a fitted theory uncertainty."""
    z, rng = np.array([0.1, 0.3, 0.4]), np.random.default_rng(1)

    def likelihood(x, theory):
        variance = 0.03**2 + 0.1 * x**2 + 0.04 * theory**2
        return np.exp(-sum((value - x) ** 2 for value in z) / (2 * variance)) / (2 * np.pi * variance) ** 1.5

    points = rng.random((20_000, 2))
    samples = rng.choice(points, 1000, p=likelihood(*points.T) / likelihood(*points.T).sum())
    model, target = Linear(np.array([[1.0, 0]] * 3), 0.1), Target(z, 0.03**2 * np.eye(3), 0.04 * np.eye(3))
    value, error = log_evidence(model, target, {"x": (0, 1), "theory": (0, 0.5)}, [1], samples)
    assert abs(value - np.log(integrate.dblquad(likelihood, 0, 1, 0, 1)[0])) < 4 * error < 0.3


@pytest.mark.parametrize(
    ("samples", "message"),
    [(np.eye(3), "2 variables"), (np.full((9, 2), 0.3), "vary along"), (2 * np.eye(2), "unit cube")],
)
def test_unusable_draws_are_refused(samples, message):
    with pytest.raises(HicbayesError, match=message):
        log_evidence(Linear(np.eye(2)), Target(np.zeros(2), np.eye(2)), {"a": (0, 1), "b": (0, 1)}, [1], samples)


@pytest.fixture(scope="module")
def emulator():
    """Two components that give Ishigami's function, its two parts, and a constant. The fourth parameter is fixed."""
    x = stats.qmc.Sobol(3, rng=1).random(512)
    a, b, c = np.pi * (2 * x.T - 1)
    index = {
        "observable": ("datum", ["v2_2", "v2_2", "v3_2", "v3_2", "v4_2"]),
        "centrality_low": ("datum", [0.0, 5, 0, 5, 0]),
        "logarithmic": ("datum", [True] * 5),
    }
    variables = {
        "inputs": (("point", "variable"), np.column_stack([x, 0 * a])),
        "targets": (("component", "point"), [np.sin(a) * (1 + 0.1 * c**4) / 2, 7 * np.sin(b) ** 2]),
        "lengthscale": (("component", "variable"), [[0.4, 5, 0.5, 1], [5, 0.15, 5, 1]]),
        "derived_lengthscale": (("component", "derived"), np.empty((2, 0))),
        "sampling_noise": ("component", [0.0, 0]),
        "amplitude": ("component", [100.0, 50]),
        "noise": ("component", [1e-6, 1e-6]),
        "axes": (("component", "datum"), [[1, 1, 1, 0, 0], [1, 0, 0, 1, 0]]),
        "spread": ("component", [2.0, 1]),
        "centre": ("datum", np.arange(5.0)),
        "scale": ("datum", np.arange(1.0, 6)),
    }
    space = ParameterSpace(tuple(Parameter(name, 1, (float(name == "d"), 1)) for name in "abcd"))
    return xr.Dataset(variables, index | {"variable": list("abcd")}, {"space": space.to_json()})


V_1, V_2, V_13 = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 7**2 / 8, 0.1**2 * np.pi**8 * 8 / 225


def test_the_sobol_indices_of_ishigamis_function(emulator):
    indices = sobol_indices(emulator, samples=2**14)
    for name, variances in {"first": [V_1, V_2, 0], "total": [V_1 + V_13, V_2, V_13]}.items():
        found, error = indices[name].values[:3, 0], indices[f"{name}_error"].values[:3, 0]
        # 0.001 allows for the emulator, which is not quite the function.
        assert (np.abs(found - np.array(variances) / (V_1 + V_2 + V_13)) < 4 * error + 0.001).all()
        assert (error < 0.02).all()
        assert (indices[name][3, :4] == 0).all()
        assert indices[name][:, 4].isnull().all()


def test_the_figure_averages_the_fitted_classes_or_else_all(emulator):
    data = xr.Dataset({"fitted": ("datum", [False, True, False, False, False])})
    results = SimpleNamespace(
        systems={"own": SystemResults(emulator, None, data)},
        free=list("bac"),
        campaign=SimpleNamespace(all_priors=None),
        label=str,
        observable_symbol=str,
        symbol=lambda name, unit: name,
    )
    plot, interaction = drivers(results), V_13 / (V_1 + V_13)
    shown = plot.figure.axes[0].images[0].get_array() / 100
    np.testing.assert_allclose(shown, [[0, 0.5], [1, 0.5], [interaction, interaction / 2]], atol=0.03)
    assert len(plot.numbers) == 3 * 5
