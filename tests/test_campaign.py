"""A tiny campaign of two rounds through Snakemake, and what it reruns."""

import io
import re
import shutil
import subprocess
import sys

import arviz
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

from hicbayes.campaign.plan import Plan
from hicbayes.cli import main
from hicbayes.config import assign, load
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.catalogue import MULTIPLICITY
from hicbayes.observables.classes import class_averages
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.physics.systems import SYSTEMS
from hicbayes.seeds import blocks
from hicbayes.store import schemas
from hicbayes.store.files import read
from hicbayes.surrogate.averages import Ensemble, predict_events
from hicbayes.surrogate.training import from_dataset
from verification import ROOT, relative_l2

TINY = ROOT / "tests/configs/tiny.yaml"


def snakemake(folder, *arguments, changes=(), config=TINY, succeeds=True):
    values = yaml.safe_load(config.read_text())
    for change in changes:
        assign(values, change)
    (folder / "config.yaml").write_text(yaml.safe_dump(values))
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *arguments,
        "--snakefile",
        ROOT / "Snakefile",
        "--configfile",
        "config.yaml",
        "--cores",
        "2",
    ]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout[-4000:]
    return done.stdout


def planned(folder, *changes, config=TINY):
    output = snakemake(folder, "--dry-run", changes=changes, config=config)
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all", "settings"}, output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    snakemake(folder, "validate")
    return folder


@pytest.fixture(scope="module", params=["metadata kept", "metadata lost"])
def finished(folder, tmp_path_factory, request):
    ignored = shutil.ignore_patterns(".snakemake") if "lost" in request.param else None
    return shutil.copytree(folder, tmp_path_factory.mktemp("finished"), dirs_exist_ok=True, ignore=ignored)


@pytest.fixture
def plan(folder):
    return Plan(load(TINY), folder / "results/tiny")


def test_the_tables_have_their_promised_columns(plan):
    summary, validation, closure = (
        pd.read_csv(plan.folder / f"{name}.csv") for name in ("summary", "validation", "closure")
    )
    assert ",".join(summary) == "scenario,sigma_th,parameter,median,q05,q95,ess,r_hat"
    assert ",".join(validation) == "stage,system,observable,E,H"
    assert ",".join(closure) == "sigma_th,parameter,truths,coverage_20,coverage_68,coverage_90,width_90"
    assert set(summary.parameter) == set(Parameters.model_fields) | {"c_kn_ratio", "c_r_ratio"}
    assert ((summary.r_hat < 1.01) & (summary.ess >= 400) & (summary.q05 < summary["median"])).all()
    assert validation.query("observable == 'dNch_deta'").E.lt(0.1).tolist() == [True, True]


def test_the_posterior_opens_in_arviz(plan):
    posterior = arviz.from_zarr(plan.posteriors()[0.3])
    summary = pd.read_csv(plan.folder / "summary.csv").set_index("parameter")
    assert float(arviz.rhat(posterior)["k_sat"]) == pytest.approx(summary.r_hat["k_sat"], rel=1e-5)


@pytest.mark.parametrize("table", ["samples", "corner"])
def test_a_table_of_samples_holds_each_draw_once(plan, table):
    draws = arviz.from_zarr(plan.posteriors()[0.3])["posterior"]["k_sat"].values.ravel()
    np.testing.assert_allclose(pd.read_csv(plan.folder / f"figures/{table}.csv").k_sat, draws, rtol=1e-5)


@pytest.mark.parametrize("page", ["report.html", "validation.html"])
def test_a_page_needs_no_other_file(plan, page):
    links = re.findall(r'(?:src|href)="([^"]{0,20})', (plan.folder / page).read_text())
    assert len(links) > 3
    assert all(link.startswith(("data:", "#")) for link in links)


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
        ("series=[{observables: v2_2, pt_min: 0.5}]", FROM_SURROGATE),
        ("scenarios.a={data: {leave_out: v4_2}}", {"scenario", "report"}),
        ("emulator.variance=0.9", FROM_EMULATOR),
        ("surrogate.width=32", FROM_SURROGATE),
        ("events.per_job=7", set()),
        ("model.courant=0.3", FROM_SURROGATE | {"events"}),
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


