"""Finds one dependent variable in an export of any format."""

import csv
import json
import re
from collections.abc import Mapping, Sequence

import yaml

from hicbayes.experiment.hepdata.blocks import csv_tables
from hicbayes.experiment.hepdata.documents import document_tables, load_yaml
from hicbayes.experiment.hepdata.layout import Column, Table
from hicbayes.experiment.hepdata.plain import plain_tables
from hicbayes.experiment.hepdata.series import by_centrality
from hicbayes.experiment.hepdata.yoda import BEGIN, yoda_tables
from hicbayes.support.errors import HicbayesError


def find_column(text: str, table: str | None, column: str | None) -> Column:
    try:
        if not (tables := _tables(text)):
            raise HicbayesError(
                "it holds no HEPData table: download one table as YAML, CSV, JSON or YODA. "
                "A plain table needs a header with cent_low and cent_high"
            )
        found = _choose(by_centrality(_choose(tables, table, "--table").columns()), column, "--column")
    except KeyError as error:
        raise HicbayesError(f"the entry {error} of a HEPData table is missing") from None
    except (yaml.YAMLError, csv.Error, ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise HicbayesError(f"it is not laid out as a HEPData table: {error}") from None
    for axis in found.axes:
        if len(axis.bins) != len(found.points):
            raise HicbayesError(f"{found.name!r} has {len(found.points)} values for {len(axis.bins)} bins")
    return found


def _tables(text: str) -> list[Table]:
    """By content, since a download often loses its extension."""
    if BEGIN.search(text):
        return yoda_tables(text)
    if re.match(r'\s*(\{\s*"|\[)', text):
        return document_tables([json.loads(text)])
    if re.search(r"dependent_variables['\"]? *:|^data_file:", text, re.MULTILINE):
        return document_tables(load_yaml(text))
    return plain_tables(text) or (csv_tables(text) if re.search(r"#:|\s(\+|LOW)\W", text, re.IGNORECASE) else [])


def _choose[Choice: (Table, Column)](choices: Sequence[Choice], wanted: str | None, option: str) -> Choice:
    if not choices:
        raise HicbayesError("the table has no dependent variable")
    indices = {str(i): choice for i, choice in enumerate(choices)}
    if wanted in indices:
        return indices[wanted]
    matches = {i: choice for i, choice in indices.items() if wanted is None or _is_called(choice, wanted)}
    if len(matches) == 1:
        return matches.popitem()[1]
    problem = f"{option} {wanted!r} matches {len(matches) or 'nothing'}" if wanted else "there are several"
    raise HicbayesError(f"{problem}: give {option} one of these, by name or index\n{_listing(matches or indices)}")


def _listing(choices: Mapping[str, Table | Column]) -> str:
    """With the qualifiers that tell them apart."""
    shared = set.intersection(*(set(choice.qualifiers) for choice in choices.values()))
    lines = []
    for index, choice in choices.items():
        own = (" = ".join(pair) for pair in choice.qualifiers if pair not in shared)
        lines.append(printable(f"  {index}: {'; '.join([choice.name, *own])}"))
    return "\n".join(lines)


def _is_called(choice: Table | Column, wanted: str) -> bool:
    """By its name, with or without its unit or a YODA path's folders, or by the value of a qualifier."""
    names = [choice.name, choice.name.partition(" [")[0], *(value for _, value in choice.qualifiers)]
    in_folder = choice.name.startswith("/") and choice.name.lower().endswith("/" + wanted.lower().lstrip("/"))
    return in_folder or wanted.strip().lower() in map(str.lower, names)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
