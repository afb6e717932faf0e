"""A campaign's last complete result, as Python and `hicbayes predict` see it."""

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hicbayes.campaign.result import last_result, store_of
from hicbayes.config import validate
from hicbayes.config.paths import with_paths
from hicbayes.design import samples_of
from hicbayes.emulator.prediction import predict, space_of, thinned
from hicbayes.inference.problem import exact
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import density, to_unit_cube
from hicbayes.store import schemas
from hicbayes.store.files import read, read_tree
from hicbayes.support.errors import HicbayesError, suggestion
from hicbayes.support.progress import log

REFERENCE = Path(__file__).parent.parent / "data" / "reference"  # which scripts/pack_reference.py writes


def _folder_of(name: str | os.PathLike[str]) -> Path:
    """A campaign of the user's comes before the one in the package. A folder with only its figures does not."""
    places = [Path(name), Path("results") / name]
    if str(name) == REFERENCE.name:
        return next((place for place in places if (place / "posterior").is_dir()), REFERENCE)
    return places[0] if places[0].is_dir() else places[1]


class FinishedCampaign:
    """Points are a DataFrame, a dict of numbers or of lists, or an array [point, variable].

    A parameter that they leave out is at its posterior median.
    """

    def __init__(self, folder: str | os.PathLike[str]):
        self.folder = _folder_of(folder)
        record = last_result(self.folder)
        self.posterior: xr.DataTree = read_tree(schemas.POSTERIOR, store_of(self.folder, record, record.posterior))
        """The main fit, in ArviZ's layout."""
        self._stores = {
            system: tuple(
                read(schema, store_of(self.folder, record, f"{schema.name}/{system}.zarr"))
                for schema in (schemas.EMULATOR, schemas.OBSERVABLES)
            )
            for system in record.systems
        }
        self._space: ParameterSpace = space_of(self._stores[record.systems[0]][0])
        self.variables = list(self._space.variables)
        """The order of the columns of an array of points."""
        self.failed = list(record.failed)
        """The checks that the main fit has failed."""
        if self.failed:
            page = self.folder / "report.html"
            log.warning(
                f"This campaign has failed these checks: {', '.join(self.failed)}." + f" See {page}" * page.exists()
            )

    def samples(self) -> pd.DataFrame:
        """One row for each draw of the main posterior, and one column for each parameter."""
        names = self.posterior.parameter.values.tolist()
        return pd.DataFrame(samples_of(self.posterior, names), columns=names)

    def _as_table(self, points: Any) -> pd.DataFrame:
        if isinstance(points, Mapping | pd.Series):
            return pd.DataFrame(dict(points) if any(map(np.ndim, dict(points).values())) else [dict(points)]).astype(
                float
            )
        if isinstance(points, pd.DataFrame) or (len(points) and isinstance(points[0], Mapping)):
            return pd.DataFrame(points).astype(float)
        return pd.DataFrame(np.atleast_2d(points), columns=self.variables, dtype=float)

    def _completed(self, points: Any) -> pd.DataFrame:
        """With every parameter of the posterior."""
        try:
            given, median = self._as_table(points), self.samples().median()
        except (TypeError, ValueError) as error:
            raise HicbayesError(
                f"points are numbers by name, or an array over {', '.join(self.variables)}: {error}"
            ) from None
        for name in given.columns.difference(median.index):
            raise HicbayesError(f"this campaign has not varied {name!r}{suggestion(str(name), median.index)}")
        table = given.assign(**median.drop(given.columns).to_dict())
        for name, one in self._space.ratios.items():
            if name in given and one.variable not in given:
                table[one.variable] = table[name] / table[one.over]
            elif name in given and not np.allclose(table[name], table[one.variable] * table[one.over], rtol=1e-4):
                raise HicbayesError(f"{name} is not {one.variable} times {one.over}: give one of the first two")
        return table

    def predict(self, points: Any = None) -> xr.Dataset:
        """`value` and its numerical `error` over (point, datum), of all systems. By default at 500 draws."""
        vectors = (
            thinned(samples_of(self.posterior, self.variables))
            if points is None
            else self._completed(points)[self.variables].to_numpy()
        )
        parts = [predict(emulator, observables, vectors) for emulator, observables in self._stores.values()]
        systems = np.repeat(list(self._stores), [part.sizes["datum"] for part in parts])
        return xr.concat(parts, "datum").assign_coords(system=("datum", systems))

    @functools.cached_property
    def _inference(self) -> tuple[Any, Any, Any]:
        """The priors and the likelihood of the main fit, with the data files as they were at its start."""
        from hicbayes.campaign.jobs.posterior import analysis_from  # JAX

        def found(path: Path) -> str:
            is_snapshot = "source" in self.posterior.attrs
            return str(
                self.folder.joinpath(*path.parts[2:]) if is_snapshot else self.folder.absolute().parent.parent / path
            )

        campaign = validate(with_paths(json.loads(self.posterior.attrs["config"]), found))
        analysis = analysis_from(campaign, self._stores)
        target = analysis.target(campaign.posterior.sigma_th[0])
        return analysis.priors, analysis.model(), target

    def log_posterior(self, points: Any) -> np.ndarray:
        """[point]: ln(likelihood times prior density) of the main fit, in its variables; -inf outside the prior."""
        (priors, model, target), table = self._inference, self._completed(points)
        with np.errstate(divide="ignore"):
            result = np.log([density(table[name].to_numpy(), prior) for name, prior in priors.items()]).sum(axis=0)
        if (inside := np.isfinite(result)).any():
            result[inside] += exact(model, target, to_unit_cube(table[list(priors)].to_numpy()[inside], priors))[1]
        return result
