"""Puts a finished campaign into the package, as `reference`: `python -m scripts.pack_reference results/workstation`."""

import json
import sys
import warnings
from pathlib import Path

import xarray as xr
import zarr

from hicbayes.campaign.finished import REFERENCE, FinishedCampaign
from hicbayes.campaign.record import RECORD, Record
from hicbayes.campaign.result import last_result, store_of
from hicbayes.config import Campaign
from hicbayes.store import schemas
from hicbayes.store.atomic import replacing
from hicbayes.store.files import read_tree, write

MOST_BYTES = 10_000_000


def slimmed(tree: xr.DataTree) -> xr.DataTree:
    """Without the largest arrays that neither a prediction nor the likelihood reads."""
    if "held_out" in tree:
        return tree.isel(point=~tree.held_out.values)
    return tree.drop_nodes("posterior_predictive", errors="ignore")


def copy_slimmed(source: Path, schema: schemas.Schema, path: Path) -> None:
    tree = read_tree(schema, source)
    write(slimmed(tree), schema, path, Campaign())
    # It goes on naming the code and the config that made it.
    with warnings.catch_warnings(action="ignore"):
        zarr.open_group(path).attrs.update(tree.attrs | {"format": schemas.FORMAT})


def pack(folder: Path, destination: Path) -> int:
    """Returns its size in bytes. What was there stays, unless the copy is small enough and predicts the same."""
    record = last_result(folder)
    stores = {record.posterior: schemas.POSTERIOR} | {
        f"{schema.name}/{system}.zarr": schema
        for system in record.systems
        for schema in (schemas.EMULATOR, schemas.OBSERVABLES)
    }
    with replacing(destination) as packed:
        for name, schema in stores.items():
            copy_slimmed(store_of(folder, record, name), schema, packed / name)
        own = Record(
            record.systems, record.posterior, {name: record.stores[name] for name in stores}, [], record.failed
        )
        (packed / RECORD).write_text(json.dumps(own._asdict(), indent=2) + "\n")
        xr.testing.assert_equal(FinishedCampaign(packed).predict(), FinishedCampaign(folder).predict())
        if (size := sum(path.stat().st_size for path in packed.rglob("*") if path.is_file())) > MOST_BYTES:
            sys.exit(f"packed, {folder} takes {size / 1e6:.1f} MB, and the package has room for {MOST_BYTES / 1e6:g}")
    return size


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(f"{REFERENCE}: {pack(Path(sys.argv[1]), REFERENCE) / 1e6:.1f} MB")
