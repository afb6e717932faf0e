"""The sampler of a finished campaign, against emcee with scikit-learn on the same emulator and data."""

import time

import emcee
import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from benchmarks import Row, cpu_seconds
from hicbayes.campaign.jobs.posterior import analysis_of
from hicbayes.design import samples_of
from hicbayes.emulator.prediction import to_data
from hicbayes.inference.likelihood import mean_covariance
from hicbayes.inference.modes import find_modes
from hicbayes.inference.posterior import sample
from hicbayes.inference.problem import Problem
from hicbayes.inference.sampler import draw, resample, warm_up
from hicbayes.physics.priors import to_unit_cube

WALKERS = 300  # the paper's


def scikit_learn_processes(system):
    """Of the components that the fitted data need. On the parameters alone, as in the paper, which is the cheaper."""
    emulator = system.emulator
    for k in np.flatnonzero(to_data(emulator)[:, system.data.fitted.values].any(axis=1)):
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


def draws_per_sample(chains):
    """Of the slowest parameter in [chain, draw, variable], by the same estimator as for emcee."""
    return emcee.autocorr.integrated_time(chains.swapaxes(0, 1), tol=0).max()


def our_rates(analysis, target, settings):
    """Effective samples a second after the warm-up and with all of it, and the draws on the unit cube."""
    start, priors, rng = time.process_time(), analysis.priors, np.random.default_rng(1)
    model = analysis.model()
    posterior = sample(model, target, priors, settings, [2027], candidates=analysis.candidates)
    from_cold = time.process_time() - start
    draws = to_unit_cube(samples_of(posterior, priors), priors)
    by_chain = np.stack([posterior["posterior"][name].values for name in priors], axis=-1)

    problem = Problem.of(model, target, priors)
    mode = find_modes(problem, settings.starts, analysis.candidates, rng)[0]
    chains = warm_up(problem, mode, settings.chains, settings.warmup, rng)
    start = time.process_time()
    more = resample(draw(problem, chains, 2 * settings.draws, rng)[1], rng)[0]
    steady = more.lp.size / draws_per_sample(more.point) / (time.process_time() - start)
    return steady, len(draws) / draws_per_sample(by_chain) / from_cold, draws


def against_emcee(plan):
    return race(analysis_of(plan), plan.campaign.posterior)


def race(analysis, settings):
    """emcee would need hours to converge. So its cost per step and its autocorrelation time are measured apart."""
    systems, target = analysis.fitted, analysis.target(settings.sigma_th[0])
    steady, ours, draws = our_rates(analysis, target, settings)
    model, walkers = analysis.model(), np.random.default_rng(1).permutation(np.unique(draws, axis=0))[:WALKERS]
    processes = [process for system in systems.values() for process in scikit_learn_processes(system)]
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

    precision = np.linalg.inv(target.covariance + mean_covariance(model, walkers))

    def with_fixed_variance(x):
        residual = model.mean(x) - target.z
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
        yield Row(f"{label}, hicbayes {when}", f"{rate:.0f} per second", f"{rate / theirs:.0f} times emcee")
