"""Small campaigns of models that are not the paper's, from the config to the report."""

import shutil

import numpy as np
import pandas as pd
import pytest
from test_campaign import planned, snakemake

import hicbayes
from hicbayes.store import schemas
from hicbayes.store.files import read
from verification import ROOT

SMALLEST = ROOT / "tests/configs/smallest.yaml"


def test_trento_with_free_streaming_fits_a_normalisation_for_each_system_and_a_deformation(tmp_path):
    changes = [
        "systems=[XeXe5440, AuAu200]",
        "model={dx: 0.6, initial_state: trento, pre_equilibrium: free_streaming}",
        *("model.viscosity=duke", "model.freeze_out=isothermal"),
        "priors={Xe.beta_2: [0, 0.3], t_freeze_out: [0.12, 0.14], d_min: [0, 1], nucleon_width: [0.6, 1]}",
        "observables={points: 30, held_out: 5, fresh_events: 120}",
        "data={observables: [dNch_deta, v2_2], centrality: [0, 50]}",
        *("series=[{classes: [0, 5, 10, 20, 30, 40, 50]}]", "posterior.starts=4"),
    ]
    snakemake(tmp_path, changes=changes, config=SMALLEST)
    campaign = hicbayes.open_campaign(results := tmp_path / "results/smallest")
    assert {"AuAu200.norm", "XeXe5440.norm", "Xe.beta_2", "t_freeze_out"} < set(
        pd.read_csv(results / "summary.csv").parameter
    )
    assert "TRENTo initial states and free streaming" in (results / "report.html").read_text()
    yields = campaign.predict({"AuAu200.norm": [4, 7], "Xe.beta_2": 0.1}).value.to_series().unstack()
    xenon, gold = (yields[column].to_numpy() for column in (0, yields.shape[1] // 2))
    assert xenon[0] == xenon[1]
    assert np.log(gold[1] / gold[0]) / np.log(7 / 4) == pytest.approx(3 / 4, abs=0.25)  # s goes as e^(3/4)


def test_the_users_own_parts_are_fitted_on_full_events(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "mine.csv").write_text(
        "system,observable,centrality_low,centrality_high,value,error\nXeXe5440,kaons_per_pion,0,20,0.17,0.001\n"
    )
    changes = [
        *("name=own", "systems=XeXe5440", "model.dx=0.8", "design.points=20", "events={per_point: 40, paired: 0}"),
        *(
            "priors={sigma_n: 0.6, spot_size: 0.9, plasma_rise: 0.1, t_peak: 0.2, zeta_peak: 0, eta_c: 0.1}",
            "model.freeze_out=isothermal",
            "model.t_freeze_out=0.135",
        ),
        *("data={files: mine.csv, observables: [own, dNch_deta]}", "emulator.iterations=20"),
        "series=[{classes: [0, 20, 40]}]",
        "posterior={sigma_th: 0.01, chains: 2, starts: 4, warmup: 200}",
    ]
    config = ROOT / "config/own_parts.yaml"
    snakemake(tmp_path, changes=changes, config=config)
    results = tmp_path / "results/own"
    first, second = (
        read(schemas.EVENTS, next(results.glob("events/*/*/hyper*/0-*.zarr"))).seed[at : at + 40] for at in (0, 40)
    )
    np.testing.assert_array_equal(first, second)
    ratio = pd.read_csv(results / "figures/data_XeXe5440.csv").query("observable == 'kaons_per_pion'").iloc[0]
    assert ratio["median"] == pytest.approx(0.17, rel=0.02)  # T_chem moves it further than that
    assert not list(results.glob("surrogate*"))

    file = tmp_path / "examples/observables.py"
    file.write_text(file.read_text().replace("211, 321", "211, 2212"))
    assert planned(tmp_path, *changes, config=config)[0] == {"event_averages", "emulator", "posterior", "report"}
