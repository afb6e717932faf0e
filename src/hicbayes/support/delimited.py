"""Text tables as people and spreadsheets save them. Separators and decimal marks are decided here, and only here."""

import codecs
import csv
import gzip
import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hicbayes.support.errors import HicbayesError

MOST_BYTES = 5_000_000
SPACES = " "  # stands for any run of white space
_SEPARATORS = (",", ";", "\t", "|", SPACES)
_MOST_TITLE_LINES, _SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 8, 200
_PADDING = ",;|\t "  # that a spreadsheet leaves at the end of a row
_COMMENT = re.compile(r"\s*#+(\s|$|[,;|]+[,;|\t ]*$)")
_DECIMAL_COMMA = re.compile(r"^([^\w\s]?\d*),(?=\d+([eE].?\d+)? ?%?$)")


class MissingColumns(HicbayesError):
    pass


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(most_bytes + 1)
    except (OSError, EOFError) as error:
        raise HicbayesError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > most_bytes:
        raise HicbayesError(
            f"{path} is larger than the limit of {most_bytes / 1e6:.0f} MB: keep only the table you need"
        )
    if content.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf")):
        raise HicbayesError(f"{path} is a workbook or an archive: save it as CSV, or unpack it")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(io.BytesIO(content), "utf-16" if wide else "utf-8-sig", errors="replace").read()


def with_decimal_point(cell: str) -> str:
    """Within one cell, a comma between digits can only be a decimal mark."""
    return _DECIMAL_COMMA.sub(r"\1.", cell)


def _is_numeric(cell: str) -> bool:
    """Also true of nan and of a percentage, which are refused later, by name."""
    try:
        float(with_decimal_point(cell).removesuffix("%").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return False
    return True


def _cells(line: str, separator: str) -> list[str]:
    return [cell for _, cells in split_rows(line, separator) for cell in cells]


def separator_of(lines: Sequence[str]) -> str:
    """The one that cuts the last lines into the largest share of numbers."""
    sample = [line for line in lines[-_MOST_TITLE_LINES:] if line.strip() and "#" not in line[:2]][-_SAMPLE_LINES:]

    def score(separator: str) -> tuple[float, int]:
        cells = [cell for line in sample for cell in _cells(line[:_SAMPLE_CHARACTERS], separator) if cell]
        numbers = sum(map(_is_numeric, cells))
        return numbers / max(len(cells), 1), numbers

    return max(_SEPARATORS, key=score)


def read_numbers(text: str, first_line: int = 1, gaps: bool = False) -> tuple[str, np.ndarray]:
    """A table of numbers alone, and the titles and comments above it. With `gaps`, an empty cell is NaN."""
    lines = text.split("\n")
    separator = separator_of(lines)

    def is_a_row(line: str) -> bool:
        cells = [] if _COMMENT.match(line) else _cells(line, separator)
        return sum(map(_is_numeric, cells)) > len(list(filter(None, cells))) / 2

    start = next((i for i, line in enumerate(lines) if is_a_row(line)), len(lines))
    body = "\n".join(lines[start:]).replace('"', "").replace("\N{MINUS SIGN}", "-")
    body = body if separator == "," else body.replace(",", ".")
    numbered = enumerate(body.split("\n"), first_line + start)
    rows = {i: line for i, line in numbered if line.strip(_PADDING) and not _COMMENT.match(line)}
    if not rows:
        raise ValueError("it holds no rows of numbers")
    delimiter = None if separator == SPACES else separator
    if gaps and delimiter:
        width = max(row.rstrip(_PADDING).count(delimiter) for row in rows.values()) + 1
        rows = {i: delimiter.join(c.strip() or "nan" for c in row.split(delimiter)[:width]) for i, row in rows.items()}
    else:
        rows = {i: row.rstrip(_PADDING) for i, row in rows.items()}
    try:
        return "\n".join(lines[:start]), np.loadtxt(list(rows.values()), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError as error:  # which counts rows, not lines
        width = len(next(iter(rows.values())).split(delimiter))
        for line, row in rows.items():
            cells = row.split(delimiter)
            for cell in (cell for cell in cells if cell != "nan" and math.isnan(to_number(cell))):
                raise ValueError(f"line {line} has {cell.strip()!r} for a number") from None
            if len(cells) != width:
                raise ValueError(f"line {line} has {len(cells)} numbers, and the first row {width}") from None
        raise error


def _names_in(header: str, separator: str) -> list[str]:
    """Of the last line, without units in brackets."""
    lines = [line for line in header.split("\n") if line.strip(' \t,;|"')] or [""]
    return _cells(re.sub(r"\s*(\[.*?\]|\(.*?\))", "", lines[-1]).lstrip("# ").rstrip(",;|\t "), separator)


def named_first(header: str, table: np.ndarray, wanted: Sequence[str]) -> np.ndarray:
    """The table with these columns at its start, if the line above it names them."""
    for separator in _SEPARATORS:
        names = [name.lower() for name in _names_in(header, separator)]
        if len(names) == table.shape[1] and all(names.count(name) == 1 for name in wanted):
            return table[:, [*map(names.index, wanted), *(i for i, name in enumerate(names) if name not in wanted)]]
    return table


def read_named_numbers(path: Path, most_bytes: int = MOST_BYTES) -> pd.DataFrame:
    """A table of numbers, whose columns the line above them names. An empty cell is NaN."""
    text = read_text(path, most_bytes)
    header, table = read_numbers(text, gaps=True)
    names = _names_in(header, separator_of(text.split("\n")))
    if len(names) != table.shape[1]:
        raise ValueError(f"it has {table.shape[1]} columns of numbers, but the line above them has {len(names)} names")
    return pd.DataFrame(table, columns=names)


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    if separator == SPACES:
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[^\S\n]+", " ", text))
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), first_line
    for cells in reader:
        if any("\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells):
            raise csv.Error(f"a quotation mark in line {line} swallows the next rows: close or remove it")
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells
        line = first_line + reader.line_num


def _find_header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """The index of the first line that names every column, and its separator."""
    fewest_missing = list(required)
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = {_plain(cell) for cell in _cells(line, separator)}
            missing = [name for name in required if _plain(name) not in names]
            if not missing:
                return index, separator
            fewest_missing = min(fewest_missing, missing, key=len)
    raise MissingColumns(
        f"{path}: the header lacks {', '.join(fewest_missing)}: one line must name all of {', '.join(required)}"
    )


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.lower().lstrip("# "))


def read_cells(path: Path, required: Collection[str], optional: Collection[str] = ()) -> pd.DataFrame:
    """The text of a CSV file by line, whatever its separator, the case of its header, its title and its empty rows."""
    lines = read_text(path).split("\n")
    known = {_plain(name): name for name in (*required, *optional)}
    try:
        start, separator = _find_header(path, lines, required)
        (_, header), *rows = split_rows("\n".join(lines[start:]), separator, start + 1)
    except csv.Error as error:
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
