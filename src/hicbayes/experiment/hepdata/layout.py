"""What every format is read into. Numbers are still text, as they may be percentages, ranges or missing."""

from collections.abc import Callable
from typing import NamedTuple


class Error(NamedTuple):
    label: str
    minus: str
    plus: str


class Point(NamedTuple):
    value: str
    errors: list[Error]


class Axis(NamedTuple):
    """An independent variable. A bin without edges has its one value, or its text, for both."""

    name: str
    bins: list[tuple[str, str]]


class Column(NamedTuple):
    """A dependent variable."""

    name: str
    qualifiers: list[tuple[str, str]]
    axes: list[Axis]
    points: list[Point]


class Table(NamedTuple):
    name: str
    qualifiers: list[tuple[str, str]]
    columns: Callable[[], list[Column]]  # deferred, so that a table of another kind does not spoil the file
