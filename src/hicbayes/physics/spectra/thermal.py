"""The radial functions of the hadrons as they leave the fluid: f_0 and the two viscous corrections."""

import numpy as np

from hicbayes.physics.eos import EquationOfState
from hicbayes.physics.hadron_gas import momentum_grid, occupation
from hicbayes.physics.hadrons import HadronTable
from hicbayes.physics.model import Model


def radial_functions(
    hadrons: HadronTable, eos: EquationOfState, temperature: np.ndarray, model: Model
) -> dict[tuple[str, int], np.ndarray]:
    """h[temperature, species, node] by (source, l), in GeV, for stresses in units of e + P."""
    grid, fluid = momentum_grid(hadrons), eos.at_temperature(temperature)
    p, energy, t = grid.momentum, grid.energy, temperature[:, None, None]
    mu_over_t, slope = np.zeros((2, len(temperature), len(hadrons.mass)))  # slope: d(mu/T)/d ln T
    if eos.mu_over_t is not None:
        frozen = temperature <= eos.t_chem
        mu_over_t[frozen], slope[frozen] = (eos.mu_over_t(np.log(temperature[frozen]), order) for order in (0, 1))
    f_0, variance = occupation(hadrons, energy, temperature, mu_over_t * temperature[:, None])

    if model.bulk_delta_f == "conserving":
        # The slope of ln T against ln s at which delta f adds no energy. In equilibrium it is c_s^2.
        heating = energy + t * slope[..., None]
        weight = grid.measure * variance * energy
        cooling = (weight * p**2 / (3 * energy)).sum((1, 2), keepdims=True) / (weight * heating).sum(
            (1, 2), keepdims=True
        )
        shape = p**2 / (3 * energy) - cooling * heating
    else:
        shape = p**2 / (3 * energy) - fluid.sound_speed_squared[:, None, None] * energy
    beta_t = -(grid.measure * variance * shape * (energy**2 - p**2) / (3 * energy)).sum((1, 2), keepdims=True)
    enthalpy = (fluid.energy_density + fluid.pressure)[:, None, None]

    states = hadrons.degeneracy[:, None]
    equilibrium = states * f_0
    bulk = states * variance * shape * enthalpy / beta_t * (model.bulk_delta_f != "none")
    shear = states * variance * p**2 / (2 * t**2) * model.shear_delta_f
    isotropic = {("equilibrium", 0): energy * equilibrium, ("bulk", 0): energy * bulk, ("shear", 2): energy * shear}
    directed = {
        ("equilibrium", 1): p * equilibrium,
        ("bulk", 1): p * bulk,
        ("shear", 1): p * shear,
        ("shear", 3): p * shear,
    }
    return isotropic | directed
