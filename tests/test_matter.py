"""The equation of state, the viscosities and the reading of hadron tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid
from scipy.special import kn

from hicbayes.config import load
from hicbayes.physics import HBAR_C
from hicbayes.physics.hadronic.gas import equilibrium_gas
from hicbayes.physics.hadronic.lists import load_hadrons
from hicbayes.physics.medium.eos import frozen
from hicbayes.physics.medium.lattice import analytic_s95p, equilibrium_hotqcd, equilibrium_s95p
from hicbayes.physics.medium.table import read_equation_of_state
from hicbayes.physics.medium.viscosities import Paper
from hicbayes.support.errors import HicbayesError
from hicbayes.support.source import DATA
from verification import PAPER

prior_points = st.tuples(*(st.floats(*variable.prior) for variable in PAPER.variables.values())).map(PAPER.at)


@given(st.floats(0.135, 0.165), st.sampled_from([equilibrium_s95p, equilibrium_hotqcd]))
def test_the_equation_of_state_is_continuous_rising_and_causal(t_chem, lattice):
    eos = frozen(lattice(load_hadrons()), load_hadrons(), t_chem)
    log_e, log_t = np.log(eos.energy_density), np.log(eos.temperature)
    exponent = np.diff(log_e) / np.diff(log_t)
    assert (np.diff(log_t) > 0).all()
    assert 1 < exponent.min() < exponent.max() < 9  # a step in e would be a huge exponent
    assert 0 < eos.sound_speed_squared.min() < eos.sound_speed_squared.max() <= 1 / 3
    # The first law at fixed particle numbers per entropy, and the meaning of c_s^2.
    entropy = cumulative_trapezoid(eos.energy_density / (eos.energy_density + eos.pressure), log_e, initial=0)
    np.testing.assert_allclose(entropy, np.log(eos.entropy_density / eos.entropy_density[0]), atol=5e-4)
    pressure = eos.pressure[0] + cumulative_trapezoid(eos.sound_speed_squared, eos.energy_density, initial=0)
    np.testing.assert_allclose(pressure, eos.pressure, rtol=2e-3)


def test_the_plasma_is_that_of_s95p():
    t = np.geomspace(0.2, 1, 20)
    own, published = equilibrium_s95p(load_hadrons()).at_temperature(t), analytic_s95p().at_temperature(t)
    np.testing.assert_allclose(
        own.energy_density - 3 * own.pressure, published.energy_density - 3 * published.pressure, rtol=1e-3
    )


@given(st.floats(0.05, 0.18))
def test_the_gas_sums_to_its_bessel_series(t):
    hadrons, k = load_hadrons(), np.arange(1, 30)[:, None]
    terms = np.where(hadrons.fermion, -1.0, 1.0) ** (k + 1) * kn(2, k * hadrons.mass / t) / k**2
    pressure = (hadrons.degeneracy * hadrons.mass**2 * terms).sum() * t**2 / (2 * np.pi**2 * HBAR_C**3)
    assert equilibrium_gas(hadrons, np.array([t])).pressure[0] == pytest.approx(pressure, rel=1e-5)


@given(prior_points)
def test_the_viscosities_take_their_defining_values(p):
    t = np.array([0.08, p.t_h, p.t_h + p.w_min, p.t_h + p.w_min + 0.1])
    np.testing.assert_allclose(
        Paper().eta_over_s(t, p) - p.eta_over_s_min, [p.delta_eta_over_s_h, 0, 0, 0.1 * p.s_q], atol=1e-12
    )
    at_peak, one_width_above = Paper().zeta_over_s(p.t_zeta_max + np.array([0, p.zeta_width]), p)
    assert at_peak == p.zeta_over_s_max
    assert one_width_above == pytest.approx(p.zeta_over_s_max / (1 + (1 + np.exp(p.a_zeta)) ** 2 / 4))


def test_hotqcd_is_that_of_the_duke_chain_above_200_mev(references):
    """P at 200 MeV is taken from this table. Its slope and all the rest are not."""
    table = pd.read_csv(references / "standard/eos/hotqcd_hrg_eos.csv").query("T_GeV >= 0.2").to_numpy().T
    np.testing.assert_allclose(equilibrium_hotqcd(load_hadrons()).at_temperature(table[0])[:5], table, rtol=0.005)


def test_dukes_viscosities_give_its_published_median_curves(references):
    bands = pd.read_csv(references / "standard/published/duke2019_viscosity_bands.csv").dropna()
    medians = pd.read_csv(references / "standard/duke2019_parameters.csv").set_index("name")["median"]
    names = {"eta_over_s_min": "eta_s_min", "eta_over_s_slope": "eta_s_slope", "eta_over_s_curvature": "eta_s_crv"}
    names |= {"zeta_over_s_max": "zeta_s_max", "zeta_width": "zeta_s_width", "t_zeta_max": "zeta_s_T0"}
    campaign = load(settings={"model.viscosity": "duke"} | {ours: medians[theirs] for ours, theirs in names.items()})
    found = campaign.chain.viscosity.curves(bands.T_GeV.to_numpy(), campaign.space.point())
    np.testing.assert_allclose(found, bands[["eta_s_median", "zeta_s_median"]].T, atol=2e-4)


def test_jetscapes_viscosities_have_a_kink_and_a_skewed_peak():
    campaign = load(None, ["model.viscosity=jetscape", "eta_over_s_high_slope=-1", "zeta_asymmetry=0.5"])
    viscosity, p = campaign.chain.viscosity, campaign.space.point()
    eta = viscosity.eta_over_s(p.t_kink + np.array([-0.1, 0, 0.05, 0.5]), p)
    np.testing.assert_allclose(eta, [0.096 + 0.0776, 0.096, 0.046, 0])
    half_heights = viscosity.zeta_over_s(p.t_zeta_max + p.zeta_width * np.array([-0.5, 1.5]), p)
    np.testing.assert_allclose(half_heights, p.zeta_over_s_max / 2)


def eos_table(path, header="T [GeV],s,P [GeV/fm^3],e [GeV/fm^3]", factors=1.0, rows=slice(None)):
    t, e, p, s, *_ = analytic_s95p().at_temperature(np.linspace(0.1, 0.5, 200)[rows])
    np.savetxt(path, np.c_[t, s, p, e] * factors, "%.6g", "," if "," in header else " ", header=header)
    return read_equation_of_state(path, load_hadrons())


@pytest.mark.parametrize("header", ["T [GeV],s,P [GeV/fm^3],e [GeV/fm^3]", "s95p\ntemperature s pressure ed"])
def test_a_users_equation_of_state_comes_back_and_goes_on_beyond_its_ends(tmp_path, header):
    eos, t = eos_table(tmp_path / "eos.dat", header, rows=slice(None, None, -1)), np.geomspace(0.105, 0.49, 30)
    np.testing.assert_allclose(eos.at_temperature(t)[:5], analytic_s95p().at_temperature(t)[:5], rtol=0.02)
    exponent = np.diff(np.log(eos.energy_density)) / np.diff(np.log(eos.temperature))
    assert 1 < exponent.min() < exponent[eos.temperature[1:] > 0.03].max() < 9  # cold pions have m/T and more
    assert eos.temperature[0] < 0.02 < 2 < eos.temperature[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": [1000, 1, 1, 1]}, "T in GeV"),
        ({"factors": [1, 1, 5.07, 5.07]}, "give e and P in GeV/fm"),
        ({"factors": [1, 1, 0.5, 1]}, "dP/dT differs"),
        ({"header": "T s x e"}, "must be named P"),
        ({"rows": slice(50, None)}, "from 0.14 or below"),
    ],
)
def test_a_faulty_equation_of_state_is_refused(tmp_path, options, message):
    with pytest.raises(HicbayesError, match=message):
        eos_table(tmp_path / "eos.dat", **options)


def changed_table(folder, name, change):
    shutil.copytree(DATA / "hadrons", folder, dirs_exist_ok=True)
    (folder / name).write_bytes(change((folder / name).read_text()).encode())
    return load_hadrons(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",0,", ",0.0,"),
        lambda text: "My hadrons\n\n" + text.upper() + ",,,\n",
    ],
)
def test_a_users_table_may_be_saved_by_a_spreadsheet(tmp_path, change):
    assert changed_table(tmp_path, "species.csv", change).fingerprint == load_hadrons().fingerprint


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("species.csv", lambda text: text.replace("mass_GeV", "mass"), "mass_GeV"),
        ("decays.csv", lambda text: text + "221,0.5,22 22\n", "221 sum to 1.500"),
        ("decays.csv", lambda text: text + "211,1,2212 22\n", "lighter"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, name, change, message):
    with pytest.raises(HicbayesError, match=message):
        changed_table(tmp_path, name, change)
