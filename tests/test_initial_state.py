import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit, sph_harm_y

from hicbayes.config import load
from hicbayes.physics import HBAR_C
from hicbayes.physics.initial import ekrt
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.initial.sampling import by_entropy, by_impact_parameter
from hicbayes.physics.medium.lattice import analytic_s95p
from hicbayes.physics.nuclei.collisions import Collisions, attempt
from hicbayes.physics.nuclei.configurations import read_configurations
from hicbayes.physics.nuclei.nucleons import sample_nucleons
from hicbayes.physics.nuclei.shapes import NUCLEI, Nucleus
from hicbayes.physics.nuclei.systems import BEAMS, SYSTEMS, beam_between
from hicbayes.support.errors import HicbayesError
from verification import PAPER, ekrt_collisions

systems = st.sampled_from(list(SYSTEMS.values()))
EKRT = ekrt.Ekrt()
SHAPES = {"beta_2": 0.4, "beta_4": 0.1}, {"beta_2": 0.4, "gamma": 30}, {"beta_3": 0.3}


def deformed(**shape):
    return NUCLEI["Xe"].model_copy(update=shape)


@pytest.mark.parametrize(
    ("nucleus", "d_min"),
    [
        *((NUCLEI[name], 0) for name in ("Pb", "Xe")),
        (deformed(w=-0.1), 0),
        *((deformed(**shape), d_min) for d_min in (0, 0.6) for shape in SHAPES),
    ],
)
def test_nuclei_have_the_moments_of_their_density(nucleus, d_min):
    cosines, weights = np.polynomial.legendre.leggauss(40)
    r, theta, phi = np.linspace(0, 18, 300)[:, None, None], np.arccos(cosines)[:, None], np.arange(24) * np.pi / 12
    y = {(n, m): sph_harm_y(n, m, theta, phi) for n in (2, 3, 4) for m in range(-n, n + 1)}
    gamma = np.radians(nucleus.gamma)
    quadrupole = np.cos(gamma) * y[2, 0] + np.sin(gamma) * (y[2, 2] + y[2, -2]) / np.sqrt(2)
    shape = 1 + (nucleus.beta_2 * quadrupole + nucleus.beta_3 * y[3, 0] + nucleus.beta_4 * y[4, 0]).real
    density = weights[:, None] * r**2 * expit((nucleus.radius * shape - r) / nucleus.diffuseness)
    density *= np.maximum(1 + nucleus.w * (r / nucleus.radius) ** 2, 0)

    def mean(values):
        return (density * values).sum() / density.sum()

    system = SYSTEMS["XeXe5440"]._replace(projectile=nucleus, target=nucleus, d_min=d_min)
    z = attempt(system, 3000, 0, np.random.default_rng(1)).nucleons.reshape(6000, -1, 2).astype(float) @ [1, 1j]
    assert (abs(z) ** 2).mean() == pytest.approx(2 / 3 * mean(r**2), rel=0.006)
    # z^n is a multiple of r^n Y_nn, so over random orientations two nucleons share the mean over m of |<r^n Y_nm>|^2.
    # A minimum distance lowers that a little, which the noise allows for.
    for n, noise in (2, 0.15 + d_min), (3, 3 + 30 * d_min):
        pairs = (abs((z**n).sum(1)) ** 2 - (abs(z) ** (2 * n)).sum(1)).mean() / (z.shape[1] * (z.shape[1] - 1))
        moments = np.mean([abs(mean(r**n * y[n, m])) ** 2 for m in range(-n, n + 1)])
        assert pairs == pytest.approx(moments / abs(sph_harm_y(n, n, np.pi / 2, 0)) ** 2, rel=0.06, abs=noise)


def test_a_triaxiality_of_60_degrees_is_the_oblate_nucleus():
    cos_theta, phi = np.linspace(-1, 1, 9)[:, None], np.linspace(0, 6, 7)
    along_y = np.sqrt(1 - cos_theta**2) * np.sin(phi)
    turned = deformed(beta_2=0.3, beta_4=0, gamma=60).surface(cos_theta, phi)
    np.testing.assert_allclose(turned, deformed(beta_2=-0.3, beta_4=0).surface(along_y, phi))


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
    nucleons[:, 0, 5:] = np.nan  # a smaller projectile
    hits = np.array([cdist(a, b) < np.sqrt(7 / np.pi) for a, b in nucleons])
    attempts = Collisions(SYSTEMS["PbPb5020"], np.zeros(20), nucleons, np.arange(20), np.zeros((20, 2, 8), bool))
    found = EKRT.collide(attempts, PAPER.point())
    assert found.seed.tolist() == np.flatnonzero(hits.any(axis=(1, 2))).tolist()
    np.testing.assert_array_equal(
        found.participants, np.stack([hits.any(axis=2), hits.any(axis=1)], axis=1)[found.seed]
    )


