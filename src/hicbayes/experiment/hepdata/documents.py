"""HEPData's YAML, which runs by variable, and its JSON, which runs by row."""

import functools
import itertools
from typing import Any

import yaml

from hicbayes.experiment.hepdata.layout import Axis, Column, Error, Point, Table
from hicbayes.support.delimited import MOST_BYTES
from hicbayes.support.errors import HicbayesError

_MOST_DEPTH, _MOST_ENTRIES = 50, 200_000
_LEAST_SIZE = MOST_BYTES // _MOST_ENTRIES  # of an entry, so that one sum keeps both limits


def load_yaml(text: str) -> list[Any]:
    """Measures the documents before it builds them: aliases can grow exponentially, and depth overflows the C stack."""
    size, sizes, unfinished = 0, {}, []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, size))
            sizes[event.anchor] = MOST_BYTES  # An alias inside its own anchor is endless.
            size += _LEAST_SIZE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unfinished.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = max(len(event.value), _LEAST_SIZE)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        if size > MOST_BYTES or len(unfinished) > _MOST_DEPTH:
            raise HicbayesError(f"its YAML expands beyond {_MOST_ENTRIES:,} entries or {_MOST_DEPTH} levels")
    return list(yaml.load_all(text, yaml.CSafeLoader))


def document_tables(documents: list[Any]) -> list[Table]:
    readers = {"dependent_variables": _by_variable, "x_count": _by_row}
    return [
        Table(str(document.get("name", "")), [], functools.partial(reader, document))
        for document in documents
        for key, reader in readers.items()
        if isinstance(document, dict) and key in document
    ]


def _by_variable(table: dict[str, Any]) -> list[Column]:
    axes = [Axis(_name(x["header"]), list(map(_bin, x["values"]))) for x in table["independent_variables"]]
    return [
        Column(
            _name(y["header"]),
            [(_name(qualifier), str(qualifier["value"])) for qualifier in y.get("qualifiers") or []],
            axes,
            list(map(_point, y["values"])),
        )
        for y in table["dependent_variables"]
    ]


def _by_row(table: dict[str, Any]) -> list[Column]:
    """Neighbours with the same name or qualifier share one entry, which spans them."""
    rows = table["values"]
    names = (str(header["name"]) for header in table["headers"] for _ in range(header.get("colspan", 1)))
    axes = [
        Axis(name, [_bin(row["x"][i]) for row in rows])
        for i, name in enumerate(itertools.islice(names, len(rows[0]["x"])))
    ]
    qualifiers = list(itertools.chain(*table.get("qualifiers", {}).values()))
    return [
        Column(
            name,
            [(str(one["type"]), str(one["value"])) for one in qualifiers if 0 <= i - one["group"] < one["colspan"]],
            axes,
            list(map(_point, entries)),
        )
        for i, (entries, name) in enumerate(zip(zip(*(row["y"] for row in rows), strict=True), names, strict=False))
    ]


def _name(header: dict[str, Any]) -> str:
    return f"{header['name']} [{header['units']}]" if header.get("units") else str(header["name"])


def _bin(entry: dict[str, Any]) -> tuple[str, str]:
    low, high = ("low", "high") if "low" in entry else ("value", "value")
    return str(entry[low]), str(entry[high])


def _point(entry: dict[str, Any]) -> Point:
    errors = []
    for error in entry.get("errors") or []:
        sides = error.get("asymerror") or dict.fromkeys(("minus", "plus"), error["symerror"])
        errors.append(Error(str(error.get("label") or "error"), str(sides["minus"]), str(sides["plus"])))
    return Point(str(entry["value"]), errors)
