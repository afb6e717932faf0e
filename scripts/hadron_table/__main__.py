"""Writes species.csv and decays.csv: `uv run --group hadrons python -m scripts.hadron_table`."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from .channels import CANCELLED_MULTIPLETS, DecayTable
from .species import select_multiplets

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[2] / "src" / "hicbayes" / "data" / "hadrons"
SPECIES_COLUMNS = ("id", "name", "mass_GeV", "width_GeV", "spin_degeneracy", "baryon_number", "strangeness", "charge")
DECAY_COLUMNS = ("parent_id", "branching_ratio", "daughter_ids")


def write_csv(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (OUTPUT_DIRECTORY / name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([f"{cell:.12g}" if isinstance(cell, float) else cell for cell in row] for row in rows)


def main() -> None:
    multiplets = select_multiplets()
    species = [state for name, states in multiplets.items() if name not in CANCELLED_MULTIPLETS for state in states]
    species.sort(key=lambda state: state.mass_GeV)
    table = DecayTable(multiplets)
    decays = []
    for parent in species:
        rows = [
            (parent.id, ratio, " ".join(str(daughter.id) for daughter in daughters))
            for daughters, ratio in table.channels(parent).items()
        ]
        decays += sorted(rows, key=lambda row: (-round(row[1], 10), row[2]))
    write_csv("species.csv", SPECIES_COLUMNS, ([getattr(state, key) for key in SPECIES_COLUMNS] for state in species))
    write_csv("decays.csv", DECAY_COLUMNS, decays)
    print(f"wrote {len(species)} species and {len(decays)} channels to {OUTPUT_DIRECTORY}")


if __name__ == "__main__":
    main()
