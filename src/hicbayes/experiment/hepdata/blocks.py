"""HEPData's CSV: for each dependent variable, a block of `#:` qualifiers, a header and rows."""

import functools
import re
from typing import NamedTuple

from hicbayes.experiment.hepdata.layout import Axis, Column, Error, Point, Table
from hicbayes.support.delimited import separator_of, split_rows, with_decimal_point
from hicbayes.support.errors import HicbayesError

_METADATA = re.compile(r"(table_doi|name|description|data_file|data_license|keyword [^:]*):")
_SIDE = re.compile(r".*\s[+-]")


class _Block(NamedTuple):
    qualifiers: list[list[str]]
    header: list[str]
    rows: list[list[str]]


def csv_tables(text: str) -> list[Table]:
    name = re.search(r"#: name: ([^,;\t\n]*)", text)
    # A description can run over several lines, of which only the first is marked.
    start = text.count("\n", 0, max(text.find("#: data_file:"), 0))
    lines = text.split("\n")
    blocks = _blocks(lines, start, separator_of(lines[start:]))
    return [Table(name[1].strip() if name else "", [], functools.partial(_all_columns, blocks))] if blocks else []


def _blocks(lines: list[str], start: int, separator: str) -> list[_Block]:
    blocks: list[_Block] = []
    qualifiers = []
    # Line by line, since the `#:` lines are written without regard to quoting.
    rows = (row for i in range(start, len(lines)) for row in split_rows(lines[i], separator, i + 1))
    for line, cells in rows:
        if cells[0].startswith("#"):
            if cells[0].startswith("#:") and not _METADATA.match(name := cells[0][2:].strip()):
                qualifiers.append([name, *filter(None, cells[1:])])
        elif not blocks and sum(map(bool, cells)) < 2:
            continue  # a title
        elif not blocks or cells[0] == blocks[-1].header[0] or any(map(_SIDE.fullmatch, cells[1:])):
            blocks.append(_Block(qualifiers, cells[: max(i for i, cell in enumerate(cells) if cell) + 1], []))
            qualifiers = []
        elif len(cells) < (width := len(blocks[-1].header)) or any(cells[width:]):
            raise HicbayesError(f"line {line} has {len(cells)} cells, but its header has {width}")
        else:
            blocks[-1].rows.append(list(map(with_decimal_point, cells)))
    return blocks


def _all_columns(blocks: list[_Block]) -> list[Column]:
    return [column for block in blocks for column in _columns(block)]


def _columns(block: _Block) -> list[Column]:
    """A header reads `x, x LOW, x HIGH, y, label +, label -`. A packed one has several y."""
    header, rows = block.header, block.rows
    edges: dict[int, list[int]] = {}
    errors: dict[int, list[tuple[int, int]]] = {}
    i = 0
    while i < len(header):
        pair, owner = [name.upper().split()[-1:] for name in header[i : i + 2]], next(reversed(edges), None)
        if owner is not None and pair == [["LOW"], ["HIGH"]]:
            edges[owner], i = [i, i + 1], i + 2
        elif owner is not None and pair in ([["+"], ["-"]], [["-"], ["+"]]):
            errors.setdefault(owner, []).append((i, i + 1))
            i += 2
        else:
            edges[i], i = [i, i], i + 1
    first = min(errors, default=max(edges))
    stray = any(_SIDE.fullmatch(header[x]) for x in edges if x not in errors)
    if stray or edges[first] != [first, first]:
        raise HicbayesError(f"its header is not in HEPData's order, `x, x LOW, x HIGH, y, stat +, stat -`: {header}")
    axes = [Axis(header[x], [(row[low], row[high]) for row in rows]) for x, (low, high) in edges.items() if x < first]
    dependent = [y for y in edges if y >= first]
    return [
        Column(
            header[y],
            [
                (name, texts[n] if len(texts) == len(dependent) else ",".join(texts))
                for name, *texts in block.qualifiers
            ],
            axes,
            [
                Point(row[y], [Error(header[up][:-1].strip(), row[down], row[up]) for up, down in errors.get(y, [])])
                for row in rows
            ],
        )
        for n, y in enumerate(dependent)
    ]
