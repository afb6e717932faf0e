"""Reads the SQLite edition of the Review of Particle Physics that ships with the `pdg` package."""

import re
import sqlite3
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class StateRow(NamedTuple):
    section: str  # the Review's identifier of the listing, e.g. "M009"
    name: str
    monte_carlo_id: int | None
    charge: float
    isospin: str | None
    spin: str | None


class ModeRow(NamedTuple):
    depth: int  # 0 for a mode, 1 for a sub-mode of the preceding mode, and so on
    description: str
    text: str  # the ratio as printed: "55--75", ">65", "seen", or "" if none is given
    value: float | None
    in_percent: bool


@cache
def _database() -> sqlite3.Connection:
    return sqlite3.connect(f"file:{files('pdg') / 'pdg.sqlite'}?mode=ro", uri=True)


def state_rows() -> list[StateRow]:
    """Every particle of the Review, without antiparticles."""
    query = """
        SELECT pdgid, name, mcid, charge, quantum_i, quantum_j FROM pdgparticle
        WHERE cc_type != 'A' ORDER BY pdgid, name"""
    return [StateRow(*row) for row in _database().execute(query)]


def mode_rows(section: str) -> list[ModeRow]:
    """The exclusive decay modes of one listing, in the Review's order."""
    query = """
        SELECT mode.data_type, mode.description, ratio.display_value_text, ratio.value, ratio.display_in_percent
        FROM pdgid AS mode LEFT JOIN pdgdata AS ratio ON ratio.id = (
            SELECT id FROM pdgdata WHERE pdgid_id = mode.id ORDER BY edition DESC, in_summary_table DESC, sort LIMIT 1)
        WHERE mode.pdgid LIKE ? AND mode.data_type LIKE 'BFX%' ORDER BY mode.sort"""
    return [
        ModeRow(int(kind.removeprefix("BFX") or 0), description, text or "", value, bool(in_percent))
        for kind, description, text, value, in_percent in _database().execute(query, (f"{section}.%",))
    ]


def mass_and_width_MeV(section: str) -> tuple[float, float]:
    """Breit-Wigner mass and width; where the Review prints a range, the estimate that follows it."""
    query = """
        SELECT display_value_text, value FROM pdgdata WHERE pdgid = ?
        ORDER BY edition DESC, in_summary_table DESC, sort"""

    def best_value(suffix: str) -> float:
        text, value = _database().execute(query, (section + suffix,)).fetchone()
        estimate = re.search(r"~\s*([\d.]+)", text)
        return float(estimate[1] if estimate else value)

    return best_value("M"), best_value("W")
