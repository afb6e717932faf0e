"""The radial functions of the hadrons as they leave the fluid: f_0 and the two viscous corrections."""

import numpy as np

from hicbayes.physics.hadronic.gas import MomentumGrid, momentum_grid, occupation
from hicbayes.physics.hadronic.species import HadronTable
from hicbayes.physics.medium.eos import EquationOfState
from hicbayes.physics.model import Model


def bulk_shape(grid: MomentumGrid, variance: np.ndarray, content: np.ndarray) -> np.ndarray:
    """B[temperature, species, node] = p^2/(3E) - a E - sum_j b_j N_j, for F = `variance` and N[species, j] = `content`.

    a and b_j are such that F B adds no energy, and none of the numbers j.
    """
    pressure, weight = grid.momentum**2 / (3 * grid.energy), grid.measure * variance

    def added(shape: np.ndarray) -> np.ndarray:
        """[temperature, (energy, and then each number)]."""
        density = weight * shape
        return np.column_stack([(density * grid.energy).sum((1, 2)), density.sum(2) @ content])

    by_energy = added(grid.energy)
    matrix = np.empty((*by_energy.shape, by_energy.shape[1]))
    matrix[:, 0], matrix[:, :, 0] = by_energy, by_energy
    matrix[:, 1:, 1:] = (content.T * weight.sum(2)[:, None]) @ content
    solution = np.linalg.solve(matrix, added(pressure)[..., None])
    return pressure - solution[:, :1] * grid.energy - content @ solution[:, 1:]


def radial_functions(
    hadrons: HadronTable, eos: EquationOfState, temperature: np.ndarray, model: Model
) -> dict[tuple[str, int], np.ndarray]:
    """h[temperature, species, node] by (source, l), in GeV, for stresses in units of e + P."""
    grid, fluid = momentum_grid(hadrons), eos.at_temperature(temperature)
    p, energy, t = grid.momentum, grid.energy, temperature[:, None, None]
    mu_over_t, conserved = np.zeros((len(temperature), len(hadrons.mass))), hadrons.conserved_content[:, :0]
    if eos.mu_over_t is not None:
        frozen = temperature <= eos.t_chem
        mu_over_t[frozen] = eos.mu_over_t(np.log(temperature[frozen]))
        # Also above t_chem. Much of the fluid leaves at exactly the ceiling, so a change of form would be a jump.
        if model.bulk_delta_f == "conserving":
            conserved = hadrons.conserved_content
    f_0, variance = occupation(hadrons, energy, temperature, mu_over_t * temperature[:, None])

    shape = bulk_shape(grid, variance, conserved)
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
