"""A tiny campaign of two rounds through Snakemake, and what it reruns."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from urllib.parse import unquote

import arviz
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from dry_runs import dry_run

import hicbayes
from hicbayes.campaign.plan import Plan
from hicbayes.cli import main
from hicbayes.config import assign, load
from hicbayes.design import samples_of
from hicbayes.emulator.prediction import predict
from hicbayes.events.simulation import observables_of, with_collisions
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.catalogue import MULTIPLICITY
from hicbayes.observables.classes import class_averages
from hicbayes.physics.nuclei.collisions import join
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import blocks
from hicbayes.store import schemas
from hicbayes.store.files import read
from hicbayes.surrogate.averages import Ensemble, Network, as_averaged
from hicbayes.surrogate.nodes import SparseGrid, interpolated_parameters
from hicbayes.surrogate.training import from_dataset
from scripts.pack_reference import pack
from verification import PAPER, ROOT, ekrt_collisions, relative_l2

TINY = ROOT / "tests/configs/tiny.yaml"
POSTERIOR = "posterior/baseline-0.3.zarr"


def snakemake(folder, *arguments, changes=(), config=TINY, succeeds=True, dry=False):
    values = yaml.safe_load(config.read_text())
    for change in changes:
        assign(values, change)
    (folder / "config.yaml").write_text(yaml.safe_dump(values))
    arguments = [*arguments, "--snakefile", ROOT / "Snakefile", "--configfile", "config.yaml", "--cores", "2"]
    if dry:
        done = dry_run(arguments, folder)
    else:
        command = [sys.executable, "-m", "snakemake", *arguments]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout[-4000:]
    return done.stdout


def planned(folder, *changes, config=TINY, targets=()):
    output = snakemake(folder, *targets, dry=True, changes=changes, config=config)
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}, output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    snakemake(folder, "validate")
    return folder


@pytest.fixture
def finished(folder, tmp_path):
    """A copy that has lost Snakemake's own records."""
    return shutil.copytree(folder, tmp_path / "finished", ignore=shutil.ignore_patterns(".snakemake"))


@pytest.fixture
def plan(folder):
    return Plan(load(TINY), folder / "results/tiny")


def test_the_tables_have_their_promised_columns(plan):
    summary, validation, closure = (
        pd.read_csv(plan.folder / f"{name}.csv") for name in ("summary", "validation", "closure")
    )
    assert ",".join(summary) == "scenario,sigma_th,parameter,median,q05,q95,ess,r_hat,set_by,verdict"
    assert ",".join(validation) == "stage,system,observable,E,H,E_worst,E_worst_error,worst_low,worst_high"
    assert ",".join(closure) == "sigma_th,parameter,truths,coverage_20,coverage_68,coverage_90,width_90"
    assert set(summary.parameter) == set(PAPER.by_name) | {"c_kn_ratio", "c_r_ratio"}
    assert ((summary.r_hat < 1.01) & (summary.ess >= 400) & (summary.q05 < summary["median"])).all()
    assert validation.query("observable == 'dNch_deta'").E.lt(0.1).tolist() == [True, True]


def test_truths_from_full_hydrodynamics_run_at_their_own_points_and_are_reported_apart(plan):
    truths = read(schemas.OBSERVABLES, plan.truth_observables("XeXe5440"))
    events = read(schemas.EVENTS, *plan.event_stores("XeXe5440", "truth"))
    np.testing.assert_allclose(
        events.parameters.sel(parameter="k_sat")[::-40], truths.design.sel(variable="k_sat")[3:5]
    )
    yields = ((truths.observable == "dNch_deta") & (truths.centrality_low < 30)).values
    own = [observables_of(events.isel(event=slice(i, i + 40)), plan.series("XeXe5440")).value[yields] for i in (40, 0)]
    misses = abs(truths.check_hydro.values[:, None, yields] - np.log(own)).mean(axis=-1)
    assert misses.argmin(axis=1).tolist() == [0, 1]
    assert set(pd.read_csv(plan.folder / "closure_hydro.csv").truths) == {2}


