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
from jax.scipy.special import gammaln, log_ndtr
from jax.scipy.stats import norm

from hicbayes.inference.approximation import (
    CLOSE,
    Approximation,
    approximate,
    log_likelihood,
    on_device,
    precision_of,
    stand_in_near,
)
from hicbayes.inference.likelihood import Target
from hicbayes.inference.problem import Problem, Region, exact, log_share
from hicbayes.physics.priors import Priors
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
def _temper(approximation: Approximation, reference: Reference, key: Any) -> tuple[Any, Any]:
    """One repeat: its last positions, and weights whose sum, each times the exact likelihood, estimates Z."""

    def approximate_likelihood(particle: Any) -> Any:
        return FLATTENING * log_likelihood(approximation, reference.unbounded(particle))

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
    return positions, log_weights + log_share(approximation.region, positions, jnp)


def region_evidence(problem: Problem, samples: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """ln Z within the problem's region, and its standard error from independent repeats."""
    reference, estimates = _fit_reference(samples @ problem.embedding.T), []
    approximation = on_device(approximate(problem, *stand_in_near(problem, problem.position(samples), CLOSE, rng)))
    for key in rng.integers(2**32, size=(REPEATS, 2), dtype=np.uint32):
        with precision_of(approximation):
            positions, log_weights = (np.asarray(part, float) for part in _temper(approximation, reference, key))
        likelihood = exact(problem.model, problem.target, problem.point(positions))[1]
        estimates.append(scipy.special.logsumexp(log_weights + likelihood))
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
    if samples.ndim != 2 or samples.shape[1] != len(priors):
        raise HicbayesError(f"the evidence needs draws over [sample, {len(priors)} variables], not {samples.shape}")
    if not ((samples >= 0) & (samples <= 1)).all():
        raise HicbayesError("the evidence needs the posterior's draws on the unit cube, and some lie outside it")
    problem, rng = Problem.of(model, target, priors), np.random.default_rng(seed)
    modes = np.zeros(len(samples), int) if modes is None else modes
    counts = np.bincount(modes)
    parts = [samples[modes == mode] for mode in np.flatnonzero(counts >= min(_LEAST_DRAWS, int(counts.max())))]
    regions: list[Region | None] = [None]
    if len(parts) > 1:
        positions = [problem.position(part) for part in parts]
        shapes = [own.mean(axis=0) for own in positions], [np.atleast_2d(np.cov(own.T)) for own in positions]
        regions = [Region.around(*shapes, np.log(list(map(len, parts))), own) for own in range(len(parts))]
    found = [
        region_evidence(problem._replace(region=region), part, rng) for region, part in zip(regions, parts, strict=True)
    ]
    values, errors = np.array(found).T
    value = scipy.special.logsumexp(values) + np.log(len(samples) / sum(map(len, parts)))
    return float(value), float(np.linalg.norm(scipy.special.softmax(values) * errors))
