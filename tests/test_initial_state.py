import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit, sph_harm_y

from hicbayes.physics import HBAR_C, ekrt, nuclei
from hicbayes.physics.eos import analytic_s95p
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.physics.systems import BEAMS, NUCLEI, SYSTEMS, beam_between

systems = st.sampled_from(list(SYSTEMS.values()))


def deformed(**shape):
    return NUCLEI["Xe"].model_copy(update=shape)


@pytest.mark.parametrize(
    "nucleus",
    [*NUCLEI.values(), deformed(beta_2=0.4, beta_4=0.1), deformed(beta_2=0.4, gamma=30), deformed(beta_3=0.3)],
)
def test_nuclei_have_the_moments_of_their_density(nucleus):
    cosines, weights = np.polynomial.legendre.leggauss(40)
    r, theta, phi = np.linspace(0, 18, 300)[:, None, None], np.arccos(cosines)[:, None], np.arange(24) * np.pi / 12
    y = {(n, m): sph_harm_y(n, m, theta, phi) for n in (2, 3, 4) for m in range(-n, n + 1)}
    gamma = np.radians(nucleus.gamma)
    quadrupole = np.cos(gamma) * y[2, 0] + np.sin(gamma) * (y[2, 2] + y[2, -2]) / np.sqrt(2)
    shape = 1 + (nucleus.beta_2 * quadrupole + nucleus.beta_3 * y[3, 0] + nucleus.beta_4 * y[4, 0]).real
    density = weights[:, None] * r**2 * expit((nucleus.radius * shape - r) / nucleus.diffuseness)

    def mean(values):
        return (density * values).sum() / density.sum()

    z = nuclei.sample_nuclei(nucleus, 6000, np.random.default_rng(1)).astype(float) @ [1, 1j]
    assert (abs(z) ** 2).mean() == pytest.approx(2 / 3 * mean(r**2), rel=0.006)
    # z^n is a multiple of r^n Y_nn, so over random orientations two nucleons share the mean over m of |<r^n Y_nm>|^2.
    for n, noise in (2, 0.15), (3, 3):
        pairs = (abs((z**n).sum(1)) ** 2 - (abs(z) ** (2 * n)).sum(1)).mean() / (z.shape[1] * (z.shape[1] - 1))
        moments = np.mean([abs(mean(r**n * y[n, m])) ** 2 for m in range(-n, n + 1)])
        assert pairs == pytest.approx(moments / abs(sph_harm_y(n, n, np.pi / 2, 0)) ** 2, rel=0.06, abs=noise)


def test_a_triaxiality_of_60_degrees_is_the_oblate_nucleus():
    cos_theta, phi = np.linspace(-1, 1, 9)[:, None], np.linspace(0, 6, 7)
    along_y = np.sqrt(1 - cos_theta**2) * np.sin(phi)
    turned = nuclei.surface_radius(deformed(beta_2=0.3, beta_4=0, gamma=60), cos_theta, phi)
    np.testing.assert_allclose(turned, nuclei.surface_radius(deformed(beta_2=-0.3, beta_4=0), along_y, phi))


@pytest.mark.parametrize(("low", "energy", "high", "tolerance"), [(2760, 5020, 5440, 0.02), (200, 2760, 5440, 0.05)])
def test_an_interpolated_energy_finds_a_known_one(low, energy, high, tolerance):
    """Within the 2% and 5% to which the ends are known."""
    found, known, overlap = beam_between(low, high, energy), BEAMS[energy], np.geomspace(0.1, 100)
    momenta = [ekrt.saturation_momentum(overlap, 1, beam.saturation) for beam in (found, known)]
    np.testing.assert_allclose(*momenta, rtol=tolerance)
    assert found.sigma_nn == pytest.approx(known.sigma_nn, rel=0.03)


@given(st.integers(0, 2**32))
def test_the_trigger_is_the_closest_pair(seed):
    nucleons = np.random.default_rng(seed).normal(0, 4, (20, 2, 8, 2))
    expected = [cdist(a, b).min() < np.sqrt(7 / np.pi) for a, b in nucleons]
    assert nuclei.is_triggered(nucleons, 7).tolist() == expected


