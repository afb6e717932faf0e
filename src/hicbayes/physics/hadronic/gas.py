"""The ideal gas of hadrons at their pole masses, in chemical equilibrium or with its abundances frozen."""

from typing import NamedTuple

import numpy as np

from hicbayes.physics import HBAR_C
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.support.errors import HicbayesError

NODES = 48
LARGEST_KINETIC_ENERGY = 4.5  # GeV


class MomentumGrid(NamedTuple):
    """Midpoints in the rapidity t, where p = m sinh t. Thermal integrands are even in t, so sums converge very fast."""

    step: np.ndarray  # [species, 1]
    momentum: np.ndarray  # [species, node], GeV
    energy: np.ndarray
    measure: np.ndarray  # g d^3p/(2 pi)^3, fm^-3


def rapidity_step(mass: np.ndarray | float) -> np.ndarray:
    return np.arccosh(1 + LARGEST_KINETIC_ENERGY / np.asarray(mass)) / NODES


def momentum_grid(hadrons: HadronTable) -> MomentumGrid:
    mass = hadrons.mass[:, None]
    step = rapidity_step(mass)
    rapidity = step * (np.arange(NODES) + 0.5)
    momentum, energy = mass * np.sinh(rapidity), mass * np.cosh(rapidity)
    measure = hadrons.degeneracy[:, None] * momentum**2 * energy * step / (2 * np.pi**2 * HBAR_C**3)
    return MomentumGrid(step, momentum, energy, measure)


def occupation(
    hadrons: HadronTable, energy: np.ndarray, temperature: np.ndarray, mu: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """f_0 and f_0 (1 +- f_0), as [temperature, species, node], for mu[temperature, species]."""
    sign = np.where(hadrons.fermion, -1.0, 1.0)[:, None]
    f_0 = 1 / (np.exp(np.minimum((energy - mu[..., None]) / temperature[:, None, None], 60)) - sign)
    return f_0, f_0 * (1 + sign * f_0)


class Gas(NamedTuple):
    """Each array has the temperature as its first axis."""

    mu: np.ndarray  # per species, GeV
    density: np.ndarray  # per species, fm^-3
    energy_density: np.ndarray  # GeV/fm^3
    pressure: np.ndarray  # GeV/fm^3
    entropy_density: np.ndarray  # fm^-3


def _integrate(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("tsn,sn->ts", values, weights)


def _gas(grid: MomentumGrid, temperature: np.ndarray, mu: np.ndarray, f_0: np.ndarray) -> Gas:
    density = _integrate(f_0, grid.measure)
    energy_density = _integrate(f_0, grid.measure * grid.energy).sum(-1)
    pressure = _integrate(f_0, grid.measure * grid.momentum**2 / (3 * grid.energy)).sum(-1)
    entropy_density = (energy_density + pressure - (mu * density).sum(-1)) / temperature
    return Gas(mu, density, energy_density, pressure, entropy_density)


def equilibrium_gas(hadrons: HadronTable, temperature: np.ndarray) -> Gas:
    grid, mu = momentum_grid(hadrons), np.zeros((len(temperature), len(hadrons.mass)))
    return _gas(grid, temperature, mu, occupation(hadrons, grid.energy, temperature, mu)[0])


def frozen_gas(hadrons: HadronTable, temperature: np.ndarray, t_chem: float) -> Gas:
    """Partial chemical equilibrium: each long-lived species, with its resonances, keeps its number per entropy."""
    grid, content = momentum_grid(hadrons), hadrons.conserved_content
    at_t_chem = equilibrium_gas(hadrons, np.array([t_chem]))
    log_ratio = np.log(at_t_chem.density @ content / at_t_chem.entropy_density)
    # Start from the non-relativistic solution. A conserved species is the lightest one that contains it.
    conserved_mu = hadrons.mass[np.argmax(content > 1e-12, axis=0)] * (1 - temperature[:, None] / t_chem)
    for _ in range(30):  # Newton's method, at all temperatures at once
        mu = conserved_mu @ content.T
        f_0, variance = occupation(hadrons, grid.energy, temperature, mu)
        gas = _gas(grid, temperature, mu, f_0)
        numbers = gas.density @ content
        residual = np.log(numbers / gas.entropy_density[:, None]) - log_ratio
        if np.abs(residual).max() < 1e-8:
            return gas
        dn_dmu = _integrate(variance, grid.measure) / temperature[:, None]
        ds_dmu = (_integrate(variance, grid.measure * grid.energy) / temperature[:, None] - mu * dn_dmu) / temperature[
            :, None
        ]
        jacobian = (content.T * dn_dmu[:, None, :]) @ content / numbers[:, :, None]
        jacobian -= (ds_dmu @ content / gas.entropy_density[:, None])[:, None, :]
        change = np.linalg.solve(jacobian, residual[..., None])[..., 0]
        conserved_mu -= change / np.maximum(1, np.abs(change).max(-1, keepdims=True) / temperature[:, None])
    raise HicbayesError(f"no chemical potentials keep this hadron table's abundances at t_chem = {t_chem} GeV")