def plain_collisions(system, largest):
    return EKRT.collide(attempt(system, 4000, largest, np.random.default_rng(1)), PAPER.point())


def test_the_cross_section_is_alices():
    largest = EKRT.largest_impact_parameter(system := SYSTEMS["PbPb2760"], PAPER.point())
    barns = np.pi * largest**2 * len(plain_collisions(system, largest)) / 4000 / 100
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
    system, axis, eos = SYSTEMS[name], cell_centres(80, 0.3), analytic_s95p()
    central = ekrt_collisions(system, 600, [1]).nucleons[:60]
    energy = ekrt.energy_density(ekrt.overlap_density(central, 0.43, axis), 0.5, system.saturation)
    entropy = (
        np.interp(energy, np.r_[0, eos.energy_density], np.r_[0, eos.entropy_density]).sum(axis=(1, 2))
        * 0.3**2
        * HBAR_C
    )
    assert np.sort(entropy)[-30:].mean() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("sampler", [by_entropy, by_impact_parameter])
def test_a_stratified_sample_is_minimum_bias(sampler):
    system = SYSTEMS["XeXe5440"]
    stratified = np.concatenate([sampler(EKRT, system, PAPER.point(), 5, [i]).impact_parameter for i in range(300)])
    plain = plain_collisions(system, 22).impact_parameter
    quantiles = [0.1, 0.3, 0.5, 0.7, 0.9]
    np.testing.assert_allclose(np.quantile(stratified, quantiles), np.quantile(plain, quantiles), atol=0.35)


@pytest.mark.parametrize("edge", ekrt.EDGES)
def test_an_edge_form_changes_only_the_edge(edge):
    fit, overlap = SYSTEMS["AuAu200"].saturation, np.geomspace(1e-4, 30, 500)
    e, usual = (ekrt.energy_density(overlap, 0.5, fit, edge=form) for form in (edge, "smooth"))
    outside = ekrt.saturation_momentum(overlap, 0.5, fit) < 1
    np.testing.assert_allclose(e[~outside], usual[~outside])
    assert (np.diff(e) >= 0).all()
    assert np.allclose(e[outside], usual[outside]) == (edge == "smooth")


@given(
    st.floats(0.2, 1.2), st.sampled_from([NUCLEI["Pb"], *(deformed(**shape) for shape in SHAPES)]), st.integers(0, 99)
)
def test_a_minimum_distance_keeps_nucleons_apart_and_every_radius_as_it_is(d_min, nucleus, seed):
    free, apart = (sample_nucleons(nucleus, 2, np.random.default_rng(seed), own) for own in (0, d_min))
    np.testing.assert_allclose(np.linalg.norm(apart, axis=2), np.sort(np.linalg.norm(free, axis=2)), rtol=1e-5)
    # Near the centre, or on a narrow ring of a deformed nucleus, there may be no room.
    assert (pdist(apart[0]) < d_min - 1e-4).sum() <= 0.2 * (pdist(free[0]) < d_min).sum() + 1


def test_a_deuteron_has_the_size_of_hulthens_wave_function():
    a, b = 0.457, 2.35
    norm, second = (sum(w * 2**n / k ** (2 * n + 1) for w, k in ((1, 2 * a), (-2, a + b), (1, 2 * b))) for n in (0, 1))
    nucleons = sample_nucleons(NUCLEI["d"], 100_000, np.random.default_rng(1))
    assert not nucleons.sum(axis=1).any()
    assert (nucleons**2).sum(axis=2).mean() == pytest.approx(second / norm, rel=0.02)


def test_neutrons_can_have_their_own_shape():
    lead = Nucleus(
        nucleons=208, protons=82, radius=6.68, diffuseness=0.447, neutron_radius=6.69, neutron_diffuseness=0.56
    )
    squares = (sample_nucleons(lead, 2000, np.random.default_rng(1)) ** 2).sum(axis=2).mean(axis=0)
    expected = [0.6 * radius**2 + 1.4 * (np.pi * a) ** 2 for radius, a in ((6.68, 0.447), (6.69, 0.56))]
    np.testing.assert_allclose([squares[:82].mean(), squares[82:].mean()], expected, rtol=0.004)


