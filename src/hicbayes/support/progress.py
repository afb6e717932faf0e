"""Progress of long work."""

import logging
import sys

from tqdm import tqdm

log = logging.getLogger("hicbayes")


class _ToLog:
    def write(self, text: str) -> None:
        if text.strip():
            log.info(text.strip())


def progress(what: str, total: int, unit: str = "event") -> tqdm:
    """A bar on a terminal. A job, which shares the terminal and keeps a log, writes a line every 15 s instead."""
    if sys.stderr.isatty() and not any(isinstance(handler, logging.FileHandler) for handler in logging.root.handlers):
        return tqdm(desc=what, total=total, unit=unit)
    line = "{desc}: {n}/{total} {unit}s [{elapsed}<{remaining}{postfix}]"
    return tqdm(desc=what, total=total, unit=unit, file=_ToLog(), mininterval=15, delay=1e-3, bar_format=line)
