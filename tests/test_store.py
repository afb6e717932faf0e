import json

import numpy as np
import pytest
import xarray as xr

from hicbayes.config import Campaign
from hicbayes.design import as_design
from hicbayes.errors import HicbayesError
from hicbayes.store import schemas
from hicbayes.store.files import read, replacing, write

DESIGN = as_design(np.arange(45.0).reshape(3, 15))


@pytest.fixture
def store(tmp_path):
    write(DESIGN, schemas.DESIGN, tmp_path / "design.zarr", Campaign(seed=5))
    return tmp_path / "design.zarr"


def test_a_store_returns_its_data_and_origin(store):
    found = read(schemas.DESIGN, store)
    xr.testing.assert_equal(found, DESIGN)
    assert (found.attrs["format"], found.attrs["seed"]) == (1, 5)
    assert Campaign.model_validate_json(found.attrs["config"]) == Campaign(seed=5)
    assert "units" in found.design.attrs


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_chunk_of_fill_values_is_not_a_missing_one(tmp_path, value):
    write(as_design(np.full((2, 15), value)), schemas.DESIGN, tmp_path / "a.zarr", Campaign())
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
    with pytest.raises(HicbayesError, match="has format 2"):
        read(schemas.DESIGN, store)


@pytest.mark.parametrize("wrong", [DESIGN.transpose(), DESIGN.drop_vars("design"), DESIGN.assign(extra=1.0)])
def test_data_outside_the_schema_leave_the_old_store_alone(store, wrong):
    with pytest.raises(HicbayesError, match="does not follow"):
        write(wrong, schemas.DESIGN, store, Campaign())
    xr.testing.assert_equal(read(schemas.DESIGN, store), DESIGN)


def test_a_write_that_fails_leaves_the_old_store_and_nothing_else(store):
    with pytest.raises(OSError, match="full"), replacing(store) as temporary:
        temporary.mkdir()
        raise OSError("the disk is full")
    assert list(store.parent.iterdir()) == [store]
    xr.testing.assert_equal(read(schemas.DESIGN, store), DESIGN)
