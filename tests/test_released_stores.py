"""Stores of version 0.1.0, cut down to a few rows, a small campaign of 0.4.0, and what each version predicted."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import hicbayes
from hicbayes.campaign import finished
from hicbayes.cli import main
from hicbayes.config import Campaign
from hicbayes.emulator.prediction import Processes, predict
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree
from scripts import pack_reference
from verification import ROOT


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ROOT / "tests/stores-0.1.0.tar.xz", folder, filter="data")
    return folder


@pytest.mark.parametrize("name", ["design", "events", "surrogate", "observables", "emulator", "posterior", "closure"])
def test_each_opens_whole_with_its_config(released, name):
    tree = read_tree(getattr(schemas, name.upper()), released / f"{name}.zarr")
    assert Campaign.model_validate_json(tree.attrs["config"]).name == "workstation"


def test_an_emulator_predicts_what_it_did(released, monkeypatch):
    monkeypatch.setattr(Processes, "correlation", lambda self: np.eye(3))  # as that version assumed
    observables = read(schemas.OBSERVABLES, released / "observables.zarr")
    found = predict(read(schemas.EMULATOR, released / "emulator.zarr"), observables, observables.design.values[:1])
    np.testing.assert_allclose(
        np.c_[found.value[0], found.error[0]], pd.read_csv(released / "predicted.csv"), rtol=1e-8
    )


@pytest.fixture
def campaign(tmp_path):
    shutil.unpack_archive(ROOT / "tests/campaign-0.4.0.tar.xz", tmp_path, filter="data")
    return tmp_path


def test_a_campaign_predicts_what_it_did(campaign, capsys):
    shutil.copytree(campaign / "posterior/baseline-0.3.zarr", campaign / "posterior/baseline-0.1.zarr")  # the newest
    main(["predict", str(campaign), "--set", "k_sat=0.6"])
    expected = pd.read_csv(campaign / "predicted.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(capsys.readouterr().out))[list(expected)], expected, rtol=1e-5
    )


def test_a_packed_campaign_is_the_reference_unless_the_user_has_one(campaign, tmp_path_factory, monkeypatch, capsys):
    packed, work = tmp_path_factory.mktemp("package") / "reference", tmp_path_factory.mktemp("work")
    pack_reference.pack(campaign, packed)
    monkeypatch.setattr(finished, "REFERENCE", packed)
    monkeypatch.chdir(work)
    (work / "results/reference").mkdir(parents=True)  # as in the repository, where it holds figures
    main(["predict", "reference", "--set", "k_sat=0.6"])
    expected = pd.read_csv(campaign / "predicted.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(capsys.readouterr().out))[list(expected)], expected, rtol=1e-5
    )
    assert hicbayes.open_campaign("reference").posterior.attrs["version"] == "0.4.0"

    monkeypatch.setattr(pack_reference, "MOST_BYTES", 1000)
    with pytest.raises(SystemExit, match="MB"):
        pack_reference.pack(campaign, packed)
    shutil.copytree(campaign, work / "results/reference", dirs_exist_ok=True)
    assert hicbayes.open_campaign("reference").folder.absolute() == work / "results/reference"


def test_an_old_posterior_never_meets_a_newer_emulator(campaign):
    metadata = json.loads((path := campaign / "emulator/XeXe5440.zarr/zarr.json").read_text())
    metadata["attributes"]["config"] = metadata["attributes"]["config"].replace('"iterations":10', '"iterations":20')
    path.write_text(json.dumps(metadata))
    with pytest.raises(SystemExit, match="was made with another `emulator`"):
        main(["predict", str(campaign)])
