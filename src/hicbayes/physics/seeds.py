"""Which random numbers each piece of work uses. A seed never depends on how the work is split into jobs."""

import zlib
from typing import NamedTuple

from hicbayes.physics.nuclei.systems import System
from hicbayes.support.errors import HicbayesError

MOST_EVENTS = 200_000  # of one command
LARGEST_BLOCK = 100  # events
LEAST_BLOCKS = 10  # for a jackknife


def stream(seed: int, *labels: str | int) -> tuple[int, ...]:
    """Entropy for NumPy's generator, distinct for distinct labels."""
    return (seed, *(zlib.crc32(label.encode()) if isinstance(label, str) else label for label in labels), len(labels))


class Block(NamedTuple):
    """A stratified sample of collisions, independent of every other."""

    system: System
    events: int
    seed: tuple[int, ...]
    number: int


def require_sizes(events: int, cores: int, most: int = MOST_EVENTS) -> None:
    if not 1 <= events <= most or cores < 1:
        raise HicbayesError(f"--events must be from 1 to {most}, and --cores at least 1")


def block_count(events: int) -> int:
    return max(min(LEAST_BLOCKS, events), -(-events // LARGEST_BLOCK))


def blocks(system: System, events: int, seed: int, *purpose: str | int) -> list[Block]:
    """Blocks of nearly equal size that hold this many events."""
    count = block_count(events)
    return [Block(system, (events + i) // count, stream(seed, system.name, *purpose, i), i) for i in range(count)]
