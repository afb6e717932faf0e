"""Reading and writing."""

import contextlib
import importlib.metadata
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from hicbayes.config import Campaign
from hicbayes.store.atomic import replacing, write_text
from hicbayes.store.migrations import from_format_1
from hicbayes.store.records import failure_of
from hicbayes.store.schemas import FORMAT, Schema
from hicbayes.support.errors import HicbayesError, NoResult
from hicbayes.support.source import package_digest

# Consolidated metadata lists every array, and every chunk is written, so that a lost one is noticed.
_COMPLETE: dict[str, Any] = {"consolidated": True, "write_empty_chunks": True}
_ROWS = 500  # of a store that is written or read in parts


def as_csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, float_format="%.6g")


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_text(as_csv(table), path)


def _variables(tree: xr.DataTree) -> dict[str, xr.Variable]:
    nodes = (("" if node.is_root else f"{node.name}/", node.to_dataset(inherit=False)) for node in tree.subtree)
    return {f"{prefix}{name}": variable for prefix, dataset in nodes for name, variable in dataset.variables.items()}


def _check(tree: xr.DataTree, schema: Schema, path: Path) -> None:
    variables = _variables(tree)
    problems = [
        f"{name} is missing" for name, array in schema.arrays.items() if not (array.optional or name in variables)
    ]
    for name, variable in variables.items():
        if (array := schema.array(name)) is None:
            problems.append(f"{name} is not declared")
        elif list(variable.dims) != array.dims.split() or variable.dtype.kind not in array.kinds:
            problems.append(f"{name} is {variable.dtype} over {variable.dims}, not over ({array.dims})")
    if problems:
        raise HicbayesError(f"{path} does not follow the {schema.name} schema: {'; '.join(problems)}")


def _prepared(tree: xr.DataTree, schema: Schema, path: Path, campaign: Campaign) -> tuple[xr.DataTree, dict[str, Any]]:
    """With all attributes, and its encoding."""
    _check(tree, schema, path)
    groups, encoding = {}, {}
    for node in tree.subtree:
        dataset = node.to_dataset(inherit=False).drop_encoding().copy()
        encoding[node.path] = {name: {"compressors": (ZstdCodec(level=1), Crc32cCodec())} for name in dataset.variables}
        for name, variable in list(dataset.variables.items()):
            if variable.dtype.kind in "UT":  # fixed-width text has no stable zarr type
                dataset[name] = variable.astype(object)
            array = schema.array(f"{node.path}/{name}".lstrip("/"))
            assert array
            units = array.units or variable.attrs.get("units")
            dataset[name].attrs = {"long_name": array.meaning} | ({"units": units} if units else {})
        groups[node.path] = dataset
    groups["/"].attrs |= {
        "schema": schema.name,
        "format": FORMAT,
        "version": importlib.metadata.version("hicbayes"),
        "code": package_digest(),
        "seed": campaign.seed,
        "config": campaign.model_dump_json(),
    }
    return xr.DataTree.from_dict(groups), encoding


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[Path]:
    with replacing(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        yield temporary


def write(data: xr.Dataset | xr.DataTree, schema: Schema, path: Path | str, campaign: Campaign) -> None:
    tree, encoding = _prepared(
        xr.DataTree(data) if isinstance(data, xr.Dataset) else data, schema, Path(path), campaign
    )
    with _writing(Path(path)) as temporary:
        tree.to_zarr(temporary, encoding=encoding, **_COMPLETE)


def write_parts(parts: Iterable[xr.Dataset], dim: str, schema: Schema, path: Path, campaign: Campaign) -> None:
    """As one store, joined along `dim`, with only one part in memory at a time."""
    with _writing(path) as temporary:
        for number, part in enumerate(parts):
            tree, encoding = _prepared(xr.DataTree(part), schema, path, campaign)
            for name, variable in part.variables.items():
                encoding["/"][name]["chunks"] = [_ROWS if key == dim else size for key, size in variable.sizes.items()]
            placement = {"append_dim": dim} if number else {"encoding": encoding["/"]}
            tree.to_dataset().to_zarr(temporary, **placement, **_COMPLETE)


@contextlib.contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    """A chunk that is missing or damaged is an error, never zeros."""
    try:
        with zarr.config.set({"array.read_missing_chunks": False}):
            yield
    except Exception as error:  # zarr and its codecs raise many kinds
        raise HicbayesError(
            f"{path} is missing or damaged ({error}). If it is there, delete it and run again"
        ) from None


def _open(schema: Schema, path: Path | str) -> xr.DataTree:
    if (cause := failure_of(Path(path))) is not None:
        raise NoResult(cause)
    with _reading(path):
        options: dict[str, Any] = {"engine": "zarr", "consolidated": True, "chunks": None}
        tree = xr.open_datatree(path, **options)
    if tree.attrs.get("schema") != schema.name:
        raise HicbayesError(f"{path} has the schema {tree.attrs.get('schema')!r}, not {schema.name!r}")
    if tree.attrs.get("format") == 1:
        with _reading(path):
            tree = from_format_1(tree)
    elif tree.attrs.get("format") != FORMAT:
        raise HicbayesError(
            f"{path} has format {tree.attrs.get('format')}, and this hicbayes reads {FORMAT}: upgrade it"
        )
    _check(tree, schema, Path(path))
    return tree


def read_tree(schema: Schema, path: Path | str) -> xr.DataTree:
    """The whole store, in memory."""
    tree = _open(schema, path)
    with _reading(path):
        return tree.load()


def read(schema: Schema, path: Path | str) -> xr.Dataset:
    return read_tree(schema, path).to_dataset()


def read_parts(schema: Schema, path: Path, dim: str) -> Iterator[xr.Dataset]:
    """A store, cut along `dim` into parts of which only one is in memory at a time."""
    dataset = _open(schema, path).to_dataset()
    for start in range(0, dataset.sizes[dim], _ROWS):
        with _reading(path):
            part = dataset.isel({dim: slice(start, start + _ROWS)}).load()
        yield part


def join_events(parts: Iterable[xr.Dataset]) -> xr.Dataset:
    return xr.concat(list(parts), "event", data_vars="all", coords="minimal", compat="override", join="exact")