@pytest.mark.parametrize(
    ("edited", "expected"), [("physics/ekrt.py", FROM_SURROGATE | {"events"}), ("report/style.py", {"report"})]
)
def test_changed_code_reruns_what_depends_on_it(finished, tmp_path, monkeypatch, edited, expected):
    package = shutil.copytree(ROOT / "src/hicbayes", tmp_path / "hicbayes", ignore=shutil.ignore_patterns("*.pyc"))
    with (package / edited).open("a") as source:
        source.write("# changed\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert planned(finished)[0] == expected


def test_not_even_a_forced_run_deletes_finished_events(folder):
    output = snakemake(folder, "--dry-run", "--forceall")
    assert "rule surrogate" in output
    assert "rule events" not in output


def test_the_report_holds_the_validation(plan):
    page = (plan.folder / "report.html").read_text()
    assert page.index("In a calibration on 2 known truths") < page.index("<h2>Closure</h2>")


def test_an_own_study_with_scenarios_of_every_kind(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    name = "<b>$(touch x).csv"
    rows = "System;Observable;Centrality_low;Centrality_high;Value;Error\nXeXe5440;v2_4;20;30;0,07;0,01\n"
    (tmp_path / name).write_text(rows)
    changes = [
        "systems=[XeXe5440, RuRu900]",
        "collisions.RuRu900={nucleus: {nucleons: 96, radius: 5.1, diffuseness: 0.46, beta_3: 0.1}, energy: 900}",
        "events.scenario_check=40",
        f"scenarios.shape={{collisions: {{XeXe5440: {{nucleus: {{gamma: 30}}}}}}, data: {{files: '{name}'}}}}",
        "scenarios.hot={model: {t_freeze_out: 0.16}, likelihood: {theory_fitted: 0.5}}",
    ]
    snakemake(tmp_path, changes=changes)
    results = tmp_path / "results/tiny"
    summary, shifts = (pd.read_csv(results / f"{table}.csv") for table in ("summary", "scenarios"))
    medians = summary.set_index(["scenario", "parameter"])["median"]
    spread = pd.read_csv(results / "figures/samples.csv").k_sat.std()
    k_sat = shifts.query("quantity == 'k_sat'").set_index("scenario")
    assert k_sat["shift"]["hot"] == pytest.approx(
        (medians["hot", "k_sat"] - medians["baseline", "k_sat"]) / spread, abs=1e-3
    )
    assert 0 < medians["hot", "sigma_th"] < 0.5
    assert k_sat.log_evidence.notna().to_dict() == {"baseline": True, "shape": False, "hot": True}
    assert not (results / "scenarios/shape/surrogate.zarr").exists()
    page = (results / "report.html").read_text()
    assert "&lt;b&gt;$(touch x).csv" in page
    assert "RuRu900, 900 GeV, derived: interpolated" in page
    assert "In a calibration" not in page
    assert not (tmp_path / "x").exists()
    assert "Nothing to be done" in snakemake(tmp_path, changes=changes)


def test_a_typo_stops_everything(folder):
    assert "did you mean per_point" in snakemake(folder, changes=["events.perpoint=3"], succeeds=False)


@pytest.mark.parametrize("preset", ["quick", "workstation", "gpu", "paper", "lead_5360"])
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


def test_interpolated_initial_states_match_direct_ones(plan):
    campaign, system, tau_0 = plan.campaign, SYSTEMS["XeXe5440"], plan.campaign.model.tau_0
    network, collisions = from_dataset(read(schemas.SURROGATE, plan.surrogate())), blocks(system, 500, 1)
    ensemble = Ensemble(*network, collisions, campaign.priors, tau_0)
    nucleons = np.concatenate([stratified_collisions(system, b.events, b.seed).nucleons for b in collisions])
    series = [one for one in series_of(system.name) if one.observable in ("mean_pt_charged", "v2_2", "v3_2", "v4_2")]
    for point in Parameters(k_sat=0.2, sigma_n=0.35), Parameters(), Parameters(k_sat=1, sigma_n=0.6):
        parameters = pd.DataFrame([point.model_dump()] * len(nucleons)).rename_axis(index="event", columns="parameter")
        events = xr.Dataset({"nucleons": (("event", "nucleus", "nucleon", "axis"), nucleons), "parameters": parameters})
        direct, interpolated = predict_events(*network, events, system, tau_0), ensemble.sample(point)
        assert relative_l2(interpolated.values[MULTIPLICITY], direct.values[MULTIPLICITY]) < 0.002
        # The same ranking for both: with 25 events a class, one swap across an edge moves v_n by a percent.
        interpolated.values[MULTIPLICITY] = direct.values[MULTIPLICITY]
        np.testing.assert_allclose(class_averages(interpolated, series), class_averages(direct, series), rtol=0.002)
