"""YODA 1's Scatter2D, and YODA 2's Estimate1D with its kin on an axis of integers or text."""

import functools
import itertools
import json
import re

from hicbayes.errors import HicbayesError
from hicbayes.experiment.hepdata.documents import load_yaml
from hicbayes.experiment.hepdata.layout import Axis, Column, Error, Point, Table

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
    if kind == "SCATTER2D":
        bins, points = _scatter(notes, rows)
    elif re.fullmatch("ESTIMATE1D|BINNEDESTIMATE<[IS]>", kind):
        bins, points = _estimate(notes, rows, continuous=kind == "ESTIMATE1D")
    else:
        raise HicbayesError(f"{path} is a {kind}: choose a Scatter2D or an Estimate1D with --table")
    return [Column(path, [], [Axis(notes.get("XLabel", ""), bins)], points)]


def _scatter(notes: dict[str, str], rows: list[list[str]]) -> tuple[list[tuple[str, str]], list[Point]]:
    breakdown = next(iter(load_yaml(notes.get("ErrorBreakdown", ""))), None) or {}
    bins, points = [], []
    for i, (x, below, above, y, minus, plus, *_) in enumerate(rows):
        parts = [Error(str(label), str(part["dn"]), str(part["up"])) for label, part in breakdown.get(i, {}).items()]
        bins.append((str(float(x) - float(below)), str(float(x) + float(above))))
        points.append(Point(y, parts or [Error("", minus, plus)]))
    return bins, points


def _estimate(
    notes: dict[str, str], rows: list[list[str]], continuous: bool
) -> tuple[list[tuple[str, str]], list[Point]]:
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
