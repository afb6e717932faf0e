"""The settings, `hicbayes simulate` and `hicbayes evolve`, as users call them."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from hicbayes.cli import main
from hicbayes.commands import simulate
from hicbayes.config import load
from hicbayes.experiment.measurements import measurements
from hicbayes.store import files
from hicbayes.support.errors import HicbayesError
from scripts import reference_pages
from verification import PAPER, ROOT, plane


@pytest.mark.parametrize("path", sorted((ROOT / "config").rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_is_valid(path):
    assert load(path).name == path.stem or path.parent.name == "checks"


def test_the_default_point_is_the_papers_median(references):
    table = pd.read_csv(references / "paper/posterior.csv").query("sigma_th == 0.2")
    assert PAPER.point() == dict(zip(table.parameter, table["median"], strict=True))


def test_a_ratio_sets_its_constant():
    assert load(None, ["c_kn=2", "c_kn_ratio=10", "eta_over_s_min=0.1"]).space.point().c_kn == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("desing: {points: 5}", "desing: unknown key: did you mean design"),
        ("model: {DX: 0.2}", "model.DX: unknown key: did you mean dx"),
        ("priors: {k_sat: [1, 0.2]}", r"priors.k_sat: is reversed: write \[0.2, 1\]"),
        ("priors: {t_chem: [135, 165]}", "t_chem.*did you mean 0.135"),
        ("priors: {c_kn: [1, 2]}", "did you mean c_kn_ratio"),
        ("parameters: {t_h: 178}", "t_h.*did you mean 0.178"),
        ("systems: [PbPb502]", "did you mean PbPb5020"),
        ("design: {points: 1000000}", "design.points.*20000"),
        ("name: ../up", "name: String should match"),
        ("model: {dx: .nan}", "model.dx"),
        ("- a list", "key: value"),
        ("", "key: value"),
        ("model: {dx: 0.2}\nmodel: {margin: 2}", "model is given a second time in line 2"),
    ],
)
def test_a_faulty_config_is_refused_with_the_key_and_the_fix(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(HicbayesError, match=rf"(?s)mine\.yaml.*{message}"):
        load(tmp_path / "mine.yaml")


def test_the_reference_pages_are_current():
    for path, text in reference_pages.pages().items():
        assert path.read_text() == text, "run `python -m scripts.reference_pages`"


def test_help_imports_nothing_heavy():
    code = "import sys, hicbayes.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_simulate_describes_alice(tmp_path):
    main(
        [
            "simulate",
            "--system",
            "PbPb5020",
            "--events",
            "200",
            "--set",
            "model.dx=0.28",
            "--cores",
            "1",
            "--out",
            str(tmp_path),
        ]
    )
    table = pd.read_csv(tmp_path / "observables.csv")
    assert list(table) == ["system", "observable", "centrality_low", "centrality_high", "value", "error"]
    assert xr.load_dataset(tmp_path / "events.zarr").sizes["event"] == 200
    table["data"] = measurements("PbPb5020").value
    rows = table.query("observable in ['dNch_deta', 'mean_pt_pion', 'v2_2'] and 5 <= centrality_low < 50")
    assert len(rows) == 15
    assert ((rows.value - rows.data).abs() < 0.15 * rows.data + 2 * rows.error).all()


def test_simulate_takes_a_single_event(tmp_path):
    main(["simulate", "--events", "1", "--set", "model.dx=0.5", "--out", str(tmp_path)])
    assert pd.read_csv(tmp_path / "observables.csv").value.isna().all()


def simulate_command(folder, events, *options):
    return ["simulate", "--system=XeXe5440", f"--events={events}", "--set=model.dx=0.6", f"--out={folder}", *options]


def test_a_killed_simulation_resumes_to_the_same_events(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(simulate, "_SAVE_EVENTS", 8)
    monkeypatch.setattr(files, "_ROWS", 7)  # so that parts and chunks do not line up
    main(simulate_command(tmp_path / "whole", 40, "--cores=1"))
    arguments, real = simulate_command(tmp_path / "broken", 40, "--cores=1"), simulate.simulate_in_parts

    def interrupted(*arguments):
        yield from itertools.islice(real(*arguments), 5)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(simulate, "simulate_in_parts", interrupted)
        main(arguments)
    main(arguments)
    assert "Resuming after the 16 events" in caplog.text
    whole, broken = (xr.load_dataset(tmp_path / name / "events.zarr") for name in ("whole", "broken"))
    xr.testing.assert_equal(broken, whole)
    assert whole.block.values.tolist() == np.repeat(range(10), 4).tolist()
    assert sorted(path.name for path in (tmp_path / "broken").iterdir()) == ["events.zarr", "observables.csv"]


def test_no_command_overwrites_or_mixes_results(tmp_path, caplog):
    evolve(tmp_path, ALMOND, "--snapshots", "2")
    main(simulate_command(tmp_path, 2, "--cores=1"))
    first = (tmp_path / "observables.csv").read_bytes()
    main(simulate_command(tmp_path, 2, "--cores=1"))  # the same again moves nothing
    evolve(tmp_path, 2 * ALMOND)
    assert {str(path.relative_to(tmp_path)) for path in [*tmp_path.glob("*.*"), *tmp_path.glob("earlier-*/*")]} == {
        *("profile.npy", "events.zarr", "hadrons.csv"),
        *("earlier-1/events.zarr", "earlier-1/hadrons.csv", "earlier-1/fields.zarr"),
        *("earlier-2/events.zarr", "earlier-2/observables.csv"),
    }
    assert (tmp_path / "earlier-2/observables.csv").read_bytes() == first
    assert caplog.text.count("moved to") == 2


def test_simulate_refuses_a_series_beyond_delta_f(tmp_path):
    changes = ["zeta_over_s_max=0.15", "t_zeta_max=0.18", "series=[{observables: v2_2, pt_min: 2, pt_max: 3}]"]
    with pytest.raises(SystemExit, match=r"AuAu200 v2_2 at .*70-80%: the range from 2 to 3 GeV lies mostly where"):
        main(simulate_command(tmp_path, 40, "--system=AuAu200", "--cores=1", *(f"--set={one}" for one in changes)))
    flow = pd.read_csv(tmp_path / "observables.csv").query("observable == 'v2_2'").value
    assert flow.isna().iloc[-1]
    assert flow.dropna().between(0, 1).all()


def test_simulate_never_falls_back_from_a_gpu(tmp_path, no_gpu):
    with pytest.raises(SystemExit, match="no GPU can be used"):
        main(["simulate", "--device", "gpu", "--out", str(tmp_path)])


X, Y = (axis[5:-5] for axis in plane(40, 0.3))
ALMOND = np.round(50 * np.exp(-(X**2) / 4 - Y**2), 4)  # wider in x


def evolve(folder, profile, *options):
    np.save(folder / "profile.npy", profile)
    main(["evolve", str(folder / "profile.npy"), "--dx", "0.3", "--out", str(folder), *options])
    return xr.load_dataset(folder / "events.zarr")


def test_evolve_reads_rows_as_y(tmp_path):
    evolve(tmp_path, ALMOND, "--snapshots", "0.19733,2,20")
    fields = xr.load_dataset(tmp_path / "fields.zarr")
    np.testing.assert_allclose(fields.energy_density[0].where(ALMOND > 0.01, ALMOND), ALMOND, rtol=1e-5)
    np.testing.assert_allclose(fields.x, X[0])
    assert fields.u_y.dims == ("tau", "y", "x")
    assert fields.tau.values.tolist() == [0.19733, 2, 20]
    # The steeper gradient is along y, and so is the elliptic flow.
    assert abs(pd.read_csv(tmp_path / "hadrons.csv").psi2[0]) == pytest.approx(np.pi / 2, abs=0.01)


def test_evolve_turns_entropy_into_energy(tmp_path):
    event = evolve(tmp_path, ALMOND, "--entropy", "0.5")
    assert event.initial_entropy.item() == pytest.approx(0.5 * ALMOND.sum() * 0.3**2, rel=1e-3)


@pytest.mark.parametrize(
    ("profile", "options", "message"),
    [
        (-ALMOND, [], "no density can be"),
        (ALMOND[0], [], "shape"),
        (1e4 * ALMOND, [], "check its unit"),
        (ALMOND / 1e3, [], "nowhere hotter"),
        (ALMOND, ["--snapshots", "0.1"], "tau_0"),
        (ALMOND, ["--set", "dx=1"], "model.dx"),
    ],
)
def test_evolve_refuses_what_it_cannot_run(tmp_path, profile, options, message):
    with pytest.raises(SystemExit, match=message):
        evolve(tmp_path, profile, *options)
