"""The evidence Z = integral of likelihood times prior, by tempered sequential Monte Carlo.

The particles start from a distribution fitted to the posterior, so a few temperatures do where the prior needs dozens.
As in the sampler, they move on the approximate likelihood, and a last importance step corrects it to the exact one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax.scipy.special import gammaln, log_ndtr, logsumexp
from jax.scipy.stats import norm

from hicbayes.inference.likelihood import Target
from hicbayes.inference.problem import (
    TYPICAL_POINTS,
    Approximation,
    Problem,
    Region,
    approximate,
    exact,
    log_likelihood,
    on_device,
    sketched,
)
from hicbayes.physics.priors import Priors, prior_box
from hicbayes.support.errors import HicbayesError, NoResult

REPEATS, PARTICLES = 10, 100
TEMPERING = (0.1, 0.3, 0.6, 1.0)  # fixed beforehand, so that each repeat's Z is unbiased
STEP_SIZE, LEAPFROG_STEPS = 0.25, 3  # of the one HMC move at each temperature, in widths of the reference
# The model's variance grows away from the posterior, which gives the exact likelihood the heavier tails. With the
# approximate one raised to this power, rare particles weigh less in the last step.
FLATTENING = 0.75
DEGREES = 5  # of freedom of the reference
_LEAST_DRAWS = 200  # of a mode, to find its shape


class Reference(NamedTuple):
    """Student's t in the probit of the unit cube, where the prior is Gaussian. Particles are in its whitened units.

    A Gaussian reference would miss the tails of a ridge that runs into the edge of the prior, and come out too low.
    """

    mean: Any
    factor: Any  # Cholesky's, of the covariance

    def probit(self, particle: Any) -> Any:
        return self.mean + particle @ self.factor.T

    def unbounded(self, particle: Any) -> Any:
        """The sampler's coordinates, the logit of the unit cube."""
        return log_ndtr(self.probit(particle)) - log_ndtr(-self.probit(particle))

    def draw(self, key: Any) -> Any:
        direction_key, radius_key = jax.random.split(key)
        chi2 = jax.random.chisquare(radius_key, DEGREES, (PARTICLES, 1))
        return jax.random.normal(direction_key, (PARTICLES, len(self.mean))) * jnp.sqrt(DEGREES / chi2)

    def log_density(self, particle: Any) -> Any:
        power = (DEGREES + len(particle)) / 2
        normalisation = gammaln(power) - gammaln(DEGREES / 2) - len(particle) / 2 * jnp.log(DEGREES * jnp.pi)
        return normalisation - power * jnp.log1p(particle @ particle / DEGREES)

    def log_prior_ratio(self, particle: Any) -> Any:
        """The prior over the reference."""
        log_prior = norm.logpdf(self.probit(particle)).sum() + jnp.log(jnp.diag(self.factor)).sum()
        return log_prior - self.log_density(particle)


def _fit_reference(samples: np.ndarray) -> Reference:
    probit = scipy.special.ndtri(samples.clip(1e-12, 1 - 1e-12))
    if np.linalg.matrix_rank(probit - probit[:1]) < probit.shape[1]:
        raise NoResult("the evidence needs posterior draws that vary along every free parameter")
    return Reference(probit.mean(axis=0), np.linalg.cholesky(np.atleast_2d(np.cov(probit.T))))


@jax.jit
def _temper(problem: Problem, approximation: Approximation, reference: Reference, key: Any) -> tuple[Any, Any]:
    """One repeat: its last positions, and weights whose sum, each times the exact likelihood, estimates Z."""

    def approximate_likelihood(particle: Any) -> Any:
        return FLATTENING * log_likelihood(problem, approximation, reference.unbounded(particle))

    start_key, *keys = jax.random.split(key, len(TEMPERING) + 1)
    hmc = blackjax.hmc.build_kernel()
    smc = blackjax.tempered_smc(
        logprior_fn=reference.log_density,
        loglikelihood_fn=lambda particle: approximate_likelihood(particle) + reference.log_prior_ratio(particle),
        mcmc_step_fn=lambda *state: hmc(*state, STEP_SIZE, jnp.ones(len(reference.mean)), LEAPFROG_STEPS),
        mcmc_init_fn=blackjax.hmc.init,
        mcmc_parameters={},
        resampling_fn=blackjax.smc.resampling.systematic,
        num_mcmc_steps=1,
    )

    def step(state: Any, stage: Any) -> tuple[Any, Any]:
        state, info = smc.step(stage[0], state, stage[1])
        return state, info.log_likelihood_increment

    last, increments = jax.lax.scan(step, smc.init(reference.draw(start_key)), (jnp.array(keys), jnp.array(TEMPERING)))
    log_weights = increments.sum() + jnp.log(last.weights) - approximate_likelihood(last.particles)
    positions = reference.unbounded(last.particles)
    return positions, log_weights + problem.log_share(positions)


def region_evidence(problem: Problem, samples: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """ln Z within the problem's region, and its standard error from independent repeats. Needs 64 bits."""
    reference, estimates = _fit_reference(samples @ np.asarray(problem.embedding).T), []
    approximation = approximate(problem, problem.position(rng.choice(samples, TYPICAL_POINTS)))
    for key in jax.random.split(jax.random.key(rng.integers(2**31)), REPEATS):
        positions, log_weights = _temper(problem, approximation, reference, key)
        estimates.append(float(logsumexp(log_weights + exact(problem, positions)[1])))
    value = scipy.special.logsumexp(estimates) - np.log(REPEATS)
    if not np.isfinite(value):
        raise NoResult("the evidence is not finite: the model gives no usable likelihood near the posterior")
    return float(value), float(np.exp(np.array(estimates) - value).std(ddof=1) / np.sqrt(REPEATS))


def log_evidence(
    model: Any,
    target: Target,
    priors: Priors,
    seed: Sequence[int],
    samples: np.ndarray,
    modes: np.ndarray | None = None,
) -> tuple[float, float]:
    """ln Z and its standard error. `samples` are posterior draws on the unit cube, and `modes` numbers their modes.

    Each mode is integrated within its own region. One with too few draws for that counts by its share of the draws.
    """
    low, high = prior_box(priors)
    if samples.ndim != 2 or samples.shape[1] != len(low):
        raise HicbayesError(f"the evidence needs draws over [sample, {len(low)} variables], not {samples.shape}")
    if not ((samples >= 0) & (samples <= 1)).all():
        raise HicbayesError("the evidence needs the posterior's draws on the unit cube, and some lie outside it")
    problem, rng = on_device(Problem(model, target, np.eye(len(low))[high > low])), np.random.default_rng(seed)
    modes = np.zeros(len(samples), int) if modes is None else modes
    counts = np.bincount(modes)
    parts = [samples[modes == mode] for mode in np.flatnonzero(counts >= min(_LEAST_DRAWS, int(counts.max())))]
    regions: list[Region | None] = [None]
    if len(parts) > 1:
        positions = [problem.position(part) for part in parts]
        shapes = [own.mean(axis=0) for own in positions], [np.atleast_2d(np.cov(own.T)) for own in positions]
        regions = [Region.around(*shapes, np.log(list(map(len, parts))), own) for own in range(len(parts))]
    with jax.enable_x64():
        found = [
            region_evidence(sketched(problem._replace(region=region), problem.position(part), rng), part, rng)
            for region, part in zip(regions, parts, strict=True)
        ]
    values, errors = np.array(found).T
    value = scipy.special.logsumexp(values) + np.log(len(samples) / sum(map(len, parts)))
    return float(value), float(np.linalg.norm(scipy.special.softmax(values) * errors))
