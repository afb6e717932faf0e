"""Measurements and configs as users bring them. The right answers follow from each file's own header."""

import io

import numpy as np
import pandas as pd
import pytest

from hicbayes.campaign.checks import check
from hicbayes.campaign.plan import Plan
from hicbayes.cli import main
from hicbayes.config import load
from hicbayes.experiment.hepdata.layout import Error
from hicbayes.experiment.hepdata.uncertainties import combine
from hicbayes.experiment.hepdata.units import factor_of
from hicbayes.support.errors import HicbayesError

YIELDS, FLOWS = [1940, 1590, 1180, 790], [0.028, 0.045, 0.065, 0.086]


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("breakdown_shifted.yoda", "total", [0.005, 0.0005, 0.001, 0.015]),
        ("breakdown_gap.yoda", "total", [0.0005, 0.001, 0.005, 0.0015]),
        ("v2_percent.yaml", "value", FLOWS),
        ("mean_pt_mev.yaml", "value", [0.568, 0.57, 0.569, 0.563]),
        ("v24_placeholder.yaml", "centrality_low", [5, 10, 20]),
        ("percent_in_label.yaml", "sys_err", [0.00112, 0.0009, 0.0013, 0.00172]),
        ("part_and_full_error.yaml", "sys_err", [48, 40, 32, 20]),
        ("centrality_in_qualifiers.yaml", "value", YIELDS),
        ("two_axes.yoda", "value", YIELDS),
        ("reference.yoda.gz", "value", YIELDS),
        ("theory_v22.dat", "value", FLOWS),
    ],
)
def test_a_table_gives_what_its_header_says(user_files, capsys, name, column, expected):
    main(["import-data", str(user_files / name)])
    table = pd.read_csv(io.StringIO(capsys.readouterr().out)).fillna(0)
    np.testing.assert_allclose(table.assign(total=np.hypot(table.stat_err, table.sys_err))[column], expected)


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("$v_2$ [%]", 0.01),
        ("v2 (0-5%)", 1),
        ("v2{2}, pT > 200 MeV", 1),
        (r"$\langle p_T \rangle$ [MeV/$c$]", 1e-3),
        ("<pT> (GeV/c)", 1),
        ("v3 [$10^{-3}$]", 1e-3),
    ],
)
def test_a_certain_unit_is_converted(name, factor):
    assert factor_of(name) == pytest.approx(factor)


@pytest.mark.parametrize(
    "name", [r"$v_3 \times 10^{-3}$", "v2 x 100", "(dN/deta)/(0.5 Npart)", "yield per participant pair"]
)
def test_an_uncertain_unit_is_refused(name):
    with pytest.raises(HicbayesError, match="--scale"):
        factor_of(name)


@pytest.mark.parametrize("total", ["total_unc", "combined", "Total", "stat+sys"])
def test_a_total_beside_its_parts_counts_once(total):
    errors = [Error(label, size, size) for label, size in (("stat", "3"), ("sys", "4"), (total, "5"))]
    assert combine(errors, 100) == pytest.approx((3, 4))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fractions.csv", "centrality in percent"),
        ("wrong_units.csv", "cannot be 7.5"),
        ("theory_v22.dat", "import-data"),
    ],
)
def test_a_campaign_refuses_impossible_data(user_files, name, message):
    with pytest.raises(HicbayesError, match=message):
        check(Plan(load(None, [f"data.files={user_files / name}"])), "mine")


def test_configs_as_they_are_typed(user_files, tmp_path):
    assert load(user_files / "count_with_exponent.yaml").observables.events == 1000
    assert load(user_files / "uranium.yaml").system("UU").target.nucleons == 238
    (tmp_path / "bare.yaml").write_text("priors:\nseed: 2")
    assert load(tmp_path / "bare.yaml").priors == load().priors
    with pytest.raises(HicbayesError, match="A range belongs under priors"):
        load(user_files / "ratio_list.yaml")


def test_an_ideal_point_is_checked_inside_the_prior(user_files):
    plan = Plan(load(user_files / "ideal_point.yaml"))
    assert plan.check_point.eta_over_s_min > 0
    assert np.isfinite(list(plan.check_point.values())).all()
