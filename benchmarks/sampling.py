"""The sampler of a finished campaign, against emcee with scikit-learn on the same emulator and data."""

import functools
import time

import emcee
import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from benchmarks import Row, cpu_seconds
from hicbayes.campaign.jobs.posterior import analysis_of
from hicbayes.design import to_unit_cube
from hicbayes.inference.limits import Convergence
from hicbayes.inference.posterior import sample
from verification import PAPER

WALKERS = 300  # the paper's


def scikit_learn_processes(emulator):
    """On the 15 parameters alone, as in the paper, which is the cheaper."""
    for k in range(emulator.sizes["component"]):
        one = emulator.isel(component=k)
        kernel = one.amplitude.item() * RBF(one.lengthscale.values) + WhiteKernel(one.noise.item())
        yield GaussianProcessRegressor(kernel, optimizer=None).fit(one.inputs.values, one.targets.values)


def run_emcee(log_likelihood, start, steps):
    def log_posterior(x):
        inside = ((x > 0) & (x < 1)).all(axis=1)
        values = np.full(len(x), -np.inf)
        if inside.any():
            values[inside] = log_likelihood(x[inside])
        return values

    sampler = emcee.EnsembleSampler(*start.shape, log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), steps)
    return sampler


def against_emcee(plan):
    """emcee would need hours to converge. So its cost per step and its autocorrelation time are measured apart."""
    campaign, analysis = plan.campaign, analysis_of(plan)
    systems, target = analysis.fitted, analysis.target(campaign.posterior.sigma_th[0])
    start = time.process_time()
    model = analysis.model()
    arguments = model, target, campaign.all_priors, campaign.posterior, [2027]
    nuts = functools.partial(sample, *arguments, candidates=analysis.candidates)
    posterior = nuts()
    from_cold = time.process_time() - start
    # emcee is timed without its burn-in. Ours is taken out as the difference of two runs, both already compiled.
    once = cpu_seconds(nuts)
    start = time.process_time()
    longer = nuts(Convergence(1.01, 2 * posterior.ess.min()))
    first = posterior["sample_stats"].lp.size
    per_draw = (time.process_time() - start - once) / (longer["sample_stats"].lp.size - first)
    draws = np.stack([longer["posterior"][name].values.T for name in PAPER.variables], axis=-1)
    draws_per_sample = emcee.autocorr.integrated_time(draws, tol=0).max()  # the same estimator for both
    steady, ours = 1 / (per_draw * draws_per_sample), first / draws_per_sample / from_cold

    walkers = to_unit_cube(
        np.random.default_rng(1).permutation(np.unique(np.concatenate(draws), axis=0))[:WALKERS], campaign.all_priors
    )
    processes = [process for system in systems.values() for process in scikit_learn_processes(system.emulator)]
    loadings = model.to_points @ model.projection

    def full(x):
        mean, error = np.array([process.predict(x, return_std=True) for process in processes]).transpose(1, 2, 0)
        covariance = target.covariance + loadings.T * error[:, None] ** 2 @ loadings
        residual = model.centre @ model.projection + mean @ loadings - target.z
        return (
            -(
                (residual * np.linalg.solve(covariance, residual[..., None])[..., 0]).sum(1)
                + np.linalg.slogdet(covariance)[1]
            )
            / 2
        )

    precision = np.linalg.inv(target.covariance + model.covariance(walkers, np).mean(axis=0))

    def with_fixed_variance(x):
        residual = model.mean(x, np) - target.z
        return -((residual @ precision) * residual).sum(1) / 2

    per_step = (
        cpu_seconds(lambda: run_emcee(full, walkers, 12)) - cpu_seconds(lambda: run_emcee(full, walkers, 2))
    ) / 10
    # A short run underestimates the autocorrelation time, which favours emcee.
    steps = run_emcee(with_fixed_variance, walkers[:32], 8000).get_autocorr_time(tol=0).max()
    theirs = WALKERS / steps / per_step
    label = f"Effective samples, {len(systems)} systems"
    yield Row(
        f"{label}, emcee after burn-in",
        f"{theirs:.1f} per second",
        f"{per_step:.2f} s a step, {steps:.0f} steps a sample",
    )
    for when, rate in ("after warm-up", steady), ("with compiling and warm-up", ours):
        yield Row(f"{label}, NUTS {when}", f"{rate:.0f} per second", f"{rate / theirs:.0f} times emcee")