@pytest.mark.parametrize("layout", ["rows.csv", "isospin.dat", "nucleons.dat", "stack.npy"])
def test_configurations_come_from_a_file_and_are_turned_at_random(tmp_path, layout):
    rod = np.outer([-1.5, 0.25, 1.25], [0, 0, 1]) + 0.125
    tables = {"rows.csv": rod.reshape(1, -1), "isospin.dat": np.c_[rod, [1, 0, 1]].reshape(1, -1), "nucleons.dat": rod}
    np.save(tmp_path / "stack.npy", rod[None])
    for name, table in tables.items():
        np.savetxt(tmp_path / name, np.tile(table, (4, 1)), delimiter="," if ".csv" in name else " ")
    nucleus = {"file": str(tmp_path / layout), "nucleons": 3 if layout == "nucleons.dat" else None}
    system = load(settings={"collisions.X": {"projectile": nucleus, "target": "p", "energy": 200}}).system("X")
    z = attempt(system, 4000, 0, np.random.default_rng(1)).sides()[0] @ [1, 1j]
    assert (abs(z[:, 2] - z[:, 0]) ** 2).mean() == pytest.approx(2 / 3 * 2.75**2, rel=0.02)
    assert abs(((z[:, 2] - z[:, 0]) ** 2).mean()) < 0.3


@pytest.mark.parametrize(
    "collision",
    [
        {"nucleus": {"nucleons": 20, "radius": 2.8, "diffuseness": 0.57, "beta_2": 0.72}, "energy": 5360},
        {
            "nucleus": {"nucleons": 238, "radius": 6.86, "diffuseness": 0.556, "beta_2": 0.28, "beta_4": 0.093},
            "energy": 193,
        },
        {"projectile": "d", "target": "Au", "energy": 200},
        {"nucleus": "p", "energy": 5020},
    ],
)
@pytest.mark.parametrize("initial_state", ["ekrt", "trento"])
def test_neon_uranium_and_small_systems_collide(collision, initial_state):
    campaign = load(settings={"collisions.X": collision, "systems": "X", "model.initial_state": initial_state})
    found = campaign.chain.collisions(campaign.system("X"), p := campaign.point_in("X"), 30, [1])
    profile = campaign.chain.initial_state.profile(found, p, axis := cell_centres(90, 0.3))
    assert found.participants.any(axis=2).all()
    assert np.abs(profile.sum(axis=1) @ axis / profile.sum(axis=(1, 2))).max() < 2


@pytest.mark.parametrize(
    ("collision", "message"),
    [
        ({"projectile": "p", "energy": 200}, "both `projectile` and `target`"),
        ({"nucleus": "Pb", "energy": 8160}, "needs sigma_nn"),
        ({"nucleus": "Pb", "energy": 8160, "sigma_nn": 72}, "EKRT's p_sat is known from"),
        ({"nucleus": {"nucleons": 2, "radius": 2}, "energy": 200}, "radius belongs to a Woods-Saxon"),
        (
            {"nucleus": {"nucleons": 20, "radius": 2, "diffuseness": 0.5, "neutron_radius": 3}, "energy": 200},
            "`protons`",
        ),
        ({"nucleus": "absent.csv", "energy": 200}, "absent.csv"),
    ],
)
def test_an_incomplete_collision_is_refused(collision, message):
    with pytest.raises(HicbayesError, match=message):
        load(settings={"collisions.X": collision, "systems": "X"})


@pytest.mark.parametrize(("order", "header"), [("xyzt", False), ("txyz", False), ("ztxy", True)])
def test_the_isospin_in_a_file_of_nucleons_is_never_a_coordinate(tmp_path, order, header):
    nucleons = pd.DataFrame(np.random.default_rng(1).normal(0, 1.5, (8, 3)), columns=list("xyz")).assign(t=[0, 1] * 4)
    nucleons[list(order)].to_csv(file := tmp_path / "helium.csv", header=header, index=False)
    np.testing.assert_allclose(read_configurations(file, 4).reshape(8, 3), nucleons[list("xyz")], rtol=1e-6)