def test_the_cross_section_is_alices():
    system = SYSTEMS["PbPb2760"]
    triggered = nuclei.sample_collisions(system, 4000, np.random.default_rng(1)).impact_parameter
    barns = np.pi * nuclei.largest_impact_parameter(system) ** 2 * len(triggered) / 4000 / 100
    assert 7.7 - 0.5 < barns < 7.7 + 0.6  # arXiv:1203.2436


@given(st.integers(0, 2**32), st.floats(0.35, 0.6))
def test_the_overlap_is_a_product_of_sums_of_gaussians(seed, sigma):
    nucleons, axis = np.random.default_rng(seed).normal(0, 1, (2, 12, 2)), np.linspace(-2, 2, 9)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    a, b = (np.exp(-(cdist(points, one) ** 2) / (2 * sigma**2)).sum(1) / (2 * np.pi * sigma**2) for one in nucleons)
    np.testing.assert_allclose(ekrt.overlap_density(nucleons, sigma, axis).ravel(), a * b, rtol=1e-4, atol=1e-6)


@given(systems, st.floats(0.2, 1))
def test_the_energy_density_is_eq_5_joined_smoothly_to_a_linear_edge(system, k_sat):
    overlap = np.geomspace(1e-7, 30, 4000)
    e, p_sat = (
        ekrt.energy_density(overlap, k_sat, system.saturation),
        ekrt.saturation_momentum(overlap, k_sat, system.saturation),
    )
    formed = p_sat > 1
    expected = k_sat / np.pi * p_sat[formed] ** 4 / HBAR_C**3 * (1 / p_sat[formed]) ** (4 / 3)
    np.testing.assert_allclose(e[formed], expected, rtol=1e-9)
    slope = np.diff(np.log(e)) / np.diff(np.log(overlap))
    assert slope[0] == pytest.approx(1, abs=1e-4)
    assert slope.min() > 0
    assert np.abs(np.diff(slope)).max() < 0.005


def test_p_sat_follows_the_published_parametrisation(references):
    table, beta, overlap = (
        pd.read_csv(references / "ekrt/psat_coefficients_PbPb2760.csv"),
        0.8,
        np.geomspace(0.3, 8, 20),
    )
    for k in (0.4, 0.64, 1.0):
        c, n, a, b = np.array([1, k, beta, k * beta, beta**2, k**2]) @ table[["C", "n", "a", "b"]].to_numpy()
        found = ekrt.saturation_momentum(overlap, k, SYSTEMS["PbPb2760"].saturation)
        np.testing.assert_allclose(found, c * (a + overlap) ** n - b * c * a**n, rtol=0.013)


@pytest.mark.parametrize(
    ("name", "expected"), [("AuAu200", 3985), ("PbPb2760", 9208), ("PbPb5020", 10962), ("XeXe5440", 6906)]
)
def test_the_central_entropy_matches_an_independent_calculation(name, expected):
    """Those figures come with the derivation of p_sat, and have a sampling error of 1%."""
    system, axis, eos = SYSTEMS[name], ekrt.cell_centres(80, 0.3), analytic_s95p()
    central = stratified_collisions(system, 600, [1]).nucleons[:60]
    energy = ekrt.energy_density(ekrt.overlap_density(central, 0.43, axis), 0.5, system.saturation)
    entropy = (
        np.interp(energy, np.r_[0, eos.energy_density], np.r_[0, eos.entropy_density]).sum(axis=(1, 2))
        * 0.3**2
        * HBAR_C
    )
    assert np.sort(entropy)[-30:].mean() == pytest.approx(expected, rel=0.03)


def test_a_stratified_sample_is_minimum_bias():
    system = SYSTEMS["XeXe5440"]
    stratified = np.concatenate([stratified_collisions(system, 5, [i]).impact_parameter for i in range(150)])
    plain = nuclei.sample_collisions(system, 4000, np.random.default_rng(1)).impact_parameter
    quantiles = [0.1, 0.3, 0.5, 0.7, 0.9]
    np.testing.assert_allclose(np.quantile(stratified, quantiles), np.quantile(plain, quantiles), atol=0.35)
