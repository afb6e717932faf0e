"""From the emulators, the data and the error model to the two sides of the likelihood."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.linalg
import xarray as xr

from hicbayes.config import Likelihood
from hicbayes.design import Priors
from hicbayes.emulator.components import principal_axes, training_values
from hicbayes.emulator.prediction import joint_processes, priors_of, to_data
from hicbayes.errors import HicbayesError, NoResult
from hicbayes.inference import covariances
from hicbayes.inference.likelihood import Emulated, Target
from hicbayes.observables.catalogue import OBSERVABLES
from hicbayes.observables.classes import is_logarithmic, to_model_space


class Emulation(NamedTuple):
    """Of one system."""

    emulator: xr.Dataset
    observables: xr.Dataset  # that trained it, with their numerical errors
    basis: xr.Dataset  # observables whose principal components span the likelihood
    data: xr.Dataset
    saturation_error: float

    def multiplicity(self) -> np.ndarray:
        """A typical dN_ch/d eta in the class of each datum."""
        centre = (self.data.centrality_low + self.data.centrality_high).values / 2
        known = self.data.observable.values == "dNch_deta"
        return np.exp(np.interp(centre, centre[known], self.emulator.centre.values[known]))


@dataclass(frozen=True, eq=False)
class Analysis:
    systems: Mapping[str, Emulation]
    physical_priors: Priors
    settings: Likelihood

    @functools.cached_property
    def fitted(self) -> dict[str, Emulation]:
        return {name: system for name, system in self.systems.items() if system.data.fitted.any()}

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
                logarithmic=is_logarithmic(one.data),
                multiplicity=one.multiplicity(),
                saturation_error=one.saturation_error,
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
        inputs = next(iter(self.fitted.values())).emulator.inputs.values
        return np.pad(inputs, [(0, 0), (0, len(self.priors) - inputs.shape[1])], constant_values=0.3)

    def model(self) -> Emulated:
        for name, one in self.fitted.items():
            if priors_of(one.emulator) != {key: tuple(ends) for key, ends in self.physical_priors.items()}:
                raise HicbayesError(f"the emulator of {name} has learnt other priors than those of this analysis")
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
