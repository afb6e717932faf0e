"""The emulator stage: fits with gpytorch, and stores plain arrays."""

from collections.abc import Collection
from typing import Any, NamedTuple

import gpytorch
import numpy as np
import scipy.linalg
import torch
import xarray as xr

from hicbayes.config import Emulator
from hicbayes.emulator.components import clear_axes, principal_axes, training_values
from hicbayes.emulator.prediction import Coordinates, inverse_factor, processes
from hicbayes.observables.classes import is_usual
from hicbayes.physics.parameters import ParameterSpace
from hicbayes.physics.priors import prior_box, to_unit_cube
from hicbayes.support.progress import progress

MOST_TUNING_POINTS = 500  # the hyperparameters need no more; the process is then conditioned on all points
_SHARPEST = 0.05  # of a datum's spread over the design: less noise gives it no more weight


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


def evidence_loss(process: Process) -> torch.Tensor:
    """Minus the log marginal likelihood, per point and up to a constant. Adds its gradient to the parameters'.

    gpytorch's own would differentiate through the Cholesky factor, which takes longer than this closed form
    (Rasmussen and Williams, 5.9). A test compares the two.
    """
    (inputs,), z = process.train_inputs, process.train_targets.numpy()
    shape, amplitude = process.kernel.base_kernel.forward(inputs, inputs), process.kernel.outputscale
    ratio = process.likelihood.noise / amplitude
    whitening = inverse_factor(shape.detach().numpy(), ratio.item())
    whitened, log_determinant = whitening @ z, -2 * np.log(whitening.diagonal()).sum()
    distance, weights = whitened @ whitened / amplitude, whitened @ whitening / amplitude.sqrt().item()
    loss = (distance + log_determinant + len(z) * amplitude.log()) / (2 * len(z))
    # One triangle of the derivative by the matrix, which stands for both. The diagonal does not vary with the lengths.
    inverse = scipy.linalg.lapack.dlauum(whitening.T, overwrite_c=True)[0]
    slope = torch.from_numpy(scipy.linalg.blas.dsyr(-1, weights, a=inverse, overwrite_a=True).T).div_(len(z))
    torch.autograd.backward([loss + slope.trace() / 2 * ratio[0], shape], [None, slope])
    return loss.detach()


def tune(x: np.ndarray, z: np.ndarray, iterations: int) -> Process:
    process = Process(torch.tensor(x), torch.tensor(z))
    free = list(process.parameters())
    start = torch.nn.utils.parameters_to_vector(free).detach()
    optimiser = torch.optim.LBFGS(free, max_iter=iterations, tolerance_change=1e-4, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # A wide log-normal prior keeps the kernel matrix well conditioned.
        penalty = ((torch.nn.utils.parameters_to_vector(free) - start) ** 2).sum() / (8 * len(x))
        penalty.backward()
        return penalty.detach() + evidence_loss(process)

    optimiser.step(loss)
    return process


def hyperparameters(process: Process) -> Hyperparameters:
    lengthscale = process.kernel.base_kernel.lengthscale.detach().numpy().ravel()
    return Hyperparameters(lengthscale, process.kernel.outputscale.item(), process.likelihood.noise.item())


def _components(observables: xr.Dataset, variance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The standardised values, their centre and scale, and the axes [component, datum].

    The observables that analyses usually fit have components of their own, so that a likelihood needs few.
    """
    standardised, centre, scale = training_values(observables)
    groups = [group for group in (is_usual(observables), ~is_usual(observables)) if group.any()]
    if "noise" not in observables:
        axes = [principal_axes(standardised * group, variance) * group for group in groups]
        return standardised, centre, scale, np.concatenate(axes)
    # In units of its noise, a precise datum counts for more than one that is mostly noise.
    unit = np.sqrt(np.diag(observables.noise) + (_SHARPEST * scale) ** 2)
    standardised, noise = standardised * scale / unit, observables.noise.values / np.outer(unit, unit)
    axes = [clear_axes(standardised * group, noise, variance) * group for group in groups]
    return standardised, centre, unit, np.concatenate(axes)


def fit(observables: xr.Dataset, space: ParameterSpace, settings: Emulator, acting: Collection[str] = ()) -> xr.Dataset:
    """`acting` are the variables that the observables depend on, if not all."""
    x = to_unit_cube(observables.design.values[~observables.held_out.values], space.ranges)
    standardised, centre, scale, axes = _components(observables, settings.variance)
    z, coordinates = standardised @ axes.T, Coordinates.around(x, space)
    spread, seen = z.std(axis=0) + 1e-30, coordinates.of(x)
    sampling = observables.noise.values if "noise" in observables else np.zeros((len(scale), len(scale)))
    # A coordinate that only other variables move is left out, by an endless length scale.
    used = coordinates.of(x * [not acting or name in acting for name in space.variables]).std(axis=0) > 1e-9

    rows = np.linspace(0, len(x) - 1, min(len(x), MOST_TUNING_POINTS)).astype(int)
    tuned = []
    with progress("tuning the emulators", len(axes), "component") as bar:
        for column in (z / spread).T:
            tuned.append(hyperparameters(tune(seen[rows][:, used], column[rows], settings.iterations)))
            bar.update()
    found, amplitude, noise = map(np.array, zip(*tuned, strict=True))
    lengthscale = np.full((len(axes), len(used)), np.inf)
    lengthscale[:, used] = found
    # In a second round the later half of the points is from the posterior, where the errors have to be right.
    later = slice(len(x) // 2, None)
    dropped = (((standardised - z @ axes) * scale)[later] ** 2).mean(axis=0)
    # The noise of the training points is no error of the emulator, neither in what it drops nor in what it keeps.
    to_components, to_dropped = (
        axes / scale / spread[:, None],
        scale[:, None] * (np.eye(len(scale)) - axes.T @ axes) / scale,
    )
    dropped_noise, own_noise = (np.einsum("ki,ij,kj->k", one, sampling, one) for one in (to_dropped, to_components))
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
            "sampling_noise": ("component", 0 * noise),
            "centre": ("datum", centre),
            "scale": ("datum", scale),
            "truncation": ("datum", np.sqrt(np.maximum(dropped - dropped_noise, dropped / len(x)))),
            "prior": (("end", "variable"), np.array(prior_box(space.ranges))),
        },
        coords=observables.centrality_low.coords,
        attrs={"space": space.to_json()},
    ).assign_coords(variable=observables["variable"], end=["low", "high"])
    # To scale the whole kernel leaves the mean as it is.
    excess = xr.DataArray((processes(emulator).leave_one_out_pulls()[:, later] ** 2).mean(axis=1), dims="component")
    scaled = emulator.assign(amplitude=excess * emulator.amplitude, noise=excess * emulator.noise)
    return scaled.assign(sampling_noise=np.minimum(scaled.noise, own_noise))
