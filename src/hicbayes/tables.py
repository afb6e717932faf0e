"""Reads CSV files as spreadsheets save them, and with that the hadron table: the product's own, or a user's."""

import codecs
import csv
import functools
import io
import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from hicbayes.errors import HicbayesError
from hicbayes.physics.hadrons import HadronTable, build_table

DATA = Path(__file__).parent / "data"
HADRON_FILES = ("species.csv", "decays.csv")
MOST_BYTES = 5_000_000
SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 1000
_SPECIES = {
    "id": int,
    "mass_GeV": float,
    "width_GeV": float,
    "spin_degeneracy": int,
    "baryon_number": int,
    "charge": int,
}
_DECAYS = {"parent_id": int, "branching_ratio": float, "daughter_ids": str}


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise HicbayesError(f"{path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise HicbayesError(f"{path} is larger than the limit of {MOST_BYTES / 1e6:g} MB: keep only the table you need")
    if content.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf")):
        raise HicbayesError(f"{path} is a workbook or an archive: save it as CSV, or unpack it")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(io.BytesIO(content), "utf-16" if wide else "utf-8-sig", errors="replace").read()


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), first_line
    for cells in reader:
        if any("\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells):
            raise csv.Error(f"a quotation mark in line {line} swallows the next rows: close or remove it")
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells
        line = first_line + reader.line_num


def _find_header(lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """The index of the first line that names every column, and its separator."""
    fewest_missing = list(required)
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in SEPARATORS:
            names = {_plain(cell) for _, cells in split_rows(line, separator) for cell in cells}
            missing = [name for name in required if _plain(name) not in names]
            if not missing:
                return index, separator
            fewest_missing = min(fewest_missing, missing, key=len)
    raise ValueError(f"the header lacks {', '.join(fewest_missing)}: one line must name all of {', '.join(required)}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.lower())


def read_cells(path: Path, required: Collection[str], optional: Collection[str] = ()) -> pd.DataFrame:
    """The text of a CSV file by line, whatever its separator, the case of its header, its title and its empty rows."""
    lines = read_text(path).split("\n")
    known = {_plain(name): name for name in (*required, *optional)}
    try:
        start, separator = _find_header(lines, required)
        (_, header), *rows = split_rows("\n".join(lines[start:]), separator, start + 1)
    except (ValueError, csv.Error) as error:
        raise HicbayesError(f"{path}: {error}") from None
    header = [known.get(_plain(name), name) for name in header]
    for name in (name for name in known.values() if header.count(name) > 1):
        raise HicbayesError(f"{path}, line {start + 1}: two columns are named {name}: rename one")
    if len(header) * len(rows) > MOST_BYTES:
        raise HicbayesError(f"{path} has more than {MOST_BYTES:,} cells: keep only the table you need")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise HicbayesError(f"{path}, line {line}: more cells than the header has: quote any with a {separator!r}")
    padded = [(cells + [""] * len(header))[: len(header)] for _, cells in rows]
    table = pd.DataFrame(padded, pd.Index([line for line, _ in rows], int, name="line"), header, dtype=str)
    return table.assign(**{name: "" for name in optional if name not in header})


def refuse_rows(path: Path, table: pd.DataFrame, wrong: pd.Series, problem: str) -> None:
    """Raises for the first wrong row, whose cells fill the fields of `problem`."""
    if wrong.any():
        line = wrong.idxmax()
        raise HicbayesError(f"{path}, line {line}: {problem.format_map(table.loc[line])}")


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and in some languages starts a new cell at a semicolon."""
    text = cell.strip().replace(";", ",")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def to_number(text: str) -> float:
    """NaN for anything but a finite number."""
    try:
        return number if math.isfinite(number := float(text.replace("\N{MINUS SIGN}", "-"))) else math.nan
    except ValueError:
        return math.nan


def to_numbers(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """With decimal points or commas. An empty cell is NaN."""
    text = cells.stack().astype(str)
    maybe_thousands = text.str.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}")
    mark = "," if text[~maybe_thousands].str.fullmatch(r"\D?\d*,\d+([eE].*)?").any() else "."
    numbers = text.str.replace(",", ".").map(to_number).astype(float)
    for wrong, problem in (
        (maybe_thousands & ~text.str.contains(mark, regex=False), "ambiguous"),
        ((text != "") & numbers.isna(), "not a finite number"),
    ):
        for (line, name), cell in text[wrong].items():
            raise HicbayesError(
                f"{path}, line {line}: {name} {cell!r} is {problem}: "
                f"write it like 1234{mark}5, without a unit or a thousands separator"
            )
    return pd.DataFrame(numbers.to_numpy().reshape(cells.shape), cells.index, cells.columns)


def read_columns(path: Path, columns: dict[str, type]) -> pd.DataFrame:
    """These columns of a CSV file, in which every cell must be filled."""
    table = read_cells(path, columns)[list(columns)]
    table = table[(table != "").any(axis=1)]
    numbers = to_numbers(path, table[[name for name, kind in columns.items() if kind is not str]])
    for name, kind in columns.items():
        refuse_rows(path, table, table[name] == "", f"{name} is empty")
        if kind is int:
            refuse_rows(path, table, numbers[name] % 1 != 0, f"{name} must hold whole numbers")
    return table.assign(**numbers).astype(columns).reset_index(drop=True)


@functools.cache
def load_hadrons(folder: Path | None = None) -> HadronTable:
    folder = folder or DATA / "hadrons"
    species, decays = map(read_columns, (folder / name for name in HADRON_FILES), (_SPECIES, _DECAYS))
    try:
        return build_table(species, decays)
    except (HicbayesError, ValueError) as error:
        raise HicbayesError(f"the hadron table in {folder}: {error}") from None
