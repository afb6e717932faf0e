"""The list of what belongs to a campaign's last complete result."""

from collections.abc import Sequence
from typing import NamedTuple

RECORD = "result.json"


class Record(NamedTuple):
    """Paths are within the campaign's folder."""

    systems: list[str]
    posterior: str  # the main one
    stores: dict[str, str | None]  # each published store, and its original in work/
    files: list[str]  # the pages, tables and figures
    failed: Sequence[str] = ()  # checks of the main fit
