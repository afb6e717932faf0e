"""Reading and writing."""

import importlib.metadata
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from hicbayes.cache import source_digest
from hicbayes.config import Campaign
from hicbayes.errors import HicbayesError
from hicbayes.store.atomic import replacing
from hicbayes.store.schemas import FORMAT, Schema


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as temporary:
        table.to_csv(temporary, index=False, float_format="%.6g")


def _variables(tree: xr.DataTree) -> dict[str, xr.Variable]:
    nodes = (("" if node.is_root else f"{node.name}/", node.to_dataset(inherit=False)) for node in tree.subtree)
    return {f"{prefix}{name}": variable for prefix, dataset in nodes for name, variable in dataset.variables.items()}


def _check(tree: xr.DataTree, schema: Schema, path: Path) -> None:
    variables = _variables(tree)
    problems = [f"{name} is not declared" for name in variables.keys() - schema.arrays.keys()]
    for name, array in schema.arrays.items():
        if name not in variables:
            problems += [] if array.optional else [f"{name} is missing"]
        elif list(variables[name].dims) != array.dims.split() or variables[name].dtype.kind not in array.kinds:
            problems.append(f"{name} is {variables[name].dtype} over {variables[name].dims}, not over ({array.dims})")
    if problems:
        raise HicbayesError(f"{path} does not follow the {schema.name} schema: {'; '.join(problems)}")


def write(data: xr.Dataset | xr.DataTree, schema: Schema, path: Path | str, campaign: Campaign) -> None:
    tree = xr.DataTree(data) if isinstance(data, xr.Dataset) else data
    _check(tree, schema, Path(path))
    groups, encoding = {}, {}
    for node in tree.subtree:
        dataset = node.to_dataset(inherit=False).drop_encoding().copy()
        encoding[node.path] = {name: {"compressors": (ZstdCodec(level=1), Crc32cCodec())} for name in dataset.variables}
        for name, variable in list(dataset.variables.items()):
            if variable.dtype.kind in "UT":  # fixed-width text has no stable zarr type
                dataset[name] = variable.astype(object)
            array = schema.arrays[f"{node.path}/{name}".lstrip("/")]
            dataset[name].attrs = {"long_name": array.meaning} | ({"units": array.units} if array.units else {})
        groups[node.path] = dataset
    groups["/"].attrs |= {
        "schema": schema.name,
        "format": FORMAT,
        "version": importlib.metadata.version("hicbayes"),
        "code": source_digest("."),
        "seed": campaign.seed,
        "config": campaign.model_dump_json(),
    }
    with replacing(Path(path)) as temporary, warnings.catch_warnings():
        # Consolidated metadata lists every array, so that a lost one is noticed.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        xr.DataTree.from_dict(groups).to_zarr(temporary, encoding=encoding, consolidated=True, write_empty_chunks=True)


def read_tree(schema: Schema, path: Path | str) -> xr.DataTree:
    """The whole store, in memory. A chunk that is missing or damaged is an error, never zeros."""
    try:
        with zarr.config.set({"array.read_missing_chunks": False}):
            options: dict[str, Any] = {"engine": "zarr", "consolidated": True, "chunks": None}
            tree = xr.open_datatree(path, **options).load()
    except Exception as error:  # zarr and its codecs raise many kinds
        raise HicbayesError(
            f"{path} is missing or damaged ({error}). If it is there, delete it and run again"
        ) from None
    if tree.attrs.get("schema") != schema.name:
        raise HicbayesError(f"{path} has the schema {tree.attrs.get('schema')!r}, not {schema.name!r}")
    if tree.attrs.get("format") != FORMAT:
        raise HicbayesError(
            f"{path} has format {tree.attrs.get('format')}, and this hicbayes reads {FORMAT}: upgrade it"
        )
    _check(tree, schema, Path(path))
    return tree


def read(schema: Schema, path: Path | str) -> xr.Dataset:
    return read_tree(schema, path).to_dataset()
