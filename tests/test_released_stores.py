"""Stores that version 0.1.0 wrote, cut down to a few rows, and what that version predicted from its emulator."""

import shutil

import numpy as np
import pandas as pd
import pytest

from hicbayes.config import Campaign
from hicbayes.emulator.prediction import Processes, predict
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree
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
