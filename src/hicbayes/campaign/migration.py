"""Versions before 0.5 kept no record of their result. This finds it from the config that each store holds."""

import csv
import json
from pathlib import Path
from typing import Any

from hicbayes.campaign.record import Record
from hicbayes.store.records import attributes_of
from hicbayes.support.errors import HicbayesError

_OF_OBSERVABLES = ("seed", "systems", "collisions", "series", "priors", "model", "design", "surrogate", "observables")
_SETTINGS = {"observables": _OF_OBSERVABLES, "emulator": (*_OF_OBSERVABLES, "emulator")}
_PAGES = ("validation.html", "closure.csv")  # those that a new result may lack


def _config_of(store: Path) -> dict[str, Any]:
    attributes = attributes_of(store)
    return {} if "source" in attributes else json.loads(attributes.get("config", "{}"))


def _main_posterior(folder: Path, fits: list[dict[str, str]]) -> Path:
    """One that is first among its own theory uncertainties, which must be those of the report if there is one."""
    reported = {float(row["sigma_th"]) for row in fits if row["scenario"] == "baseline" and row["sigma_th"]}
    for store in sorted(folder.glob("posterior/baseline-*.zarr")):
        values = _config_of(store).get("posterior", {}).get("sigma_th")
        if values and store.stem == f"baseline-{values[0]:g}" and reported in (set(), set(values)):
            return store
    raise HicbayesError(f"{folder} holds no finished campaign: run `snakemake` first")


def _require_same_settings(posterior: Path, store: Path) -> None:
    ours, theirs = _config_of(posterior), _config_of(store)
    pairs = [(key, ours.get(key), theirs.get(key)) for key in _SETTINGS[store.parent.name]]
    pairs.append(("events.per_point", ours["events"]["per_point"], theirs.get("events", {}).get("per_point")))
    for key, one, other in pairs:
        if store.exists() and one != other:
            raise HicbayesError(f"{store} was made with another `{key}` than {posterior}: run `snakemake` to finish")


def _settings_files(folder: Path) -> list[Path]:
    branches = ("", "first-round/", "scenarios/*/")
    return [path for branch in branches for path in folder.glob(f"{branch}settings/*/*-{'[0-9a-f]' * 8}.json")]


def result_before_0_5(folder: Path, check: bool = True) -> Record:
    """With `check`, stores that were made for different settings are refused."""
    summary = folder / "summary.csv"
    fits = list(csv.DictReader(summary.read_text().splitlines())) if summary.exists() else []
    posterior = _main_posterior(folder, fits)
    config = _config_of(posterior)
    per_system = [f"{stage}/{system}.zarr" for stage in _SETTINGS for system in config["systems"]]
    for name in per_system if check else ():
        _require_same_settings(posterior, folder / name)

    baselines = [f"posterior/baseline-{value:g}.zarr" for value in config["posterior"]["sigma_th"]]
    stores = [
        f"{branch}{name}"
        for branch in ["", "first-round/", *(f"scenarios/{row['scenario']}/" for row in fits)]
        for name in ["surrogate.zarr", "posterior.zarr", "evidence.zarr", *per_system, *baselines]
    ]
    stores += ["validate/design.zarr", *(f"validate/observables/{system}.zarr" for system in config["systems"])]
    stores += [str(path.relative_to(folder)) for path in folder.glob("validate/closure/[0-9]*-*[0-9].zarr")]
    figures = [f"figures/{kind}_{system}" for kind in ("data", "correlations") for system in config["systems"]]
    figures += ["figures/scenarios", *(f"validation-figures/{name}" for name in ("ranks", "full_hydro", "spectra"))]
    files = [*_PAGES, *(f"{name}.{suffix}" for name in figures for suffix in ("png", "pdf", "csv"))]
    files += [str(path.relative_to(folder)) for path in _settings_files(folder)]
    return Record(config["systems"], str(posterior.relative_to(folder)), dict.fromkeys(stores), files)