def test_a_packed_campaign_has_the_same_posterior_density(plan, tmp_path):
    pack(plan.folder, tmp_path / "packed")
    whole, packed = map(hicbayes.open_campaign, (plan.folder, tmp_path / "packed"))
    np.testing.assert_allclose(packed.log_posterior(packed.samples()[:3]), whole.log_posterior(whole.samples()[:3]))


def test_the_posterior_opens_in_arviz(plan):
    posterior = arviz.from_zarr(plan.folder / POSTERIOR)
    summary = pd.read_csv(plan.folder / "summary.csv").set_index("parameter")
    assert float(arviz.rhat(posterior)["k_sat"]) == pytest.approx(summary.r_hat["k_sat"], rel=1e-5)


@pytest.mark.parametrize("table", ["samples", "corner"])
def test_a_table_of_samples_holds_each_draw_once(plan, table):
    draws = arviz.from_zarr(plan.folder / POSTERIOR)["posterior"]["k_sat"].values.ravel()
    np.testing.assert_allclose(pd.read_csv(plan.folder / f"figures/{table}.csv").k_sat, draws, rtol=1e-5)


@pytest.mark.parametrize("page", ["report.html", "validation.html"])
def test_a_page_shows_by_itself_and_its_links_lead_somewhere(plan, page):
    text = (plan.folder / page).read_text()
    assert all(source == "data:" for source in re.findall(r'src="([^"]{0,5})', text))
    links = {
        unquote(link) for link in re.findall(r'<a href="([^"]*)', text) if not link.startswith("https://arxiv.org/")
    }
    assert [link for link in links if f'id="{link[1:]}"' not in text and not (plan.folder / link).exists()] == []
    shown = plan.folder.glob("*figures/*" if page == "report.html" else "validation-figures/*")
    assert {str(path.relative_to(plan.folder)) for path in shown} <= links


def test_no_pdf_has_a_type_3_font(plan):
    files = [path.read_bytes() for path in plan.folder.glob("*figures/*.pdf")]
    assert len(files) > 10
    assert all(b"/CIDFontType2" in content and b"/Type3" not in content for content in files)


def test_the_report_names_its_data_and_a_command_that_repeats_it(folder, plan):
    page = (plan.folder / "report.html").read_text()
    assert "ALICE 1805.04399 PLB 788 166" in page
    config = re.search(r"snakemake validate --cores all --configfile (\S+)</pre>", page)[1]
    assert load(folder / config) == plan.campaign


def test_a_second_run_does_nothing(folder):
    assert "Nothing to be done" in snakemake(folder)
    assert "Nothing to be done" in snakemake(folder, "validate")
    assert 'label = "surrogate' in snakemake(folder, "--dag", "dot")


