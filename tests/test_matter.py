"""The equation of state, the viscosities and the reading of hadron tables."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid
from scipy.special import kn

from hicbayes.errors import HicbayesError
from hicbayes.physics import HBAR_C
from hicbayes.physics.eos import analytic_s95p, frozen_s95p
from hicbayes.physics.hadron_gas import equilibrium_gas
from hicbayes.physics.parameters import VARIABLES, Parameters
from hicbayes.physics.transport import eta_over_s, zeta_over_s
from hicbayes.tables import DATA, load_hadrons

prior_points = st.tuples(*(st.floats(*variable.prior) for variable in VARIABLES.values())).map(Parameters.from_vector)


@given(st.floats(0.135, 0.165))
def test_the_equation_of_state_is_continuous_rising_and_causal(t_chem):
    eos = frozen_s95p(load_hadrons(), t_chem)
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
    own, published = frozen_s95p(load_hadrons(), 0.15).at_temperature(t), analytic_s95p().at_temperature(t)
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
        eta_over_s(t, p) - p.eta_over_s_min, [p.delta_eta_over_s_h, 0, 0, 0.1 * p.s_q], atol=1e-12
    )
    at_peak, one_width_above = zeta_over_s(p.t_zeta_max + np.array([0, p.zeta_width]), p)
    assert at_peak == p.zeta_over_s_max
    assert one_width_above == pytest.approx(p.zeta_over_s_max / (1 + (1 + np.exp(p.a_zeta)) ** 2 / 4))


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
