"""A theory group's table: a header such as `cent_low cent_high val stat_err sys_err`, and rows of numbers."""

import re

from hicbayes.experiment.hepdata.layout import Axis, Column, Error, Point, Table
from hicbayes.support.delimited import separator_of, split_rows, with_decimal_point
from hicbayes.support.errors import HicbayesError

_EDGE = r"c(ent(r|rality)?)?[_-]?({})|({})[_-]?cent(r|rality)?"
_LOW, _HIGH = (re.compile(_EDGE.format(words, words), re.IGNORECASE) for words in ("low?|min", "hi(gh)?|max|up"))
_MIDDLE = re.compile(r"c(ent(r|rality)?)?([_-]?(mid|avg|mean|cent(re|er)))?", re.IGNORECASE)
_ERROR = re.compile("err|unc|stat|sys", re.IGNORECASE)
_SIDE = re.compile(r"[_-]?(low?|minus|down|dn|hi(gh)?|plus|up|[-+])$", re.IGNORECASE)


def plain_tables(text: str) -> list[Table]:
    """None, unless a line names both edges of the centrality."""
    lines = text.split("\n")
    for start, line in enumerate(lines):
        header = re.split(r"[\s,;|\"]+", re.sub(r"\s+(?=[(\[])", "\0", line).strip('# \t,;|"'))
        if any(map(_LOW.fullmatch, header)) and any(map(_HIGH.fullmatch, header)):
            body = ["" if row.lstrip().startswith("#") else row for row in lines[start + 1 :]]
            rows = list(split_rows("\n".join(body), separator_of(body), start + 2))
            return [Table("", [], lambda: _columns([name.replace("\0", " ") for name in header], rows))]  # noqa: B023
    return []


def _columns(header: list[str], rows: list[tuple[int, list[str]]]) -> list[Column]:
    for line, cells in rows:
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise HicbayesError(f"line {line} has {len(cells)} cells, but its header has {len(header)}")
    columns = [[with_decimal_point(cells[i]) for _, cells in rows] for i in range(len(header))]
    low, high = (next(i for i, name in enumerate(header) if edge.fullmatch(name)) for edge in (_LOW, _HIGH))
    axis = Axis("centrality", list(zip(columns[low], columns[high], strict=True)))
    values: dict[int, dict[str, list[int]]] = {}  # for each, the one or two columns of each error that follows it
    for i, name in enumerate(header):
        if i in (low, high) or _MIDDLE.fullmatch(name) or name.lower() in ("system", "observable"):
            continue
        if values and _ERROR.search(name):
            values[max(values)].setdefault(_SIDE.sub("", name), []).append(i)
        else:
            values[i] = {}
    return [
        Column(
            header[i],
            [],
            [axis],
            [
                Point(
                    value, [Error(label, columns[own[0]][row], columns[own[-1]][row]) for label, own in errors.items()]
                )
                for row, value in enumerate(columns[i])
            ],
        )
        for i, errors in values.items()
    ]
