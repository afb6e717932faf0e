"""Writes the tables of docs/config.md and docs/stores.md from the schemas: `python -m scripts.reference_pages`."""

import json
from collections.abc import Iterator
from pathlib import Path

from hicbayes.config import Campaign
from hicbayes.config.common import group_in
from hicbayes.physics.parameters import RATIOS, VARIABLES, Parameters, Settings
from hicbayes.store.schemas import SCHEMAS

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest of this page is written by scripts/reference_pages.py. -->"


def table(header: str, rows: list[list[str]]) -> str:
    lines = [header.split(","), ["---"] * len(header.split(",")), *rows]
    return "".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |\n" for line in lines)


def keys(settings: type[Settings], prefix: str = "") -> Iterator[list[str]]:
    for name, field in settings.model_fields.items():
        group = group_in(field.annotation) if name != "parameters" else None
        value = None if field.is_required() else field.get_default()
        if group and not field.description:
            yield from keys(group, f"{prefix}{name}.")
            continue
        choices = [
            f"`{choice}`" for choice in getattr(field.annotation, "__args__", ()) if isinstance(choice, str | int)
        ]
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


def config_page() -> str:
    rows = []
    for name, default in Parameters().model_dump().items():
        variable = VARIABLES[RATIOS.get(name, name)]
        prior = "{:g} to {:g}".format(*variable.prior) + (f", on `{RATIOS[name]}`" if name in RATIOS else "")
        field = Parameters.model_fields[name]
        rows.append([f"`{name}`", f"${field.title}$", variable.unit, f"{default:g}", prior, field.description])
    parameters = table("Name,Symbol,Unit,Default,Prior,Meaning", rows)
    return f"## Parameters\n\n{parameters}\n## Keys\n\n{table('Key,Default,Allowed,Meaning', list(keys(Campaign)))}"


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
