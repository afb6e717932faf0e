"""TRENTo and free streaming, against the textbook way and against the Duke group's programs."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import hicbayes
from hicbayes.cli import main
from hicbayes.config import load
from hicbayes.physics.hydro.tensors import Flow, Traceless, boost
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.initial.moments import HARMONICS, eccentricities
from hicbayes.physics.initial.trento import collision_strength, generalised_mean
from hicbayes.physics.nuclei.collisions import attempt
from hicbayes.physics.prehydro.matching import landau_match
from hicbayes.physics.prehydro.streaming import durations, margin, stream
from verification import plane, relative_l2, standard

STREAMING = {"model.pre_equilibrium": "free_streaming", "model.freeze_out": "isothermal"}


def trento(system="pp", **changes):
    given = {"collisions.pp": {"nucleus": "p", "energy": 5020}, "systems": system, "model.initial_state": "trento"}
    campaign = load(settings=given | changes)
    return campaign.chain, campaign.system(system), campaign.point_in(system)


@given(st.floats(-3, 3), st.lists(st.floats(1e-4, 20), min_size=2, max_size=2))
def test_the_generalised_mean_is_scipys(p, pair):
    p = round(p, 3)
    found = generalised_mean(*np.float32(pair)[:, None], p)
    assert found == pytest.approx(stats.pmean(pair, p), rel=2e-4)
    assert generalised_mean(*np.zeros((2, 1), np.float32), p) == 0


@given(st.floats(3, 8), st.floats(0.3, 1.5))
def test_the_chance_of_a_collision_integrates_to_the_cross_section(sigma_nn, w):
    x = collision_strength(sigma_nn, w)
    area, _ = integrate.quad(lambda d: 2 * np.pi * d * -np.expm1(-np.exp(x - d**2 / (4 * w**2))), 0, 6 * w)
    assert area == pytest.approx(sigma_nn, rel=1e-4)


@pytest.mark.parametrize(("width", "sigma_fluct"), [(0.4, 1.5), (1, 0.5)])
def test_two_protons_collide_with_their_cross_section_and_have_gamma_weights(width, sigma_fluct):
    chain, system, p = trento(nucleon_width=width, sigma_fluct=sigma_fluct, trento_p=1, norm=1)
    found = chain.initial_state.collide(attempt(system, 30_000, 6 * width, np.random.default_rng(1)), p)
    assert np.pi * (6 * width) ** 2 * len(found) / 30_000 == pytest.approx(system.sigma_nn, rel=0.04)
    totals = chain.initial_state.profile(found, p, cell_centres(24, 0.7 * width)).sum(axis=(1, 2)) * (0.7 * width) ** 2
    shape = 2 / sigma_fluct**2  # of the mean of two weights
    assert stats.kstest(totals, stats.gamma(shape, scale=1 / shape).cdf).pvalue > 0.001


def test_nearby_points_share_their_collisions():
    def sample(**changes):
        chain, system, p = trento("PbPb5020", d_min=0, **changes)
        found = chain.collisions(system, p, 40, [1])
        return pd.Series(chain.initial_state.profile(found, p, cell_centres(40, 0.6)).sum(axis=(1, 2)), found.seed)

    ratios = sample(sigma_fluct=1.01, nucleon_width=0.702, trento_p=0.002) / sample(sigma_fluct=1, nucleon_width=0.7)
    assert (abs(ratios - 1) < 0.02).sum() >= 34


@given(st.integers(0, 2**32))
def test_eccentricities_are_those_of_a_direct_sum(seed):
    profile, (x, y) = np.random.default_rng(seed).gamma(0.3, size=(12, 12)), plane(12, 0.5)
    z = x + 1j * y - np.average(x + 1j * y, weights=profile)
    expected = [abs((profile * z**n).sum()) / (profile * abs(z) ** n).sum() for n in HARMONICS]
    np.testing.assert_allclose(eccentricities(profile[None], x[0])[0], expected, rtol=1e-8)


def test_initial_states_writes_trentos_columns_on_any_number_of_cores(tmp_path):
    options = ["--system=X", "--set=collisions.X={projectile: p, target: Pb, energy: 5020}", "--events=2001"]
    for cores in 1, 2:
        main(["initial-states", *options, "--set=model.initial_state=trento", f"--cores={cores}", f"--out={tmp_path}"])
    table, earlier = (pd.read_csv(folder / "initial_states.csv") for folder in (tmp_path, tmp_path / "earlier-1"))
    assert (",".join(table), len(table), table.npart.min()) == ("b,npart,mult,e2,e3,e4,e5", 2001, 2)
    pd.testing.assert_frame_equal(table, earlier)


def test_the_ensembles_are_those_of_the_real_program(references):
    assert [result for result in standard.trento(4000) if not result.passed] == []


@settings(max_examples=8)
@given(st.floats(0.1, 2), st.floats(0.5, 1))
def test_streaming_is_the_average_over_all_angles(tau, width):
    def blobs(x, y):
        return np.exp(-((x - 1) ** 2 + y**2) / (2 * width**2)) + 2 * np.exp(
            -((x + 1) ** 2 + (y - 1) ** 2) / (2 * width**2)
        )

    found = stream(blobs(*plane(64, 0.25))[None], np.array([tau]), 0.25)
    x, y = plane(64 + 2 * margin(tau, 0.25), 0.25)
    cos, sin = (f(np.arange(60) * np.pi / 30)[:, None, None] for f in (np.cos, np.sin))
    moved = blobs(x - tau * cos, y - tau * sin) / tau
    expected = [(moved * factor).mean(axis=0) for factor in (1, cos, sin, cos**2, cos * sin, sin**2)]
    np.testing.assert_allclose(np.array(found)[:, 0], expected, atol=1e-6)


@given(st.lists(st.floats(-4, 4), min_size=2, max_size=2), st.lists(st.floats(-0.2, 0.2), min_size=3, max_size=3))
def test_landau_matching_undoes_a_boost(u, stress):
    flow, shear = Flow(*np.array(u)[:, None]), Traceless(*np.array(stress)[:, None])
    found = landau_match(boost(flow, 1.3, 0.4, shear), 0.4 + shear.zz)
    values = [found.energy, *found.flow, found.pressure, found.shear.xx, found.shear.xy, found.shear.yy]
    np.testing.assert_allclose(np.ravel(values), [1.3, *u, 0.4, *stress], atol=1e-7)


def test_each_event_streams_for_its_own_time():
    p = load(settings=STREAMING | {"tau_fs": 1.5, "tau_fs_exponent": -0.5}).space.point()
    np.testing.assert_allclose(durations(np.array([[[4.0, 0]], [[16, 16]]]), p), [1.5, 0.75], rtol=1e-5)


def test_evolve_streams_a_plateau_and_keeps_its_energy_and_its_grid(tmp_path):
    """In the middle, e = (tau e)/tau, the longitudinal pressure is 0, and the trace is too. The rim rings."""
    np.save(tmp_path / "plateau.npy", np.pad(np.full((30, 30), 1.6), 10))
    options = [f"--set={key}={value}" for key, value in (STREAMING | {"tau_fs": 0.8}).items()]
    main(
        ["evolve", str(tmp_path / "plateau.npy"), "--dx=0.3", *options, "--snapshots=0.8", f"--out={tmp_path / 'out'}"]
    )
    fields = xr.load_dataset(tmp_path / "out/fields.zarr").isel(tau=0)
    middle = fields.isel(x=slice(22, 28), y=slice(22, 28)).mean()
    assert fields.energy_density.shape == (50, 50)
    np.testing.assert_allclose([middle.energy_density, middle.tau2_pi_etaeta], [2, -2 / 3], rtol=0.02)
    assert 0.1 < middle.bulk_pressure / middle.energy_density < 0.2  # 1/3 less P/e, which is 0.18 at 200 MeV

    events = hicbayes.evolve(np.load(tmp_path / "plateau.npy"), 0.3, STREAMING | {"tau_fs": 0.8})
    assert relative_l2(events.final_entropy, xr.load_dataset(tmp_path / "out/events.zarr").final_entropy) < 0.002


def test_free_streaming_is_that_of_the_real_program(references):
    assert [result for result in standard.free_streaming() if not result.passed] == []
