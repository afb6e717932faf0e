"""The user's own systems, series, data and scenarios, as far as they need no job."""

import contextlib

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hicbayes.campaign.checks import check
from hicbayes.campaign.jobs.hydro import runs_of
from hicbayes.campaign.plan import Plan
from hicbayes.config import load, validate
from hicbayes.experiment.measurements import measurements, series_of
from hicbayes.observables.catalogue import CLASSES, MULTIPLICITY, Cut
from hicbayes.observables.classes import Sample
from hicbayes.physics.initial.ekrt import saturation_momentum
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.support.errors import HicbayesError
from hicbayes.surrogate.depth import LARGEST_EXCESS, worst_excess
from verification import ROOT

HEADER = "system,observable,centrality_low,centrality_high,value,stat_err,sys_err\n"


def checked(text):
    plan = Plan(validate(yaml.safe_load(text), "mine.yaml"))
    return plan, check(plan, "mine.yaml")


def fitted(campaign, system="PbPb5020"):
    return measurements(system, campaign).to_dataframe().query("fitted")


@pytest.fixture
def with_rows(tmp_path):
    def plan_of(rows, more=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(HEADER + rows.replace(" ", "\n"))
        return checked(f"data: {{files: {path}}}\n{more}")

    return plan_of


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("systems: [PbPb5360]", "systems: unknown system 'PbPb5360': did you mean PbPb5"),
        ("collisions: {Mine: {nucleus: Pb, energy: 5.36}}", "collisions.Mine.energy.*did you mean 5360"),
        ("collisions: {Mine: {nucleus: Pb, energy: 7000}}", "collisions.Mine: needs sigma_nn.*5600"),
        ("collisions: {Mine: {nucleus: Pb}}", "collisions.Mine.energy: is missing"),
        ("collisions: {Mine: {nucleus: pb, energy: 900}}", "did you mean Pb"),
        ("collisions: {XeXe5440: {nucleus: {beta2: 0.2}}}", "nucleus.beta2: unknown key: did you mean beta_2"),
        ("collisions: {PbPb5020: {energy: 5360}}", "choose a new name"),
        ("collisions: {PbPb5020: {nucleus: {radius: 8, beta_2: 0.5}}}", "reaches 10.52 fm"),
        ("collisions: {'a; touch b': {nucleus: Pb, energy: 900}}", "must be a letter"),
        ("series: [{observables: v22}]", "did you mean v2_2"),
        ("series: [{ptmin: 1}]", "series.0.ptmin: unknown key: did you mean pt_min"),
        ("series: [{observables: flow, pt_min: 200}]", "series.0.pt_min.*did you mean 0.2"),
        ("series: [{observables: flow, pt_min: 2, pt_max: 1}]", "pt_min is not below pt_max"),
        ("series: [{classes: [0, 30, 20]}]", "rising edges"),
        ("series: [{observables: v5_2, classes: [0, 1, 5]}]", "raise events.paired to 200"),
        ("data: {observables: [meanpt]}", "did you mean mean_pt"),
        ("data: {leave_out: AuAu}", "did you mean AuAu200"),
        ("data: {leave_out: PbPb5020}", "no measurement is left to fit"),
        ("data: {centrality: [50, 0]}", r"write \[0, 50\]"),
        ("data: {files: absent.csv}", "absent.csv"),
        ("scenarios: {Baseline: {}}", "must differ from baseline"),
        ("scenarios: {'../a': {}}", "must be a letter"),
        ("scenarios: {a: {likelihood: {nonflow: 1, space: components}}}", "a changes the error model"),
        ("scenarios: {a: {seed: 2}}", "a cannot change seed"),
        ("scenarios: {a: {likelihood: {nonflo: 1}}}", "scenario a,(?s:.*)did you mean nonflow"),
        ("scenarios: {a: {model: {t_freeze_out: 160}}}", "scenario a,(?s:.*)did you mean 0.16"),
        ("scenarios: {a: {data: {leave_out: PbPb5020}}}", "scenario a,(?s:.*)no measurement is left"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(text, message):
    with pytest.raises(HicbayesError, match=f"mine.yaml(?s:.*){message}"):
        checked(text)


@given(st.floats(200, 5440), st.floats(200, 5440))
def test_the_cross_section_and_the_saturation_momentum_rise_with_the_energy(one, other):
    collisions = {f"At{i}": {"nucleus": "Pb", "energy": energy} for i, energy in enumerate(sorted([one, other]))}
    low, high = map(validate({"collisions": collisions}).system, collisions)
    assert low.sigma_nn <= high.sigma_nn
    assert saturation_momentum(3, 1, low.saturation) <= saturation_momentum(3, 1, high.saturation) + 1e-12


def test_a_built_in_system_keeps_what_is_not_changed():
    campaign = checked("collisions: {XeXe5440: {nucleus: {gamma: 30}}}")[0].campaign
    original = SYSTEMS["XeXe5440"]
    nucleus = original.target.model_copy(update={"gamma": 30})
    assert campaign.system("XeXe5440") == original._replace(projectile=nucleus, target=nucleus)
    assert len(fitted(campaign, "XeXe5440")) == 40


def test_wider_classes_average_the_published_ones():
    campaign = checked("series: [{observables: dNch_deta, classes: [0, 10, 30, 80]}]")[0].campaign
    published = fitted(validate({})).query("observable == 'dNch_deta'").value.to_numpy()
    # The paper does not fit 70-80%.
    expected = [published[:2].mean(), published[2:4].mean()]
    np.testing.assert_allclose(fitted(campaign).query("observable == 'dNch_deta'").value, expected)


def test_data_are_not_compared_across_different_cuts():
    plan, remarks = checked("series: [{observables: v2_2, pt_min: 0.5}]")
    assert next(one.cut for one in plan.series("PbPb5020") if one.observable == "v2_2") == Cut(0.5, 3, 0.8)
    assert set(fitted(validate({})).observable) - set(fitted(plan.campaign).observable) == {"v2_2"}
    assert remarks == ["PbPb5020 v2_2: its cuts differ from the experiment's, so the built-in data are not used"]


def test_the_fitted_data_can_be_chosen():
    points = fitted(
        checked("data: {observables: [yields, v2_4], leave_out: dN_dy_kaon, centrality: [10, 40]}")[0].campaign
    )
    assert set(points.observable) == {"dNch_deta", "dN_dy_pion", "dN_dy_proton", "v2_4"}
    assert set(points.centrality_low) == {10, 20, 30}


def test_own_rows_replace_the_built_in_series(with_rows):
    plan, remarks = with_rows("pbpb5020,v2_2,0,2.5,0.02,0.003,0.004 pbpb5020,v2_2,2.5,5,0.03,0.004,0.002")
    (row,) = fitted(plan.campaign).query("observable == 'v2_2'").itertuples()
    assert (row.centrality_high, row.value, row.error) == pytest.approx((5, 0.025, np.hypot(0.0025, 0.003)))
    assert plan.series("PbPb5020") == series_of("PbPb5020")
    assert not remarks


def test_other_bins_become_the_classes_and_unused_rows_are_named(with_rows):
    plan, remarks = with_rows(
        "PbPb5020,v2_2,0,15,0.04,0.01, PbPb5020,v2_2,25,60,0.1,0.01, PbPb5020,v2_2,60,90,0.1,0.01,"
    )
    classes = {one.observable: one.classes for one in plan.series("PbPb5020")}
    assert (classes["v2_2"], classes["v3_2"]) == (((0, 15), (25, 60)), CLASSES)
    assert remarks == ["PbPb5020 v2_2: your data at 60-90% fill none of its classes"]


def test_a_row_of_an_unknown_system_is_refused(with_rows):
    with pytest.raises(HicbayesError, match="line 2: unknown system 'PbPb502': did you mean PbPb5020"):
        with_rows("PbPb502,v2_2,0,5,0.02,0.003,")


def test_rows_of_a_system_that_is_not_run_are_named(with_rows):
    assert with_rows("AuAu200,v2_2,0,5,0.02,0.003,")[1] == [
        "AuAu200 is not in `systems`, so it is neither fitted nor predicted"
    ]


def test_other_data_change_the_posterior_alone(with_rows):
    plans = [with_rows(rows)[0] for rows in ("PbPb5020,v2_2,0,5,0.02,0.003,", "PbPb5020,v5_2,5,10,0.01,0.003,")]
    plans.append(checked("data: {leave_out: flow}")[0])
    assert len({plan.key("emulator", "PbPb5020") for plan in plans}) == 1
    assert len({plan.key("posterior") for plan in plans}) == 3


def test_other_classes_name_the_measurements_that_they_lose():
    classes = "series: [{observables: flow, classes: [0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80]}]"
    remarks = checked(f"{classes}\nevents: {{paired: 200}}\nsystems: [PbPb2760, PbPb5020, XeXe5440]")[1]
    # These have no bin from 0 to 1%.
    lost = ["PbPb2760 v3_2", "PbPb2760 v4_2", "XeXe5440 v2_2", "XeXe5440 v3_2", "XeXe5440 v4_2"]
    assert [remark.partition(": the built-in data at 0-5% ")[0] for remark in remarks] == lost


@pytest.mark.parametrize(
    ("columns", "cells", "more", "message"),
    [
        ("pt_low,pt_high", ["1,1.5"], "", "pt_min is 1, but .* computed with 0.2.* pt_min: 1, pt_max: 1.5"),
        ("pT min [GeV/c],PT-HI", ["0.2,5"], "", "pt_max is 5"),
        ("pt_low,pt_high", ["0.2,3", "3,4"], "", "several values of pt_min"),
        ("p_T (GeV)", ["1.25"], "", "bins the particles"),
        ("eta_low,eta_high", ["2,4"], "", "bins the particles"),
        ("pt_low,pt_high,eta_max,note", ["0.2,3,0.8,a", ",,,b"], "", None),
        ("pt_low,pt_high", ["1,1.5"], "series: [{observables: v2_2, pt_min: 1, pt_max: 1.5}]", None),
    ],
)
def test_rows_in_a_range_of_pt_meet_only_that_range(tmp_path, columns, cells, more, message):
    rows = "".join(f"PbPb5020,v2_2,{5 * i},{5 * i + 5},0.1,0.01,,{own}\n" for i, own in enumerate(cells))
    (path := tmp_path / "a.csv").write_text(f"{HEADER.strip()},{columns}\n{rows}")
    with pytest.raises(HicbayesError, match=message) if message else contextlib.nullcontext():
        campaign = checked(f"data: {{files: {path}}}\n{more}")[0].campaign
        assert fitted(campaign).query("observable == 'v2_2'").value.tolist() == [0.1] * len(cells)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("priors: {zeta_over_s_max: 0}", {"zeta_over_s_max": 0, "k_sat": 0.53}),
        ("priors: {k_sat: [0.7, 0.9]}", {"k_sat": 0.8}),
        ("parameters: {eta_over_s_min: 0}", {"eta_over_s_min": 0.15, "c_kn": 0.15 * 8.5}),
    ],
)
def test_checks_run_inside_the_prior(text, expected):
    plan = checked(text)[0]
    for name in "check", "coarse", "fine":
        ((system, _, events),) = plan.event_folders("PbPb5020", name)
        (run,) = runs_of(plan, system, events, range(1), None)
        assert {name: run.parameters[name] for name in expected} == pytest.approx(expected)


