"""The space that a config makes of its parts' parameters, and what each does to an event."""

import json

import numpy as np
import pytest
import xarray as xr

import hicbayes
from hicbayes.campaign.plan import Plan
from hicbayes.campaign.starting import Start
from hicbayes.config import load
from hicbayes.physics.numbers import COEFFICIENTS, system_at, variables_acting_on
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.support.errors import HicbayesError
from hicbayes.surrogate.nodes import interpolated_parameters
from verification import PAPER, ROOT

TRENTO = {"model.initial_state": "trento", "model.pre_equilibrium": "free_streaming"}


def test_each_part_brings_its_own_parameters():
    space = load(
        settings=TRENTO
        | {"model.viscosity": "jetscape", "model.freeze_out": "isothermal", "model.equation_of_state": "hotqcd"}
    ).space
    assert list(space.variables)[:7] == [
        "norm",
        "trento_p",
        "sigma_fluct",
        "nucleon_width",
        "d_min",
        "tau_fs",
        "t_kink",
    ]
    assert len(space.variables) == 14
    assert ParameterSpace.from_json(space.to_json()) == space


def test_a_normalisation_belongs_to_each_energy_unless_the_prior_is_common():
    both = TRENTO | {"systems": ["PbPb2760", "PbPb5020"]}
    campaign = load(settings=both | {"priors": {"PbPb5020": {"norm": [15, 20]}}})
    assert [name for name in campaign.space.variables if "norm" in name] == ["PbPb2760.norm", "PbPb5020.norm"]
    assert campaign.all_priors["PbPb5020.norm"] == (15, 20)
    assert [campaign.point_in(name).norm for name in campaign.systems] == [13.94, 18.38]
    assert "PbPb2760.norm" not in variables_acting_on(campaign.system("PbPb5020"), campaign.space)
    assert [name for name in load(settings=both | {"priors.norm": [10, 20]}).space.variables if "norm" in name] == [
        "norm"
    ]


def test_the_last_word_on_a_parameter_counts():
    assert load(settings=TRENTO | {"PbPb5020.norm": 12, "norm": 9}).point_in("PbPb5020").norm == 9
    assert load(settings=TRENTO | {"norm": 9, "PbPb5020.norm": 12}).point_in("PbPb5020").norm == 12
    assert load(settings={"c_kn": 1, "c_kn_ratio": 10}).space.point().c_kn == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("name", "deformed"),
    [
        ("beta_2", [0.3, 0.3, 0.3]),
        ("Xe.beta_2", [0.3, 0.3, 0]),
        ("collisions.XeXe5440.nucleus.beta_2", [0.3, 0.162, 0]),
        ("XePb.target.beta_2", [0.162, 0.162, 0.3]),
    ],
)
def test_a_deformation_belongs_to_all_nuclei_to_one_or_to_one_system(name, deformed):
    collisions = {"XePb": {"projectile": "Xe", "target": "Pb", "energy": 5020}}
    campaign = load(settings={"collisions": collisions, "systems": ["XeXe5440", "XePb"], "priors": {name: [0, 0.3]}})
    point = campaign.space.at([high for _, high in campaign.space.ranges.values()])
    xenon, mixed = (system_at(campaign.system(own), campaign.point_in(own, point)) for own in campaign.systems)
    assert [xenon.target.beta_2, mixed.projectile.beta_2, mixed.target.beta_2] == deformed
    assert interpolated_parameters(campaign.chain, campaign.space, campaign.system("XePb")) is None or deformed[1:] == [
        0.162,
        0,
    ]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model.tau_0", 0.5),
        ("model.t_freeze_out", 0.13),
        ("model.coefficients.tau_pi", 3),
        ("model.coefficients.delta_PiPi", 0),
        ("collisions.XeXe5440.nucleus.beta_2", 0.3),
        ("collisions.XeXe5440.sigma_nn", 10),
    ],
)
def test_a_setting_does_the_same_as_a_parameter(key, value):
    usual, as_setting, as_parameter = (
        hicbayes.simulate("XeXe5440", 1, {"model.dx": 0.6, "seed": 3} | change).final_entropy
        for change in ({}, {key: value}, {key.rpartition(".")[2]: value})
    )
    xr.testing.assert_equal(as_setting, as_parameter)
    assert abs(as_setting / usual - 1) > 1e-5


def test_every_coefficient_can_have_a_prior():
    campaign = load(settings={"priors": {name: [0.5, 2] for name in COEFFICIENTS}})
    assert set(campaign.space.variables) == {*PAPER.variables, *COEFFICIENTS}
    features = [
        campaign.chain.features(campaign.space.columns(corner[None]))
        for corner in np.transpose(list(campaign.space.ranges.values()))
    ]
    assert [int((one == end).sum()) for one, end in zip(features, (0.5, 2), strict=True)] == [len(COEFFICIENTS)] * 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (TRENTO | {"k_sat": 0.5}, "unknown name 'k_sat'"),
        ({"dx": 0.2}, r"did you mean model\.dx"),
        ({"priors.tau_0": {"distribution": "normal", "mean": 0.5, "sd": 0.1}}, "needs a `range`"),
        ({"priors.k_sat": {"distribution": "nromal"}}, "did you mean normal"),
        ({"priors.k_sat": {"distribution": "normal", "mean": 50, "sd": 1}}, "no weight from 0.2 to 1"),
        ({"priors.k_sat": {"distribution": "beta", "alpha": 2}}, "beta takes a, b, loc, scale"),
        ({"priors.t_freeze_out": [140, 160]}, "did you mean 0.14"),
        ({"priors": {"beta_2": [0, 1], "radius": [6, 8]}}, "reaches .* fm"),
        ({"design.ranges.k_sat": [0.3, 0.6]}, "leaves the design's range"),
        ({"scenarios.a": {"priors": {"k_sat": [0.1, 1]}}}, "leaves the design's range"),
        ({"scenarios.a": {"priors": {"tau_0": [0.2, 1]}}}, "a scenario shares the design"),
        ({"model.tau_0": 0.4, "tau_0": 0.6}, "set both"),
        ({"model.viscosity": "duek"}, "did you mean duke"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(HicbayesError, match=message):
        load(settings=settings)


def test_a_scenario_with_an_isotherm_or_a_narrower_prior_shares_the_design():
    scenarios = {"a": {"model": {"freeze_out": "isothermal"}}, "b": {"priors": {"s_q": 1}}}
    plan = Plan(load(settings={"scenarios": scenarios}))
    assert plan.scenarios["a"].design_folder == plan.design_folder
    assert plan.scenarios["b"].fitted_stores() == plan.fitted_stores()


def test_priors_within_an_earlier_design_go_on_with_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def emulator(k_sat, **others):
        config = {"name": "a", "priors": {"k_sat": k_sat}, **others}
        (file := tmp_path / "a.yaml").write_text(json.dumps(config))
        (start := Start(config, [file])).begin(ROOT / "Snakefile", [])
        assert start.plan.campaign.all_priors["k_sat"] == tuple(k_sat)
        return start.plan.emulator("PbPb5020")

    first = emulator([0.3, 0.9])
    assert emulator([0.4, 0.8]) == emulator([0.5, 0.5]) == first
    assert emulator([0.1, 1.5]) != first
    assert emulator([0.4, 0.8]) == emulator([0.3, 0.9]) == first
    assert emulator([0.4, 0.8], design={"keep_ranges": False}) != first
