"""Units in a column's name. Those that are certain are converted, and the others refused."""

import re

from hicbayes.support.errors import HicbayesError

PERCENT = re.compile(r"(?<![\d\s])\s*%|^\s*%|\bpct\b|\bper ?cent\b", re.IGNORECASE)  # but not the one in 0-5%
_ENERGIES = {"kev": 1e-6, "mev": 1e-3, "gev": 1.0, "tev": 1e3}  # in GeV
_ENERGY = re.compile(r"(?<![\w.])(?<!\d )([kmgt]ev)\b", re.IGNORECASE)  # but not that of a cut, as in 0.2 GeV
_POWER = re.compile(
    r"(?<![\d.])(?:10 ?(?:\^|\*\*) ?\(?|1(?:\.0*)?e)([-+]?\d+)|[x*\N{MULTIPLICATION SIGN}] ?1(0{2,})\b", re.IGNORECASE
)
_PER_PARTICIPANT = re.compile(
    r"/[\s(<\[]*(0?\.5|1/2)?[\s(<*]*n_?(part|w\b)|\bper\b.*(participant|n_?part)", re.IGNORECASE
)
_SQUARED_FLOW = re.compile(r"v_?\d(\W?\d\W?)?\)? ?(\^|\*\*)2|v(\^|\*\*)2_?\d", re.IGNORECASE)


def plain(name: str) -> str:
    """Without LaTeX."""
    name = re.sub(r"\\(times|cdot)", "x", name).replace("\N{MINUS SIGN}", "-")
    name = re.sub(r"\\(rm|mathrm|text\w*|langle|rangle|left|right|[,;! ])|[$\\{}]", "", name)
    return re.sub(
        "[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+", lambda found: "^" + found[0].translate(_LOWERED), name
    )


_LOWERED = str.maketrans("\u207b\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079", "-0123456789")


def is_percent(name: str) -> bool:
    return bool(
        PERCENT.search(plain(name)) or (re.search(r"(?<![-\d.])\d ?%\W*$", plain(name)) and "v" in name.lower())
    )


def scale_words(name: str) -> tuple[str, ...]:
    """Its energy unit and its power of ten, if any."""
    return tuple(found[0].lower() for pattern in (_ENERGY, _POWER) if (found := pattern.search(plain(name))))


def factor_of(name: str) -> float:
    """By which the column's numbers become fractions, or GeV."""
    text, factor = plain(name), 0.01 if is_percent(name) else 1.0
    if _PER_PARTICIPANT.search(text):
        raise HicbayesError(
            f"{name!r} is divided by the number of participants, which differs from row to row. Choose the plain yield "
            "with --column. Or print this one with --scale 1, and multiply each row by its own N_part or N_part/2"
        )
    if _SQUARED_FLOW.search(text):
        raise HicbayesError(f"{name!r} is the square of a flow coefficient: print it with --scale 1, and take the root")
    if power := _POWER.search(text):
        exponent = int(power[1]) if power[1] else len(power[2])
        # Alone in the place of the unit, it is one. Elsewhere it may multiply the quantity or the numbers.
        if not (exponent < 0 and re.search(rf"\[{re.escape(power[0])}\)?( ?[kmgt]ev(/c)?)?\]$", text, re.IGNORECASE)):
            raise HicbayesError(
                f"{name!r} has a power of ten, which may stand for either direction: "
                f"give --scale {10.0 ** -abs(exponent):g} "
                f"or --scale {10.0 ** abs(exponent):g}"
            )
        factor *= 10.0**exponent
    if unit := _ENERGY.search(text):
        if _ENERGIES[unit[1].lower()] != 1 and not re.search(rf"(^|[\s(\[]){unit[1]}(/c)?[)\]]*\s*$", text):
            raise HicbayesError(f"{name!r} has {unit[1]} in a compound unit: give the factor to GeV with --scale")
        factor *= _ENERGIES[unit[1].lower()]
    return factor