def test_error_models_are_compared_on_all_points():
    text = "scenarios: {shared: {likelihood: {theory_shared: 0.5}}, wide: {likelihood: {variance: 0.999}}}"
    plan = checked(text)[0]
    spaces = {name: one.campaign.likelihood.space for name, one in {"baseline": plan, **plan.scenarios}.items()}
    assert spaces == {
        "baseline": "components",
        "all-points": "observables",
        "shared": "observables",
        "wide": "components",
    }
    assert plan.rivals() == [plan.scenarios["all-points"], plan.scenarios["shared"]]
    plan = checked(text + "\nlikelihood: {space: observables}")[0]
    assert plan.rivals() == [plan, *plan.scenarios.values()]


def test_scenarios_share_all_that_they_can():
    changes = [
        "scenarios.hot={model: {t_freeze_out: 0.16}}",
        "scenarios.both={model: {t_freeze_out: 0.16}, data: {leave_out: flow}}",
    ]
    plan = Plan(load(ROOT / "config/workstation.yaml", changes))
    nonflow, xenon, hot, both = (plan.scenarios[name] for name in ("nonflow", "triaxial_xenon", "hot", "both"))
    assert nonflow.emulator("XeXe5440") == plan.emulator("XeXe5440") != xenon.emulator("XeXe5440")
    assert (xenon.surrogate(), xenon.emulator("AuAu200")) == (plan.surrogate(), plan.emulator("AuAu200"))
    assert xenon.event_stores("XeXe5440", "training") == plan.event_stores("XeXe5440", "training")
    assert both.emulator("AuAu200") == hot.emulator("AuAu200") != plan.emulator("AuAu200")
    assert (hot.draws, hot.events_folder != plan.events_folder) == (plan.draws, True)
    others = {name for name, scenario in plan.scenarios.items() if scenario not in plan.rivals()}
    assert others == {"both"} | {name for name in plan.scenarios if name.startswith("without")}


@pytest.mark.parametrize(("excess", "lost"), [(1, False), (1.3, False), (3, True)])
def test_a_network_is_out_of_its_depth_when_its_misses_grow(excess, lost):
    rng = np.random.default_rng(1)

    def pair(events, error):
        truth = rng.uniform(1, 1000, events)
        return tuple(Sample({MULTIPLICITY: values}, {}) for values in (truth * rng.normal(1, error, events), truth))

    _, ratio, least = worst_excess(pair(200, 0.01 * excess), pair(2000, 0.01))
    assert ratio == pytest.approx(excess, rel=0.2)
    assert (least > LARGEST_EXCESS) == lost
