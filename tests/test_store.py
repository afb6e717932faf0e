import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.design import as_design
from hicbayes.store import schemas
from hicbayes.store.atomic import remove_leftovers, replacing
from hicbayes.store.files import read, write
from hicbayes.support.errors import HicbayesError

DESIGN = as_design(np.arange(9.0).reshape(3, 3), "abc")


@pytest.fixture
def store(tmp_path):
    write(DESIGN, schemas.DESIGN, tmp_path / "design.zarr", Campaign(seed=5))
    return tmp_path / "design.zarr"


def test_a_store_returns_its_data_and_origin(store):
    found = read(schemas.DESIGN, store)
    xr.testing.assert_equal(found, DESIGN)
    assert (found.attrs["format"], found.attrs["seed"]) == (2, 5)
    assert Campaign.model_validate_json(found.attrs["config"]) == Campaign(seed=5)
    assert "units" in found.design.attrs


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_chunk_of_fill_values_is_not_a_missing_one(tmp_path, value):
    write(as_design(np.full((2, 3), value), "abc"), schemas.DESIGN, tmp_path / "a.zarr", Campaign())
    np.testing.assert_array_equal(read(schemas.DESIGN, tmp_path / "a.zarr").design, value)


@pytest.mark.parametrize(
    "damage", [None, lambda data: data[:-9], lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:]]
)
def test_a_lost_short_or_altered_chunk_is_refused(store, damage):
    chunk = store / "design/c/0/0"
    chunk.write_bytes(damage(chunk.read_bytes())) if damage else chunk.unlink()
    with pytest.raises(HicbayesError, match=r"design\.zarr is missing or damaged"):
        read(schemas.DESIGN, store)


def test_another_schema_or_a_newer_format_is_refused(store):
    with pytest.raises(HicbayesError, match="'design', not 'events'"):
        read(schemas.EVENTS, store)
    metadata = json.loads((store / "zarr.json").read_text())
    metadata["attributes"]["format"] += 1
    (store / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(HicbayesError, match="has format 3"):
        read(schemas.DESIGN, store)


@pytest.mark.parametrize("wrong", [DESIGN.transpose(), DESIGN.drop_vars("design"), DESIGN.assign(extra=1.0)])
def test_data_outside_the_schema_leave_the_old_store_alone(store, wrong):
    with pytest.raises(HicbayesError, match="does not follow"):
        write(wrong, schemas.DESIGN, store, Campaign())
    xr.testing.assert_equal(read(schemas.DESIGN, store), DESIGN)


@pytest.mark.parametrize("part", ["design", "zarr.json", "."])
def test_a_lost_array_index_or_store_is_refused(store, part):
    (shutil.rmtree if (store / part).is_dir() else Path.unlink)(store / part)
    with pytest.raises(HicbayesError, match=r"design\.zarr is missing or damaged"):
        read(schemas.DESIGN, store)


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore::zarr.errors.UnstableSpecificationWarning")
def test_another_programs_store_is_refused(tmp_path):
    DESIGN.to_zarr(tmp_path / "foreign.zarr")
    with pytest.raises(HicbayesError, match=r"foreign\.zarr has the schema None"):
        read(schemas.DESIGN, tmp_path / "foreign.zarr")


def test_a_full_disk_leaves_the_old_store_and_nothing_else(store):
    with pytest.raises(HicbayesError, match=r"design\.zarr: the disk or your quota is full"), replacing(store) as new:
        new.mkdir()
        Path("/dev/full").write_text("a chunk")
    assert list(store.parent.iterdir()) == [store]
    xr.testing.assert_equal(read(schemas.DESIGN, store), DESIGN)


def kill_a_write(path):
    program = (
        "import os, pathlib, sys; from hicbayes.store.atomic import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as new: new.mkdir(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -9


def test_leftovers_of_killed_writes_do_not_pile_up(store):
    for _ in range(3):
        kill_a_write(store)
    assert len(list(store.parent.iterdir())) == 2
    xr.testing.assert_equal(read(schemas.DESIGN, store), DESIGN)
    write(DESIGN, schemas.DESIGN, store, Campaign())
    assert list(store.parent.iterdir()) == [store]


def test_a_sweep_spares_a_write_in_progress_and_the_users_files(tmp_path):
    folder = tmp_path / "events"
    kill_a_write(folder / "0-5.zarr")
    (folder / ".notes").mkdir()
    with replacing(folder / "5-9.zarr") as new:
        new.mkdir()
        remove_leftovers(tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == [".notes", "5-9.zarr"]
