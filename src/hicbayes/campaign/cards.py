"""Shares each GPU among as many processes as its memory holds. One alone leaves it idle during its work on the host."""

import errno
import functools
import math
import os
import socket
import time

from hicbayes.kernels.cards import query, visible_uuids
from hicbayes.kernels.device import GPU_SHARE_MB
from hicbayes.support.progress import log


def _shares_of(card: str) -> int:
    """One, for a card that admits a single process or does not tell its size."""
    megabytes, _, mode = query("memory.total,compute_mode", f"--id={card}").strip().partition(", ")
    return max(1, int(megabytes) // GPU_SHARE_MB) if megabytes.isdigit() and mode == "Default" else 1


def visible_cards() -> dict[str, int]:
    """The number of shares of each card, by its UUID."""
    return {card: _shares_of(card) for card in visible_uuids()}


def _lock(name: str) -> socket.socket | None:
    # An abstract socket's name is a lock for all users of a machine, which leaves no file and ends with its process.
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0hicbayes/{os.environ.get('SLURM_JOB_ID', '')}/{name}")  # SLURM can number each job's cards from 0
    except OSError as error:
        lock.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return None
    return lock


def _try_to_claim(cards: dict[str, int], wanted: int) -> list[socket.socket]:
    """On the card with the most room, if that is enough."""
    free = {card: list(filter(None, (_lock(f"{card}/{i}") for i in range(count)))) for card, count in cards.items()}
    roomy = [card for card in cards if len(free[card]) >= min(wanted, cards[card])]
    chosen, claim = max(roomy, key=lambda card: len(free[card]), default=None), []
    if chosen is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = chosen
        claim, free[chosen] = free[chosen][:wanted], free[chosen][wanted:]
    for lock in (lock for locks in free.values() for lock in locks):
        lock.close()
    return claim


@functools.cache  # keeps the claim until the process ends
def claim_card(megabytes: float) -> list[socket.socket]:
    """Waits for a card with this much room, or with no other job, and hides the rest from this process."""
    cards, wanted, waited = visible_cards(), max(1, math.ceil(megabytes / GPU_SHARE_MB)), False
    while cards:
        if turn := _lock("turn"):  # to count the free shares is to hold them, so jobs count one at a time
            with turn:
                if claim := _try_to_claim(cards, wanted):
                    return claim
            if not waited:
                log.info("waiting for a free GPU")
            waited = True
        time.sleep(0.1)
    return []