FROM_EMULATOR = {"emulator", "posterior", "report"}
FROM_SURROGATE = FROM_EMULATOR | {"surrogate", "observables"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("posterior.sigma_th=0.1", {"posterior", "report"}),
        ("data.leave_out=v4_2", {"posterior", "report"}),
        ("priors={k_sat: [0.3, 0.9], s_q: 0, p_h: {distribution: log-uniform}}", {"posterior", "report"}),
        ("series=[{observables: v2_2, pt_min: 0.5}]", FROM_SURROGATE),
        ("emulator.variance=0.9", FROM_EMULATOR),
        ("surrogate.width=32", FROM_SURROGATE),
        ("events.per_job=7", set()),
        ("scenarios.a={model: {courant: 0.3}}", FROM_SURROGATE - {"posterior"} | {"events", "scenario", "evidence"}),
    ],
)
def test_a_change_reruns_what_depends_on_it(finished, change, expected):
    assert planned(finished, change)[0] == expected


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ("design.points=[16, 4]", "hypercube1x4"),
        ("events.per_point=[6, 2]", "events1x2"),
        ("design.posterior_points=5", "/3-5.zarr"),
        ("systems=[XeXe5440, AuAu200]", "AuAu200"),
    ],
)
def test_adding_work_runs_only_the_new_events(finished, change, new):
    outputs = re.findall(r"^ +output: (\S+/events/\S+)", planned(finished, change)[1], re.MULTILINE)
    assert outputs
    assert all(new in path for path in outputs)


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Edits the package that Snakemake will use."""
    package = shutil.copytree(ROOT / "src/hicbayes", tmp_path / "hicbayes", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def replace(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new))

    return replace


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("physics/initial/ekrt.py", '"""The EKRT', '"""Our EKRT', set()),
        ("physics/initial/ekrt.py", "saturated", "dense", FROM_SURROGATE),
        ("experiment/measurements.py", "np.hypot(statistical, systematic)", "statistical + systematic", FROM_SURROGATE),
        ("report/style.py", "#dddddd", "#cccccc", {"report"}),
        ("events/simulation.py", "[outcome.spectra for", "[2 * outcome.spectra for", FROM_SURROGATE | {"events"}),
    ],
)
def test_changed_code_reruns_events_only_if_it_changes_them(finished, edit, name, old, new, expected):
    edit(name, old, new)
    rules, output = planned(finished)
    assert rules == expected
    assert ("no longer gives the events" in output and "The old ones stay" in output) == ("events" in expected)


def test_a_config_under_a_new_name_copies_the_events(finished):
    rules, output = planned(finished, "name=copy")
    assert "events" not in rules
    assert output.count("rule reuse_events:") == 5
    snakemake(finished, "--until", "reuse_events", changes=["name=copy"])
    copy = finished / "results/copy"
    new = sorted(copy.glob("events/*/*/[!m]*/*.zarr"))
    old = [finished / "results/tiny" / path.relative_to(copy) for path in new]  # it also has those of `validate`
    assert len(new) == 5
    for pair in zip(old, new, strict=True):
        xr.testing.assert_identical(*(read(schemas.EVENTS, path) for path in pair))


@pytest.mark.parametrize("target", [POSTERIOR, "summary.csv", "closure.csv"])
def test_a_single_file_notices_a_change(finished, target):
    assert planned(finished, targets=[f"results/tiny/{target}"])[0] == set()
    assert {"emulator", "posterior"} < planned(finished, "emulator.variance=0.9", targets=[f"results/tiny/{target}"])[0]


def published(folder):
    files = (path for path in (folder / "results/tiny").rglob("*") if path.is_file())
    kept = (path for path in files if not {"work", "logs", "inputs"} & set(path.parts))
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in kept}


def predicted(folder, capsys, *options):
    main(["predict", str(folder / "results/tiny"), *options])
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def test_the_last_result_outlives_a_failed_rerun_and_a_single_target(finished, capsys):
    before, prediction = published(finished), predicted(finished, capsys)
    changes = ["emulator.variance=0.9"]
    damaged = Plan(load(TINY, changes), finished / "results/tiny").emulator("XeXe5440")
    damaged.mkdir()
    assert "missing or damaged" in snakemake(finished, changes=changes, succeeds=False)
    damaged.rmdir()
    assert published(finished) == before
    assert "Nothing to be done" in snakemake(finished, "validate")

    snakemake(finished, "results/tiny/emulator/XeXe5440.zarr", changes=changes)
    assert read(schemas.EMULATOR, finished / "results/tiny/emulator/XeXe5440.zarr").config.count('"variance":0.9,') == 1
    assert "have been replaced since this page" in (finished / "results/tiny/report.html").read_text()
    os.utime(finished / "results/tiny" / POSTERIOR)
    pd.testing.assert_frame_equal(predicted(finished, capsys), prediction)
    assert planned(finished)[0] == {"report"}


def test_a_series_beyond_delta_f_is_refused_before_training(finished):
    output = snakemake(finished, changes=["series=[{observables: v3_2, pt_min: 3, pt_max: 6}]"], succeeds=False)
    assert re.search(r"XeXe5440 v3_2 at .*70-80%: the range from 3 to 6 GeV lies mostly where delta f", output)


def test_not_even_a_forced_run_deletes_finished_events(folder):
    output = snakemake(folder, "--forceall", dry=True)
    assert "rule surrogate" in output
    assert "rule events" not in output


def test_the_report_holds_the_validation(plan):
    page = (plan.folder / "report.html").read_text()
    assert page.index("In a calibration on 2 known truths") < page.index('<h2 id="closure">')


def test_an_own_study_with_scenarios_of_every_kind(finished, capsys, monkeypatch):
    monkeypatch.chdir(finished)
    name, results = "<b>$(touch x).csv", finished / "results/tiny"
    rows = "System;Observable;Centrality_low;Centrality_high;Value;Error\nXeXe5440;v2_4;20;30;0,07;0,01\n"
    (finished / name).write_text(rows)
    own_files = [results / path for path in ("figures/mine.png", "work/notes.txt")]
    for path in own_files:
        path.write_text("mine")
    own_files.append(shutil.copytree(results / POSTERIOR, results / "posterior/kept.zarr"))
    changes = [
        "events.scenario_check=40",
        f"data.files='{name}'",
        "scenarios.hot={priors: {t_chem: [0.16, 0.165]}, likelihood: {theory_fitted: 0.5}}",
        "scenarios.hot.collisions={XeXe5440: {nucleus: {gamma: 30}}}",
        "scenarios.lost={series: [{observables: v3_2, pt_min: 3, pt_max: 6}]}",
    ]

    def spoil_the_data_once_it_has_started():
        while not list(results.glob("inputs/*/*.csv")):
            time.sleep(0.1)
        (finished / name).write_text("spoilt")

    threading.Thread(target=spoil_the_data_once_it_has_started, daemon=True).start()
    snakemake(finished, changes=changes)
    assert (finished / name).read_text() == "spoilt"
    (finished / name).write_text(rows)

    summary, shifts, verdicts = (
        pd.read_csv(results / f"{table}.csv") for table in ("summary", "scenarios", "verdicts")
    )
    medians = summary.set_index(["scenario", "parameter"])["median"]
    spread = arviz.from_zarr(results / "scenarios/all-points/posterior.zarr")["posterior"].k_sat.std().item()
    k_sat = shifts.query("quantity == 'k_sat'").set_index("scenario")
    assert k_sat["shift"]["hot"] == pytest.approx(
        (medians["hot", "k_sat"] - medians["all-points", "k_sat"]) / spread, abs=2e-3
    )
    assert 0 < medians["hot", "sigma_th"] < 0.5
    assert k_sat.components.to_dict() == {"baseline": 41, "all-points": 41, "hot": 41}
    assert k_sat.log_evidence.dropna().index.tolist() == ["all-points", "hot"]
    assert not (results / "scenarios/hot/surrogate.zarr").exists()
    assert verdicts.set_index("check").verdict[["scenario lost", "closure"]].tolist() == ["fail", "not run"]
    page = (results / "report.html").read_text()
    assert "<b>Fail: scenario lost.</b> It has no result: in much of the prior" in page
    assert "&lt;b&gt;$(touch x).csv" in page
    assert 0.16 < medians["hot", "t_chem"] < 0.165
    assert not (finished / "x").exists()
    assert "Nothing to be done" in snakemake(finished, changes=changes)
    main(["status", str(results)])
    assert re.search(r"Failed: \S+/lost/surrogate\S+\n  in much of the prior", capsys.readouterr().out)

    # Two scenarios go, and the job of a new one crashes.
    changes[2:] = ["scenarios.crash={emulator: {iterations: 11}}"]
    emulator = Plan(load(TINY, changes), results).scenarios["crash"].emulator("XeXe5440")
    emulator.mkdir(parents=True)  # as if it had been damaged
    assert "written all the same" in snakemake(finished, changes=changes, succeeds=False)
    assert "Fail: scenario crash." in (results / "report.html").read_text()
    assert [path for path in results.rglob("scenarios/*") if path.name in ("hot", "lost")] == []
    assert all(path.exists() for path in own_files)


def test_a_failed_check_comes_before_any_number_and_travels(finished, caplog, capsys):
    (finished / "odd.csv").write_text(
        "system,observable,centrality_low,centrality_high,value,error\n"
        + "".join(f"XeXe5440,dNch_deta,{10 * i},{10 * i + 10},{20 * 25 ** (i % 2)},1\n" for i in range(1, 7))
    )
    results = finished / "results/tiny"
    (notes := results / "validation-figures/notes.txt").write_text("mine")
    snakemake(finished, changes=["data.files=odd.csv"])
    assert not [*results.glob("validation.html"), *results.glob("closure.csv"), *results.glob("validat*/**/*.[pz]*")]
    assert notes.exists()
    verdicts = pd.read_csv(results / "verdicts.csv").set_index("check")
    assert list(verdicts) == ["verdict", "value", "limit"]
    assert list(verdicts.index) == ["convergence", "fit", "surrogate", "emulator", "resolution", "closure"]
    assert verdicts.verdict["fit"] == "fail"
    opening = re.split(r"\d", (results / "report.html").read_text().partition("</h1>")[2])[0]
    assert "It has failed these checks: fit" in opening
    assert pd.read_csv(results / "summary.csv").verdict.str.startswith("fail: fit").all()
    assert re.search(r"^\\multicolumn.*fail: fit", (results / "figures/posterior.tex").read_text(), re.MULTILINE)
    assert pd.read_csv(results / "figures/pulls.csv").sort_values("pull", key=abs).observable.iloc[-1] == "dNch_deta"
    predicted(finished, capsys)
    assert "failed these checks: fit" in caplog.text


def test_a_typo_stops_everything(folder):
    assert "did you mean per_point" in snakemake(folder, changes=["events.perpoint=3"], succeeds=False)


@pytest.mark.parametrize("preset", ["quick", "workstation", "gpu", "paper", "lead_5360", "trento", "assumptions"])
def test_every_preset_has_a_dry_run(tmp_path, preset):
    assert planned(tmp_path, config=ROOT / f"config/{preset}.yaml")[0] >= FROM_SURROGATE | {"design", "events"}


def test_a_gpu_profile_never_falls_back(tmp_path, no_gpu):
    assert "no GPU can be used" in snakemake(tmp_path, "--profile", ROOT / "profiles/local-gpu", succeeds=False)


def test_predict_returns_the_emulators_observables(plan, capsys):
    observables = read(schemas.OBSERVABLES, plan.observables("XeXe5440"))
    point = observables.design[-1].to_series()
    main(["predict", str(plan.folder), *(f"--set={name}={value}" for name, value in point.items())])
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    central = table.query("observable == 'dNch_deta'").iloc[0]
    assert central.value == pytest.approx(observables.value.values[-1, 0], abs=4 * central.error)
    assert central.error < 0.2 * central.value
    with pytest.raises(SystemExit, match="outside the range"):
        main(["predict", str(plan.folder), "--set", "k_sat=2"])


def test_predict_covers_the_posterior(folder, plan, capsys):
    stores = read(schemas.EMULATOR, plan.emulator("XeXe5440")), read(schemas.OBSERVABLES, plan.observables("XeXe5440"))
    model = predict(*stores, samples_of(arviz.from_zarr(plan.folder / POSTERIOR), PAPER.variables)).isel(datum=0)
    values = model.value.values
    with_errors = values * np.random.default_rng(1).lognormal(0, model.error / values)
    central = predicted(folder, capsys).iloc[0]
    assert list(central.index[4:]) == ["value", "error", "q05", "q95"]
    at_a_point = predicted(folder, capsys, "--set=k_sat=0.5").error[0]
    assert central.error >= 0.9 * values.std() > at_a_point
    assert ((central.q05 < with_errors) & (with_errors < central.q95)).mean() == pytest.approx(0.9, abs=0.04)


def test_interpolated_initial_states_match_direct_ones(plan):
    campaign, system = plan.campaign, SYSTEMS["XeXe5440"]
    network, parts = (
        Network(*from_dataset(read(schemas.SURROGATE, plan.surrogate())), campaign.chain),
        blocks(system, 500, 1),
    )
    grid = SparseGrid(interpolated_parameters(campaign.chain, PAPER, system), PAPER.point())
    ensemble = Ensemble.of_blocks(network, grid, parts, threads=2)
    collisions = join([ekrt_collisions(system, part.events, part.seed) for part in parts])
    series = [one for one in series_of(system.name) if one.observable in ("mean_pt_charged", "v2_2", "v3_2", "v4_2")]
    for point in PAPER.point(k_sat=0.2, sigma_n=0.35), PAPER.point(), PAPER.point(k_sat=1, sigma_n=0.6):
        parameters = pd.DataFrame([point] * len(collisions)).rename_axis(index="event", columns="parameter")
        events = with_collisions(xr.Dataset({"parameters": parameters}), collisions, [0] * len(collisions))
        direct, interpolated = network.predict_events(events, system), ensemble.samples([point])[0]
        checked = as_averaged(network, events.isel(event=slice(130)), system, PAPER).values[MULTIPLICITY]
        np.testing.assert_allclose(checked, interpolated.values[MULTIPLICITY][:130], rtol=2e-5)
        assert relative_l2(interpolated.values[MULTIPLICITY], direct.values[MULTIPLICITY]) < 0.002
        # The same ranking for both: with 25 events a class, one swap across an edge moves v_n by a percent.
        interpolated.values[MULTIPLICITY] = direct.values[MULTIPLICITY]
        np.testing.assert_allclose(class_averages(interpolated, series), class_averages(direct, series), rtol=0.002)


def test_python_opens_a_campaign(plan):
    campaign, tree = hicbayes.open_campaign(plan.folder), arviz.from_zarr(plan.folder / POSTERIOR)
    samples = campaign.samples()
    assert set(samples) == {*PAPER.by_name, *PAPER.variables}
    assert tree["posterior_predictive"].value.shape == (*tree["posterior"].k_sat.shape, 40)
    assert tree["observed_data"].value[0] == 1167  # ALICE, arXiv:1805.04432
    by_name, by_place = campaign.predict(samples[:5]), campaign.predict(samples[campaign.variables].to_numpy()[:5])
    assert by_name.value.dims == ("point", "datum")
    xr.testing.assert_identical(by_name, by_place)

    volume = np.prod([high - low for low, high in PAPER.ranges.values()])
    expected = tree["sample_stats"].ln_likelihood.values[0, :5] - np.log(volume)
    np.testing.assert_allclose(campaign.log_posterior(samples[:5]), expected, atol=1e-6)
    assert campaign.log_posterior({"k_sat": [0.5, 1.1]})[1] == -np.inf
    with pytest.raises(hicbayes.HicbayesError, match="did you mean k_sat"):
        campaign.predict({"ksat": 0.5})


def test_the_notebook_runs(plan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((ROOT / "examples/tour.ipynb").read_text())["cells"], {}
    first, *others = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    for code in first, f"CAMPAIGN, DX = {str(plan.folder)!r}, 0.5", *others:
        exec(code, names)
    assert names["events"].sizes["event"] == 100
    assert len(names["axes"].collections) > 0
