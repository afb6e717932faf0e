"""From the emulators, the data and the error model to the two sides of the likelihood."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.linalg
import xarray as xr

from hicbayes.config import Likelihood
from hicbayes.design import require_inside
from hicbayes.emulator.components import principal_axes, training_values
from hicbayes.emulator.prediction import joint_processes, space_of, to_data
from hicbayes.inference import covariances
from hicbayes.inference.likelihood import Emulated, Target
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.observables.classes import to_model_space
from hicbayes.physics.parameters import Ranges
from hicbayes.physics.priors import LEVELS, Priors, Shaped, from_unit_cube, prior_box, to_unit_cube
from hicbayes.support.errors import HicbayesError, NoResult


class Emulation(NamedTuple):
    """Of one system."""

    emulator: xr.Dataset
    observables: xr.Dataset  # that trained it, with their numerical errors
    basis: xr.Dataset  # observables whose principal components span the likelihood
    data: xr.Dataset
    yield_error: float  # relative, and common to all its yields

    def multiplicity(self) -> np.ndarray:
        """A typical dN_ch/d eta in the class of each datum."""
        centre = (self.data.centrality_low + self.data.centrality_high).values / 2
        known = self.data.observable.values == "dNch_deta"
        return (
            np.exp(np.interp(centre, centre[known], self.emulator.centre.values[known]))
            if known.any()
            else np.nan * centre
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    systems: Mapping[str, Emulation]
    physical_priors: Priors
    settings: Likelihood

    @functools.cached_property
    def fitted(self) -> dict[str, Emulation]:
        return {name: system for name, system in self.systems.items() if system.data.fitted.any()}

    def on_all_points(self) -> "Analysis":
        return replace(self, settings=self.settings.model_copy(update={"space": "observables"}))

    def vector(self, values: Callable[[str, Emulation], np.ndarray]) -> np.ndarray:
        """The fitted part of each system's [datum], joined."""
        return np.concatenate([values(name, one)[one.data.fitted.values] for name, one in self.fitted.items()])

    def matrix(self, values: Callable[[str, Emulation], np.ndarray]) -> np.ndarray:
        """The fitted part of each system's [datum, datum], with nothing between systems (Eq. 25)."""
        return scipy.linalg.block_diag(
            *(values(name, one)[np.ix_(*[one.data.fitted.values] * 2)] for name, one in self.fitted.items())
        )

    @functools.cached_property
    def points(self) -> pd.DataFrame:
        tables = [
            one.data.to_dataframe().assign(
                system=name,
                multiplicity=one.multiplicity(),
                yield_error=one.yield_error,
            )
            for name, one in self.fitted.items()
        ]
        return pd.concat(tables).query("fitted").reset_index(drop=True)

    @functools.cached_property
    def projection(self) -> np.ndarray:
        """[fitted point, k]: Eq. 17 for each system."""
        if self.settings.on_all_points:
            return np.eye(len(self.points))
        parts = []
        for system in self.fitted.values():
            standardised, _, scale = training_values(system.basis.isel(datum=system.data.fitted.values))
            parts.append((principal_axes(standardised, self.settings.variance) / scale).T)
        return scipy.linalg.block_diag(*parts)

    @functools.cached_property
    def nonflow(self) -> dict[str, np.ndarray]:
        """By the name of each g_n: what its largest value adds to the square of each fitted point."""
        points, largest = self.points, self.settings.nonflow
        return {
            f"nonflow_{observable.harmonics[0]}": (
                (points.observable == name) * largest / points.multiplicity
            ).to_numpy()
            for name, observable in OBSERVABLES.items()
            if largest and observable.kind == "two_particle" and (points.observable == name).any()
        }

    @property
    def priors(self) -> Priors:
        theory = {"sigma_th": (0.0, self.settings.theory_fitted)} if self.settings.theory_fitted else {}
        return {**self.physical_priors, **dict.fromkeys(self.nonflow, (0.0, self.settings.nonflow)), **theory}

    @property
    def candidates(self) -> np.ndarray:
        """The emulators' points on the unit cube. The search for modes also starts from the likeliest of them."""
        inputs = from_unit_cube(next(iter(self.fitted.values())).emulator.inputs.values, self.ranges)
        inputs = to_unit_cube(inputs, self.physical_priors).clip(0, 1)
        return np.pad(inputs, [(0, 0), (0, len(self.priors) - inputs.shape[1])], constant_values=0.3)

    @functools.cached_property
    def ranges(self) -> Ranges:
        """Of the design, which must hold the priors."""
        first, *others = (space_of(one.emulator).ranges for one in self.fitted.values())
        if any(other != first for other in others) or list(first) != list(self.physical_priors):
            raise HicbayesError("an emulator has learnt other variables or ranges than those of this analysis")
        require_inside(np.array(prior_box(self.physical_priors)), first)
        return first

    def _quantiles(self) -> np.ndarray | None:
        priors = self.physical_priors
        if priors == self.ranges and not any(isinstance(prior, Shaped) for prior in priors.values()):
            return None
        return to_unit_cube(from_unit_cube(np.outer(LEVELS, np.ones(len(priors))), priors), self.ranges).T

    def model(self) -> Emulated:
        loadings = {name: to_data(one.emulator)[:, one.data.fitted.values] for name, one in self.fitted.items()}
        needed = {name: matrix.any(axis=1) for name, matrix in loadings.items()}
        processes = joint_processes([one.emulator.isel(component=needed[name]) for name, one in self.fitted.items()])
        # The systems err together, so Eq. 25 would count one error of the emulators as several.
        return Emulated(
            processes,
            processes.correlation(),
            self.vector(lambda _, one: one.emulator.centre.values),
            scipy.linalg.block_diag(*(matrix[needed[name]] for name, matrix in loadings.items())),
            np.reshape(list(self.nonflow.values()), (-1, len(self.points))),
            self.projection,
            self._quantiles(),
        )

    def assumed_covariance(self, points: pd.DataFrame, sigma_th: float) -> np.ndarray:
        """Of the experiment and the theory."""
        covariance = covariances.experimental(points, self.settings)
        covariance += sigma_th**2 * covariances.theory(points, self.settings)
        return covariance + self.settings.saturation_error * covariances.saturation(points)

    def projected(self, y: np.ndarray, covariance: np.ndarray) -> Target:
        """From the model space. Adds the error of the components that the emulators drop."""
        covariance = covariance + np.diag(self.vector(lambda _, one: one.emulator.truncation.values**2))
        return Target(y @ self.projection, self.projection.T @ covariance @ self.projection)

    def target(self, sigma_th: float) -> Target:
        """With the model's numerical errors in full. To take their bias from the model is to add it to the data."""
        points, largest = self.points, self.settings.theory_fitted
        y = to_model_space(points.value.to_numpy(), points.logarithmic.to_numpy())
        bias = self.vector(lambda _, one: one.observables.bias.values.sum(axis=0))
        numerical = self.matrix(lambda _, one: one.observables.covariance.values.sum(axis=0))
        for point in points[~np.isfinite(bias + np.diag(numerical))].itertuples():
            raise NoResult(
                f"{point.system} {point.observable} from {point.centrality_low:g}% has too few full events with a "
                "value to measure its numerical error: raise events.paired and events.check, lower its pt_min, or "
                "leave it out under `data`"
            )
        target = self.projected(y + bias, self.assumed_covariance(points, 0 if largest else sigma_th) + numerical)
        theory = largest**2 * self.projection.T @ covariances.theory(points, self.settings) @ self.projection
        return target._replace(theory=theory) if largest else target
