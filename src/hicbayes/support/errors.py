"""The exceptions whose messages are meant for users."""

import difflib
from collections.abc import Iterable


class HicbayesError(Exception):
    """A failure with a known cause. Commands print the message, without a traceback."""


class NoResult(HicbayesError):
    """A failure that the same settings would repeat. The report shows a scenario that ends so as failed."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message on an unknown name."""
    names = {name.lower(): name for name in known}
    in_a_group = [name for name in names if name.endswith(f".{word.lower()}")]
    close = in_a_group or difflib.get_close_matches(word.lower(), names, n=1)
    return f": did you mean {names[close[0]]}?" if close else f": choose from {', '.join(names.values())}"
