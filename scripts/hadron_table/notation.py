"""Parses the Review's notation for final states and branching ratios."""

import re
from enum import Enum, auto
from typing import NamedTuple

from .review import ModeRow
from .species import PHOTON, Multiplets

ALIASES = {"sigma": "f_0(500)", "p": "N+", "n": "N0", "K0S": "K0", "K0L": "K0", "Sigma^*(1385)": "Sigma(1385)"}
STATED_CHARGES = {"++": (2,), "+": (1,), "0": (0,), "-": (-1,), "+-": (1, -1), "-+": (1, -1)}


class Product(NamedTuple):
    multiplet: str
    charges: tuple[int, ...]  # empty if the Review states none


class Evidence(Enum):
    MEASURED = auto()
    LOWER_LIMIT = auto()
    SEEN = auto()
    FAINT = auto()  # "possibly seen" or "small"
    LISTED = auto()  # named with no ratio at all
    ABSENT = auto()  # "not seen" or an upper limit


def parse_ratio(row: ModeRow) -> tuple[Evidence, float]:
    """What is known of a mode, and its branching ratio: the value, the middle of a range, the lower limit, or 0."""
    text = row.text.strip()
    if not text:
        return Evidence.LISTED, 0.0
    if text.startswith(("<", "not seen")):
        return Evidence.ABSENT, 0.0
    if text in ("possibly seen", "small"):
        return Evidence.FAINT, 0.0
    if text[0].isalpha():
        return Evidence.SEEN, 0.0
    evidence = Evidence.LOWER_LIMIT if text.startswith(">") else Evidence.MEASURED
    numbers = re.search(r"([\d.]+)(?:\s*(?:--?|to)\s*([\d.]+))?", text)
    if numbers is None:
        raise ValueError(f"cannot read the branching ratio {text!r} of {row.description}")
    if row.value is not None and not numbers[2]:
        return evidence, row.value
    exponent = re.search(r"E(-\d+)", text)
    scale = 0.01 if row.in_percent else 10.0 ** int(exponent[1] if exponent else 0)
    return evidence, scale * (float(numbers[1]) + float(numbers[2] or numbers[1])) / 2


def parse_products(description: str, multiplets: Multiplets) -> tuple[Product, ...]:
    """The final state of a mode; empty if it holds anything but photons and the given hadrons."""
    text = description.split("-->", 1)[-1]
    text = re.sub(r"\(pi pi\)(_\{S-wave\}|\(s\))", "sigma", text)
    # Drop partial waves, remarks, "+ c.c." and the second of two modes that were measured together.
    text = re.split(r",|\[| \+ | \((?:including|not) ", text)[0]
    text = re.sub(r"(?<!\S)(\d) ?\(([^()]+)\)", lambda group: f"{group[2]} " * int(group[1]), text)
    text = re.sub(r"(?<!\S)(\d) ?(\S+)", lambda group: f"{group[2]} " * int(group[1]), text)
    products = [_parse_product(token, multiplets) for token in text.split()]
    known = sorted(product for product in products if product)
    return tuple(known) if len(known) == len(products) > 1 else ()


def _parse_product(token: str, multiplets: Multiplets) -> Product | None:
    if token == PHOTON.multiplet:
        return Product(token, ())
    token = token.replace("bar", "")  # conservation laws tell particle from antiparticle later
    token = ALIASES.get(token, token)
    suffix = re.search(r"(\+\+|\+-|-\+|[-+0])$", token)
    name = token[: suffix.start()] if suffix else token
    # A name without a mass, such as "rho", means the lightest of its kind.
    multiplet = next((full for full in multiplets if name in (full, full.split("(")[0])), None)
    return Product(multiplet, STATED_CHARGES[suffix[0]] if suffix else ()) if multiplet else None
