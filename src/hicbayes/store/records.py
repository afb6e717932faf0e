"""What a store says of itself, read without zarr, for which a dry run need not wait."""

import json
from pathlib import Path
from typing import Any

from hicbayes.store.atomic import replacing

_FAILURE = "failed.txt"


def attributes_of(store: Path) -> dict[str, Any]:
    """Empty if the store is absent, or too damaged to tell."""
    try:
        return json.loads((store / "zarr.json").read_bytes())["attributes"]
    except (OSError, ValueError, KeyError):
        return {}


def write_failure(cause: str, store: Path) -> None:
    """In place of a result, so that the jobs after it can run and pass the cause on."""
    with replacing(store) as temporary:
        temporary.mkdir()
        (temporary / _FAILURE).write_text(cause, encoding="utf-8")


def failure_of(store: Path) -> str | None:
    return (store / _FAILURE).read_text(encoding="utf-8") if (store / _FAILURE).exists() else None
