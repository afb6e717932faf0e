"""Another code's runs, as tables."""

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from test_campaign import snakemake

import hicbayes
from hicbayes.campaign.checks import check
from hicbayes.campaign.plan import Plan
from hicbayes.config import load
from hicbayes.experiment.measurements import measurements
from hicbayes.support.errors import HicbayesError

CLASSES, TRUTH = [(0, 10), (10, 30), (30, 60)], {"height": 1.2, "slope": 0.3, "shift": -0.2}
BOXES = {"A": ([1, 0, -1], [2, 1, 1]), "B": ([5, 0, -1], [9, 1, 1])}


def toy(height, slope, shift):
    """Linear in the logarithm of the yield, and in the skewness."""
    return {
        f"{name}:{low}-{high}": value
        for i, (low, high) in enumerate(CLASSES)
        for name, value in (("dNch_deta", 100 * height * np.exp(-slope * i)), ("skewness", shift + 0.2 * i * slope))
    }


def runs(system="A", count=60, seed=1):
    design = pd.DataFrame(
        stats.qmc.scale(stats.qmc.LatinHypercube(3, rng=seed).random(count), *BOXES[system]), columns=list(TRUTH)
    )
    values = pd.DataFrame(toy(**design))
    errors = (0.005 * values.abs()).assign(**dict.fromkeys(values.filter(like="skew"), 0.005))
    noisy = values + errors * np.random.default_rng(seed).normal(size=values.shape)
    return pd.concat([design, noisy, errors.add_prefix("err_")], axis=1).rename_axis("point")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_campaign_of_two_systems_goes_from_tables_to_the_truth(tmp_path):
    """Their designs differ, and each has its own range of `height`. Such linear emulators need double precision."""
    rows = []
    for system, height, count in ("A", 1.2, 60), ("B", 7, 50):
        runs(system, count, seed=count).to_csv(f"{system}.csv")
        for key, value in toy(**TRUTH | {"height": height}).items():
            rows.append(
                [system, key.split(":")[0], *key.split(":")[1].split("-"), value, 0.02 * (value if value > 1 else 1)]
            )
    columns = ["system", "observable", "centrality_low", "centrality_high", "value", "error"]
    pd.DataFrame(rows, columns=columns).to_csv("data.csv", index=False)
    (config := tmp_path / "toy.yaml").write_text(
        "{name: toy, runs: {files: {A: A.csv, B: B.csv}}, data: {files: data.csv}, likelihood: {space: observables},"
        "posterior: {sigma_th: 0, chains: 2, starts: 4, warmup: 200}}"
    )
    snakemake(tmp_path, config=config)
    samples = hicbayes.open_campaign("toy").samples()[["A.height", "B.height", "slope", "shift"]]
    design = np.array([[[k == 0, k == 1, -i, 0], [0, 0, 0.2 * i, 1]] for k in (0, 1) for i in range(3)]).reshape(-1, 4)
    expected = 0.02 * np.sqrt(np.diag(np.linalg.inv(design.T @ design))) * [1.2, 7, 1, 1]
    np.testing.assert_allclose(samples.std(), expected, rtol=0.15)
    np.testing.assert_array_less(abs(samples.mean() - [1.2, 7, 0.3, -0.2]), 0.5 * expected)
    assert arviz.from_zarr("results/toy/posterior/baseline-0.zarr")["observed_data"].sizes["datum"] == 12
    assert not (tmp_path / "results/toy/events").exists()


def test_design_and_observables_may_be_in_separate_files_in_any_order():
    table = runs()
    table.to_csv("whole.csv")
    table[list(TRUTH)].to_csv("design.csv", sep=";", decimal=",")
    table.drop(columns=list(TRUTH))[::-1].to_csv("values.txt", sep=" ")
    whole, joined = (
        load(settings={"runs.files.A": own}).tables["A"] for own in ("whole.csv", ["design.csv", "values.txt"])
    )
    for one, other in zip(whole[:3], joined[:3], strict=True):
        pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_run_with_an_empty_cell_is_left_out(separator):
    table = runs()
    table.iloc[0, 4:], table.iloc[5, 3] = np.nan, np.nan
    table.to_csv("a.csv", sep=separator)
    design = load(settings={"runs.files.A": "a.csv"}).tables["A"].design
    np.testing.assert_allclose(design, table.dropna()[list(TRUTH)])


def test_the_built_in_yields_are_compared_only_once_the_charges_are_known():
    runs().rename(columns=lambda name: name.replace("dNch_deta", "dN_dy_pion").replace("0-10", "0-5")).to_csv("a.csv")
    settings = {"runs.files.PbPb2760": "a.csv"}
    with pytest.raises(HicbayesError, match=r"runs\.identified_yields"):
        measurements("PbPb2760", load(settings=settings))
    assert (
        measurements("PbPb2760", load(settings=settings | {"runs.identified_yields": "both_charges"})).value[0]
        == 2 * 733
    )


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda table: table[:10], {}, "10 complete rows"),
        (lambda table: table.rename(columns={"skewness:0-10": "skewness 0 to 10"}), {}, "neither a parameter's name"),
        (lambda table: table.drop(columns="skewness:0-10"), {}, "is the error of no column"),
        (lambda table: table.rename(columns=lambda name: name.replace("skewness", "v2_2")), {}, "v2_2 cannot be"),
        (lambda table: table, {"priors.height": [0, 2]}, "leaves the design's range"),
        (lambda table: table, {"priors.k_sat": [0, 2]}, "the runs have no parameter 'k_sat'"),
        (lambda table: table, {}, "no run of PbPb2760 comes near the data of dNch_deta"),
    ],
)
def test_a_faulty_table_is_refused_before_any_job(change, settings, message):
    table = change(runs())
    (table.drop(columns=table.filter(like="dNch").columns) if "v2_2" in message else table).to_csv("a.csv")
    with pytest.raises(HicbayesError, match=message):
        check(Plan(load(settings={"runs.files.PbPb2760": "a.csv"} | settings)), "the config")
