"""The emulator stage: fits with gpytorch, and stores plain arrays."""

from typing import Any, NamedTuple

import gpytorch
import numpy as np
import torch
import xarray as xr

from hicbayes.config import Emulator
from hicbayes.design import Priors, prior_box, to_unit_cube
from hicbayes.emulator.components import principal_axes, training_values
from hicbayes.emulator.prediction import Coordinates, processes
from hicbayes.observables.classes import is_usual
from hicbayes.progress import progress

MOST_TUNING_POINTS = 500  # the hyperparameters need no more; the process is then conditioned on all points


class Process(gpytorch.models.ExactGP):
    """Eq. 21, for targets of zero mean and unit variance."""

    def __init__(self, x: torch.Tensor, z: torch.Tensor):
        def positive(least: float) -> Any:  # optimised as a logarithm
            return gpytorch.constraints.GreaterThan(least, transform=torch.exp, inv_transform=torch.log)

        super().__init__(x, z, gpytorch.likelihoods.GaussianLikelihood(noise_constraint=positive(1e-6)))
        radial = gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1], lengthscale_constraint=positive(0.1))
        self.kernel = gpytorch.kernels.ScaleKernel(radial, outputscale_constraint=positive(1e-6))
        self.double()
        radial.lengthscale, self.kernel.outputscale, self.likelihood.noise = 2.0, 4.0, 0.03

    def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(torch.zeros_like(x[:, 0]), self.kernel(x))


class Hyperparameters(NamedTuple):
    lengthscale: np.ndarray
    amplitude: float
    noise: float


def tune(x: np.ndarray, z: np.ndarray, iterations: int) -> Process:
    inputs, targets = torch.tensor(x), torch.tensor(z)
    process = Process(inputs, targets)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)
    free = list(process.parameters())
    start = [tensor.detach().clone() for tensor in free]
    optimiser = torch.optim.LBFGS(free, max_iter=iterations, tolerance_change=1e-4, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # A wide log-normal prior keeps the kernel matrix well conditioned.
        penalty = sum(((tensor - first) ** 2).sum() for tensor, first in zip(free, start, strict=True)) / (8 * len(x))
        value = penalty - evidence(process(inputs), targets)
        value.backward()
        return value

    # Above 800 points gpytorch would otherwise change to approximate solves.
    with gpytorch.settings.fast_computations(False, False, False), gpytorch.settings.max_cholesky_size(10**6):
        optimiser.step(loss)
    return process


def hyperparameters(process: Process) -> Hyperparameters:
    lengthscale = process.kernel.base_kernel.lengthscale.detach().numpy().ravel()
    return Hyperparameters(lengthscale, process.kernel.outputscale.item(), process.likelihood.noise.item())


def fit(observables: xr.Dataset, priors: Priors, settings: Emulator) -> xr.Dataset:
    """The observables that analyses usually fit have components of their own, so that a likelihood needs few."""
    x, prior = (
        to_unit_cube(observables.design.values[~observables.held_out.values], priors),
        np.array(prior_box(priors)),
    )
    standardised, centre, scale = training_values(observables)
    usual, seen = is_usual(observables), Coordinates.around(x, prior).of(x)
    parts = [
        principal_axes(standardised * group, settings.variance) * group for group in (usual, ~usual) if group.any()
    ]
    axes = np.concatenate(parts)
    z = standardised @ axes.T
    spread = z.std(axis=0)

    rows = np.linspace(0, len(x) - 1, min(len(x), MOST_TUNING_POINTS)).astype(int)
    tuned = []
    with progress("tuning the emulators", len(axes), "component") as bar:
        for column in (z / spread).T:
            tuned.append(hyperparameters(tune(seen[rows], column[rows], settings.iterations)))
            bar.update()
    lengthscale, amplitude, noise = map(np.array, zip(*tuned, strict=True))
    # In a second round the later half of the points is from the posterior, where the errors have to be right.
    later = slice(len(x) // 2, None)
    dropped = ((standardised - z @ axes) * scale)[later]
    emulator = xr.Dataset(
        {
            "inputs": (("point", "variable"), x),
            "targets": (("component", "point"), (z / spread).T),
            "lengthscale": (("component", "variable"), lengthscale[:, : x.shape[1]]),
            "derived_lengthscale": (("component", "derived"), lengthscale[:, x.shape[1] :]),
            "amplitude": ("component", amplitude),
            "noise": ("component", noise),
            "axes": (("component", "datum"), axes),
            "spread": ("component", spread),
            "in_likelihood": ("component", np.arange(len(axes)) < len(parts[0])),
            "centre": ("datum", centre),
            "scale": ("datum", scale),
            "truncation": ("datum", np.sqrt((dropped**2).mean(axis=0))),
            "prior": (("end", "variable"), prior),
        },
        coords=observables.centrality_low.coords,
    ).assign_coords(variable=observables["variable"], end=["low", "high"])
    # To scale the whole kernel leaves the mean as it is.
    excess = xr.DataArray((processes(emulator).leave_one_out_pulls()[:, later] ** 2).mean(axis=1), dims="component")
    return emulator.assign(amplitude=excess * emulator.amplitude, noise=excess * emulator.noise)
