"""Writes the tables of docs/config.md and docs/stores.md from the schemas: `python -m scripts.reference_pages`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

from hicbayes.config import Campaign
from hicbayes.config.common import group_in
from hicbayes.physics.initial.trento import Trento
from hicbayes.physics.medium.viscosities import VISCOSITIES
from hicbayes.physics.parameters import Parameter
from hicbayes.physics.prehydro import streaming
from hicbayes.store.schemas import SCHEMAS
from hicbayes.support.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest of this page is written by scripts/reference_pages.py. -->"


def table(header: str, rows: list[list[str]]) -> str:
    lines = [header.split(","), ["---"] * len(header.split(",")), *rows]
    return "".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |\n" for line in lines)


def keys(settings: type[Settings], prefix: str = "") -> Iterator[list[str]]:
    for name, field in settings.model_fields.items():
        group = group_in(field.annotation) if name not in ("priors", "projectile", "target") else None
        value = None if field.is_required() else field.get_default()
        if group and not field.description:
            yield from keys(group, f"{prefix}{name}.")
            continue
        options = (choice for part in get_args(field.annotation) for choice in get_args(part) or [part])
        choices = [f"`{choice}`" for choice in options if isinstance(choice, str | int)]
        bounds = [
            f"{sign} {getattr(item, key):g}"
            for item in field.metadata
            for key, sign in (("gt", ">"), ("ge", "≥"), ("le", "≤"), ("lt", "<"))
            if hasattr(item, key)
        ]
        default = (
            "above"
            if name in ("parameters", "priors")
            else ""
            if value is None
            else f"`{f'{value:.5g}' if isinstance(value, float) else json.dumps(value)}`"
        )
        yield [f"`{prefix}{name}`", default, ", ".join(choices or bounds), field.description or ""]
        if group:
            yield from keys(group, prefix + name + {dict: ".NAME.", tuple: "[]."}.get(type(value), "."))


def parameters(own: Iterable[Parameter]) -> str:
    rows = []
    for one in own:
        prior = "{:g} to {:g}".format(*one.prior) + f", on `{one.variable}`" * bool(one.over) if one.prior else ""
        rows.append([f"`{one.name}`", f"${one.latex}$", one.unit, f"{one.default:g}", prior, one.meaning])
    return table("Name,Symbol,Unit,Default,Prior,Meaning", rows)


def config_page() -> str:
    groups = {
        "The default model": Campaign().space.parameters,
        "`initial_state: trento`, with `pre_equilibrium: free_streaming`, at 5.02 TeV": (
            *Trento("tau_energy").parameters(5020),
            *streaming.PARAMETERS,
        ),
        **{f"`viscosity: {name}`": own.parameters for name, own in VISCOSITIES.items() if name != "paper"},
    }
    sections = "".join(f"### {title}\n\n{parameters(own)}\n" for title, own in groups.items())
    return f"## Parameters\n\n{sections}## Keys\n\n{table('Key,Default,Allowed,Meaning', list(keys(Campaign)))}"


def stores_page() -> str:
    sections = []
    for schema in SCHEMAS:
        rows = [
            [f"`{name}`", ", ".join(a.dims.split()), a.units, a.meaning + " (optional)" * a.optional]
            for name, a in schema.arrays.items()
        ]
        sections.append(f"## Schema `{schema.name}`\n\n{table('Array,Dimensions,Unit,Meaning', rows)}")
    return "\n".join(sections)


def pages() -> dict[Path, str]:
    parts = {DOCS / "config.md": config_page(), DOCS / "stores.md": stores_page()}
    return {path: f"{path.read_text().partition(MARK)[0]}{MARK}\n\n{text}" for path, text in parts.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content)
