"""NUTS on the unit cube, for a Gaussian likelihood whose variance depends on the point.

That variance costs far more than the mean. NUTS therefore moves on a density in which it is held at a typical value,
and a Metropolis step after each move corrects to the exact density.
"""

import functools
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
from blackjax.adaptation.base import get_filter_adapt_info_fn

from hicbayes.inference.likelihood import Target, gaussian_terms


class Problem(NamedTuple):
    model: Any  # has mean(x, xp), and variance(x[sample], xp)
    target: Target
    embedding: Any  # [free variable, variable], which leaves a fixed one at 0

    def point(self, unbounded: Any) -> Any:
        return jax.nn.sigmoid(unbounded) @ self.embedding

    def exact(self, unbounded: Any) -> tuple[Any, Any]:
        """Squared distances and log likelihoods of [sample, free variable]."""
        x = self.point(unbounded)
        covariance = self.target.covariance + jax.vmap(jnp.diag)(self.model.variance(x, jnp))
        return jax.vmap(gaussian_terms)(self.model.mean(x, jnp) - self.target.z, covariance)


class Chains(NamedTuple):
    """Where the chains stand, and how they are tuned."""

    position: Any  # [chain, free variable], unbounded
    step_size: Any
    inverse_mass: Any
    precision: Any  # of the approximate likelihood


class Draws(NamedTuple):
    """[chain, draw]."""

    point: Any  # on the unit cube
    distance: Any  # d_M^2
    lp: Any  # the log likelihood
    diverging: Any
    accepted: Any  # by the Metropolis correction


def _approximate(problem: Problem, precision: Any, unbounded: Any) -> Any:
    residual = problem.model.mean(problem.point(unbounded), jnp) - problem.target.z
    return -residual @ precision @ residual / 2


def _log_density(problem: Problem, precision: Any, unbounded: Any) -> Any:
    uniform_prior = (jax.nn.log_sigmoid(unbounded) + jax.nn.log_sigmoid(-unbounded)).sum()
    return _approximate(problem, precision, unbounded) + uniform_prior


@functools.partial(jax.jit, static_argnames="steps")
def _adapt(problem: Problem, start: Any, typical: Any, key: Any, steps: int) -> tuple[Chains, Any]:
    """Tune on the variance of the `typical` positions. Also returns positions that are typical of where it ended."""
    variance = problem.model.variance(problem.point(typical), jnp).mean(axis=0)
    precision = jnp.linalg.inv(problem.target.covariance + jnp.diag(variance))
    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        functools.partial(_log_density, problem, precision),
        is_mass_matrix_diagonal=False,
        target_acceptance_rate=0.85,
        adaptation_info_fn=get_filter_adapt_info_fn(state_keys={"position"}),
    )
    (state, tuning), history = jax.vmap(lambda k, x: adaptation.run(k, x, steps))(
        jax.random.split(key, len(start)), start
    )
    late = history.state.position[:, steps // 2 :].reshape(-1, start.shape[1])
    chains = Chains(state.position, tuning["step_size"], tuning["inverse_mass_matrix"], precision)
    return chains, late[jnp.linspace(0, len(late) - 1, len(typical)).astype(int)]


def warm_up(problem: Problem, chains: int, steps: int, key: Any) -> Chains:
    """From draws of the prior. The first half finds the posterior, so that the second can use its variance."""
    prior_key, *keys = jax.random.split(key, 3)
    typical = jax.random.logistic(prior_key, (max(64, chains), len(problem.embedding)))
    position = typical[:chains]
    for own in keys:
        tuned, typical = _adapt(problem, position, typical, own, steps // 2)
        position = tuned.position
    return tuned


@functools.partial(jax.jit, static_argnames="count")
def draw(problem: Problem, chains: Chains, key: Any, count: int) -> tuple[Chains, Draws]:
    density, nuts = functools.partial(_log_density, problem, chains.precision), blackjax.nuts.build_kernel()

    def move(key: Any, position: Any, step_size: Any, inverse_mass: Any) -> tuple[Any, Any]:
        state, info = nuts(key, blackjax.nuts.init(position, density), density, step_size, inverse_mass)
        return state.position, info.is_divergent

    def assess(position: Any) -> tuple[Any, ...]:
        distance, exact = problem.exact(position)
        return (
            position,
            distance,
            exact,
            exact - jax.vmap(functools.partial(_approximate, problem, chains.precision))(position),
        )

    def step(current: tuple[Any, ...], key: Any) -> tuple[tuple[Any, ...], Draws]:
        accept_key, *move_keys = jax.random.split(key, len(chains.position) + 1)
        position, diverging = jax.vmap(move)(jnp.array(move_keys), current[0], chains.step_size, chains.inverse_mass)
        proposed = assess(position)
        # NUTS is reversible under the approximate density, so only the ratio of exact to approximate remains.
        accepted = jnp.log(jax.random.uniform(accept_key, diverging.shape)) < proposed[-1] - current[-1]
        current = tuple(jax.vmap(jnp.where)(accepted, new, old) for new, old in zip(proposed, current, strict=True))
        return current, Draws(problem.point(current[0]), current[1], current[2], diverging, accepted)

    last, draws = jax.lax.scan(step, assess(chains.position), jax.random.split(key, count))
    return chains._replace(position=last[0]), Draws(*(column.swapaxes(0, 1) for column in draws))
