"""Reads a user's own initial profile."""

import re
from pathlib import Path

import numpy as np

from hicbayes.errors import HicbayesError

LARGEST_SIDE = 2048  # cells
_LARGEST_FILE = 40 * LARGEST_SIDE**2  # bytes


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _parse(text: str) -> np.ndarray:
    """Rows of numbers between commas, semicolons or spaces. Comments, empty rows and titles on top are passed over."""
    rows: list[list[str]] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"^\s*#+(\s.*)?$", "", line).replace('"', "").rstrip(",;| \t").strip()
        # Beside another separator, a comma between two digits can only be a decimal mark.
        if re.search(r"[;|\t]|\d +[\d+-]", line) and "." not in line:
            line = re.sub(r"(?<=\d),(?=\d)", ".", line)
        words = re.split(r" *[,;|\t] *| +", line)
        if all(map(_is_number, words)):
            if rows and len(words) != len(rows[0]):
                raise ValueError(f"line {number} has {len(words)} numbers, and the first row {len(rows[0])}")
            rows.append(words)
        elif line and (rows or sum(map(_is_number, words)) > len(words) / 2):
            raise ValueError(f"line {number} has {next(word for word in words if not _is_number(word))!r} for a number")
    return np.array(rows, float)


def read_profile(path: Path) -> np.ndarray:
    """A grid [y, x] of finite numbers that are not negative."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(
                f"the file is larger than any grid of {LARGEST_SIDE} x {LARGEST_SIDE} cells, which is the limit"
            )
        grid = np.load(path) if path.suffix.lower() == ".npy" else _parse(path.read_text(encoding="utf-8-sig"))
        if (
            grid.ndim != 2
            or not 4 <= min(grid.shape) <= max(grid.shape) <= LARGEST_SIDE
            or grid.dtype.kind not in "fiu"
        ):
            raise ValueError(
                f"expected real numbers [y, x], 4 to {LARGEST_SIDE} a side, not {grid.dtype} of shape {grid.shape}"
            )
        for y, x in np.argwhere(~(np.isfinite(grid) & (grid >= 0))):
            raise ValueError(f"the cell in row {y + 1} and column {x + 1} is {grid[y, x]}, which no density can be")
    except UnicodeDecodeError:
        raise HicbayesError(f"{path}: neither a .npy file nor UTF-8 text") from None
    except (OSError, ValueError, EOFError) as error:
        raise HicbayesError(f"{path}: {error}") from None
    return grid.astype(float)
