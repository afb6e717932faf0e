"""YODA 1's Scatter2D and Scatter3D, and YODA 2's Estimate1D with its kin on an axis of integers or text."""

import functools
import itertools
import json
import math
import re

from hicbayes.experiment.hepdata.documents import load_yaml
from hicbayes.experiment.hepdata.layout import Axis, Column, Error, Point, Table
from hicbayes.experiment.hepdata.uncertainties import sides
from hicbayes.support.delimited import to_number
from hicbayes.support.errors import HicbayesError

type Bins = list[tuple[str, str]]
_MOST_SEARCHED = 300  # rows, of which each is compared with each entry of a breakdown

BEGIN = re.compile(r"^[# ]*BEGIN YODA_(\S+?)(?:_V\d+)?[ \t]+(\S.*)$", re.MULTILINE)
_BOOKKEEPING = {"IsRef", "Path", "Type", "Variations", "ErrorBreakdown", "ErrorLabels", "MaskedBins", "Edges(A1)"}


def yoda_tables(text: str) -> list[Table]:
    tables = []
    for kind, path, body in itertools.batched(BEGIN.split(text)[1:], 3):
        notes = dict(re.findall(r"^([^#\s:=][^:=\n]*)[:=] *(.*(?:\n +\S.*)*)", body, re.MULTILINE))
        qualifiers = [(name, value) for name, value in notes.items() if name not in _BOOKKEEPING]
        tables.append(Table(path.strip(), qualifiers, functools.partial(_columns, kind, path.strip(), notes, body)))
    return tables


def _columns(kind: str, path: str, notes: dict[str, str], body: str) -> list[Column]:
    content, end, _ = body.partition("END YODA_")
    if not end:
        raise HicbayesError(f"{path} has no END line: the file is cut short")
    lines = re.split(r"^---\s*$", content, maxsplit=1, flags=re.MULTILINE)[-1].split("\n")
    rows = [line.split() for line in lines if line.strip() and not re.search("[#:=]", line)]
    if kind in ("SCATTER2D", "SCATTER3D"):
        axes, points = _scatter(notes, rows, int(kind[-2]))
    elif re.fullmatch("ESTIMATE1D|BINNEDESTIMATE<[IS]>", kind):
        bins, points = _estimate(notes, rows, continuous=kind == "ESTIMATE1D")
        axes = [bins]
    else:
        raise HicbayesError(f"{path} is a {kind}, and only a Scatter2D, a Scatter3D or an Estimate1D can be read")
    *names, name = (notes.get(f"{letter}Label", "") for letter in "XYZ"[: len(axes) + 1])
    return [Column(name or path, [], list(map(Axis, names, axes)), points)]


def _adds_up(parts: list[Error], own: Error, value: float) -> bool:
    total = math.hypot(*(sum(sides(part, value)) for part in parts))
    # Whether each side is summed alone or the two are averaged first makes a small difference.
    by_side = sum(math.hypot(*side) for side in zip(*(sides(part, value) for part in parts), strict=True))
    return any(math.isclose(found, sum(sides(own, value)), rel_tol=0.005) for found in (total, by_side))


def _with_breakdown(points: list[Point], breakdown: dict[int, list[Error]]) -> list[Point]:
    """The breakdown keeps its old row numbers when rows are dropped or sorted, so only a row's own error is sure.

    A row gets the parts that add up to that: those of the same place if all rows fit so, or else the only such parts.
    """

    def fits(parts: list[Error], point: Point) -> bool:
        return _adds_up(parts, point.errors[0], to_number(point.value))

    filled = [i for i, point in enumerate(points) if any(sides(point.errors[0], to_number(point.value)))]
    entries = [breakdown[key] for key in sorted(breakdown)]
    for chosen in {i: breakdown.get(i, []) for i in filled}, dict(zip(filled, entries, strict=False)):
        if len(entries) >= len(filled) and all(fits(chosen[i], points[i]) for i in filled):
            break
    else:
        options = {
            i: {tuple(parts) for parts in entries[:_MOST_SEARCHED] if fits(parts, points[i])}
            for i in filled[:_MOST_SEARCHED]
        }
        chosen = {i: list(own.pop()) for i, own in options.items() if len(own) == 1}
    return [point._replace(errors=chosen.get(i) or point.errors) for i, point in enumerate(points)]


def _scatter(notes: dict[str, str], rows: list[list[str]], dimensions: int) -> tuple[list[Bins], list[Point]]:
    if any(len(row) < 3 * dimensions for row in rows):
        raise HicbayesError(f"each of its rows needs {3 * dimensions} numbers")
    axes = [
        [
            (str(float(x) - float(below)), str(float(x) + float(above)))
            for x, below, above in (row[i : i + 3] for row in rows)
        ]
        for i in range(0, 3 * dimensions - 3, 3)
    ]
    points = [Point(y, [Error("", *errors[:2])]) for y, *errors in (row[3 * dimensions - 3 :] for row in rows)]
    listed = next(iter(load_yaml(notes.get("ErrorBreakdown", ""))), None) or {}
    breakdown = {
        int(key): [Error(str(label), str(part["dn"]), str(part["up"])) for label, part in parts.items()]
        for key, parts in listed.items()
        if parts
    }
    return axes, _with_breakdown(points, breakdown)


def _estimate(notes: dict[str, str], rows: list[list[str]], continuous: bool) -> tuple[Bins, list[Point]]:
    """The first row is the underflow, or on a discrete axis all other values. A masked bin has a row too."""
    edges = [str(edge) for edge in json.loads(notes["Edges(A1)"], strict=False)]
    labels = json.loads(notes.get("ErrorLabels", "[]"), strict=False)
    masked = set(json.loads(notes.get("MaskedBins", "[]")))
    bins = list(itertools.pairwise(["-inf", *edges, "inf"])) if continuous else [(x, x) for x in ["other", *edges]]
    if len(rows) != len(bins) or any(len(row) != 1 + 2 * len(labels) for row in rows):
        raise HicbayesError(f"its edges and labels call for {len(bins)} rows of {1 + 2 * len(labels)} numbers")
    outside = {0, len(edges)} if continuous else {0}
    # Outside the axis, an unfilled bin is normal and not worth a note.
    kept = [i for i, row in enumerate(rows) if i not in masked and not (i in outside and "nan" in row[0])]
    points = [Point(rows[i][0], list(map(Error, labels, rows[i][1::2], rows[i][2::2]))) for i in kept]
    return [bins[i] for i in kept], points
