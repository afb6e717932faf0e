"""`hicbayes evolve` against MUSIC, on any events that the reference folder holds in MUSIC's shear + bulk setting."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.cli import main
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.observables.cuts import measure
from verification import DEVICE, REFERENCES, ROOT, Result, largest, relative_l2

FOLDER = REFERENCES / "reference" / "music"
HOT = 0.143  # GeV/fm^3: below this, the fields depend on each code's regulator
FIELDS = {
    "e": ({"energy_density": "e"}, 0.02),
    "u": ({"u_x": "ux", "u_y": "uy"}, 0.02),
    "shear stress": ({"pi_xx": "pixx", "pi_xy": "pixy", "pi_yy": "piyy"}, 0.08),
    "bulk pressure": ({"bulk_pressure": "Pi"}, 0.05),
}
HADRONS = {"dN_dy": 0.01, "mean_pT_GeV": 0.005, "v2": 0.02, "v3": 0.03, "v4": 0.05}
LEAST_FLOW_TOLERANCE = 0.0005


def run(reference, *assignments, fields=True):
    """The fields, or else the event, which then takes the default path, on coarsening grids."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        np.save(out / "e0.npy", reference["e0"].T)
        options = {
            "dx": reference["dx"],
            "config": ROOT / "config/checks/music.yaml",
            "out": out,
            "device": DEVICE.name,
        }
        if fields:
            options["snapshots"] = ",".join(map(str, reference["tau"]))
        flags = [f"--{name}={value}" for name, value in options.items()] + [f"--set={text}" for text in assignments]
        main(["evolve", str(out / "e0.npy"), *flags])
        return xr.load_dataset(out / ("fields.zarr" if fields else "events.zarr"))


def _hadron_results(label, event, table, held):
    results = []
    for column, tolerance in HADRONS.items():
        kind = {"dN_dy": "yield", "mean_pT_GeV": "mean_pt"}.get(column, "flow")
        harmonic, cut = (int(column[1]), Cut(0.2, 3)) if kind == "flow" else (0, Cut(0.01, 3))
        found = np.abs(list(measure(event, [Quantity(kind, i, harmonic, cut) for i in table.pdg_id]).values()))[:, 0]
        if kind == "flow":
            tolerance = max(tolerance, LEAST_FLOW_TOLERANCE / table[column].max())
        name = {"dN_dy": "dN/dy", "mean_pT_GeV": "mean p_T"}.get(column, column)
        results.append(Result(f"{label}: {name}", largest(found / table[column] - 1), tolerance if held else None))
    return results


def compare(path):
    reference, table = np.load(path), pd.read_csv(path.with_name(f"{path.stem}_observables.csv"))
    label = f"MUSIC, b = {reference['b']:g} fm"
    fields, event = run(reference), run(reference, fields=False)
    fields, results = fields.sel(x=reference["x"], y=reference["x"], method="nearest").transpose("tau", "x", "y"), []
    for name, (parts, tolerance) in FIELDS.items():
        found, expected = np.array([fields[key] for key in parts]), np.array([reference[key] for key in parts.values()])
        errors = [
            relative_l2(found[:, i, hot], expected[:, i, hot])
            for i, hot in enumerate(reference["e"] > HOT)
            if hot.any()
        ]
        results.append(Result(f"{label}: {name}", max(errors), tolerance))
    results += _hadron_results(label, event, table[table.delta_f == "none"], held=True)
    if (table.delta_f == "shear").any():
        event = run(reference, "model.shear_delta_f=true", fields=False)
        results += _hadron_results(
            f"{label}, shear delta-f (clipped in MUSIC)", event, table[table.delta_f == "shear"], held=False
        )
    return results


def music():
    return [result for path in sorted(FOLDER.glob("*_shear_bulk.npz")) for result in compare(path)]
