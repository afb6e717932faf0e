"""One phase of training: gradient descent on the heads, or on the whole network."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization, traverse_util
from jax.scipy.ndimage import map_coordinates

from hicbayes.config import Surrogate
from hicbayes.kernels.device import Array
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log, progress
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.examples import Examples
from hicbayes.surrogate.geometry import WINDOW
from hicbayes.surrogate.network import FROM_TRUNK
from hicbayes.surrogate.predictor import Predictor, Shape, State, as_pairs, standardise

LARGEST_SHIFT = 0.5  # fm
# At the peak learning rate, weight decay forgets what no example renews in this many epochs, times the root of the
# number of examples. Fewer examples need a shorter memory, or they are learnt one by one.
MEMORY = 0.11
_LEAST_MEMORY = 10  # steps, since Adam needs several to move a weight


class Batch(NamedTuple):
    """Examples as a step takes them."""

    seen: Array  # the images, or the trunk's features while it stands still
    shape: Shape
    matter: Array
    scalars: Array
    flows: Array  # [event, (real, imaginary), quantity]

    @classmethod
    def of(cls, examples: Examples, predictor: Predictor, state: State) -> "Batch":
        shape = predictor.shape(state, examples.scales, examples.modes)
        return cls(examples.image, shape, examples.matter, examples.scalars, as_pairs(examples.flows))

    def take(self, events: Array) -> "Batch":
        return jax.tree.map(lambda column: column[events], self)


def augment(batch: Batch, terms: Sequence[int] | np.ndarray, flows: Sequence[int], uniform: Array) -> Batch:
    """Mirror, turn and shift each event, by four random numbers [4, event] from 0 to 1.

    `terms` and `flows` are the harmonics of its basis and of its flow vectors.
    """
    turns, coin, *offset = uniform
    angle, sign = 2 * jnp.pi * turns, jnp.where(coin < 0.5, -1, 1)
    shift = (2 * jnp.stack(offset, axis=1) - 1) * LARGEST_SHIFT * batch.seen.shape[1] / WINDOW

    def turn(vectors: jax.Array, harmonics: Sequence[int] | np.ndarray) -> jax.Array:
        x, y, phase = vectors[:, 0], sign[:, None] * vectors[:, 1], angle[:, None] * np.array(harmonics)
        return jnp.stack([x * jnp.cos(phase) - y * jnp.sin(phase), x * jnp.sin(phase) + y * jnp.cos(phase)], axis=1)

    def move(image: jax.Array, shift: jax.Array, cos: jax.Array, sin: jax.Array, sign: jax.Array) -> jax.Array:
        middle = (len(image) - 1) / 2
        axis = jnp.arange(len(image)) - middle
        x, y = axis - shift[0], axis[:, None] - shift[1]
        source = [sign * (y * cos - x * sin) + middle, x * cos + y * sin + middle]
        return map_coordinates(image.astype(jnp.float32), source, order=1)

    return batch._replace(
        seen=jax.vmap(move)(batch.seen, shift, jnp.cos(angle), jnp.sin(angle), sign),
        shape=batch.shape._replace(basis=turn(batch.shape.basis, terms)),
        flows=turn(batch.flows, flows),
    )


@functools.partial(jax.jit, static_argnums=0)
def surprise(predictor: Predictor, state: State, batch: Batch) -> jax.Array:
    """Minus the log likelihood, per event and quantity, with the network's own variances, from the trunk's features."""
    guess = predictor.predict(state, batch.seen, batch.shape, batch.matter)
    has_scalar, has_flow = jnp.isfinite(batch.scalars), jnp.isfinite(batch.flows[:, 0])
    # Student's t, so that a rare extreme event does not steer the yields. Flows are Gaussian: their variance is used.
    pull = (jnp.where(has_scalar, batch.scalars, 0) - guess.scalars) / guess.scalar_spread
    scalars = 4.5 * jnp.log1p(pull**2 / 8) + jnp.log(guess.scalar_spread)
    miss = jnp.where(has_flow[:, None], batch.flows, 0) - guess.flows
    flows = (miss[:, 0] ** 2 + miss[:, 1] ** 2) / guess.flow_spread**2 + 2 * jnp.log(guess.flow_spread)
    return jnp.hstack([scalars, flows]).mean(where=jnp.hstack([has_scalar, has_flow]))


class _Course(NamedTuple):
    """What differs between rounds. It is an argument of the compiled steps, so that a later round can reuse them."""

    state: State  # at the start
    rates: Array  # the peak learning rate of each weight that learns
    decay: float
    steps: int  # of all epochs


class _Carry(NamedTuple):
    weights: Array  # those that learn, as one vector: XLA would compile the optimiser anew for each layer
    statistics: State  # of the trunk's batch normalisation
    moments: optax.ScaleByAdamState


def _learning(state: State, whole: bool) -> State:
    return {"heads": state["heads"]} | ({"trunk": state["trunk"]["params"]} if whole else {})


def _as_vector(tree: State) -> np.ndarray:
    return np.concatenate([np.ravel(np.asarray(leaf, np.float32)) for leaf in jax.tree.leaves(tree)])


def _state_at(carry: _Carry, start: State, whole: bool) -> State:
    leaves, structure = jax.tree.flatten(_learning(start, whole))
    # Unlike slices, a split has one concatenation for its gradient.
    split = np.split if isinstance(carry.weights, np.ndarray) else jnp.split
    pieces = split(carry.weights, np.cumsum([leaf.size for leaf in leaves])[:-1])
    weights = structure.unflatten([piece.reshape(leaf.shape) for piece, leaf in zip(pieces, leaves, strict=True)])
    trunk = {"params": weights["trunk"], "batch_stats": carry.statistics} if whole else start["trunk"]
    return start | {"heads": weights["heads"], "trunk": trunk}


def _course(settings: Surrogate, state: State, steps_an_epoch: int, epochs: int, whole: bool) -> _Course:
    rate, epochs_remembered = settings.learning_rate, MEMORY * (steps_an_epoch * settings.batch) ** 0.5
    decay = 1 / (rate * max(_LEAST_MEMORY, steps_an_epoch * epochs_remembered))

    # While the trunk learns, the heads only follow it: at their full rate they would go on to overfit.
    # Before that, the layer between them stays as it is, since weight decay would erase it and cut the trunk off.
    def rates(path: tuple[str, ...], weights: Array) -> np.ndarray:
        of_trunk, of_heads = (rate / 3, rate / 100) if whole else (0, rate)
        return np.full(weights.shape, of_trunk if path[0] == "trunk" or FROM_TRUNK in path else of_heads)

    peaks = _as_vector(traverse_util.path_aware_map(rates, _learning(state, whole)))
    return jax.device_put(_Course(state, peaks, decay, steps_an_epoch * epochs))


def _updated(carry: _Carry, gradient: jax.Array, course: _Course) -> _Carry:
    """A step of AdamW."""
    schedule = optax.warmup_cosine_decay_schedule(0, 1, 50, 1001)  # over thousandths of the course
    rates = course.rates * schedule(carry.moments.count / course.steps * 1000)
    clipped, _ = optax.clip_by_global_norm(1).update(gradient, optax.EmptyState())
    direction, moments = optax.scale_by_adam().update(clipped, carry.moments)
    return carry._replace(weights=carry.weights - rates * (direction + course.decay * carry.weights), moments=moments)


@functools.partial(jax.jit, static_argnums=0)
def _epoch_of_heads(predictor: Predictor, course: _Course, carry: _Carry, examples: Batch, order: Array) -> _Carry:
    """On the batches [step, event] of `order`. The heads turn with the event, so turning it teaches them nothing."""

    def loss(weights: jax.Array, batch: Batch) -> jax.Array:
        return surprise(predictor, _state_at(carry._replace(weights=weights), course.state, False), batch)

    def step(carry: _Carry, rows: jax.Array) -> tuple[_Carry, None]:
        return _updated(carry, jax.grad(loss)(carry.weights, examples.take(rows)), course), None

    return jax.lax.scan(step, carry, order)[0]  # a step takes less time than a call


@functools.partial(jax.jit, static_argnums=0)
def _step_of_whole(predictor: Predictor, course: _Course, carry: _Carry, batch: Batch, uniform: Array) -> _Carry:
    """One step alone: in a compiled loop, a CPU's convolutions are very slow."""
    scaling = course.state["scaling"]
    batch = augment(batch, predictor.term_harmonics(scaling), [flow.harmonic for flow in predictor.flows], uniform)

    def loss(weights: jax.Array) -> tuple[jax.Array, State]:
        state = _state_at(carry._replace(weights=weights), course.state, True)
        image = standardise(batch.seen, scaling, "image")
        features, updated = predictor.trunk.apply(state["trunk"], image, training=True, mutable="batch_stats")
        return surprise(predictor, state, batch._replace(seen=features)), updated["batch_stats"]

    gradient, statistics = jax.grad(loss, has_aux=True)(carry.weights)
    return _updated(carry._replace(statistics=statistics), gradient, course)


def descend(
    predictor: Predictor,
    state: State,
    fitted: Examples,
    held_out: Examples,
    epochs: int,
    whole: bool,
    seed: Sequence[int],
    earlier_losses: list[float],
    checkpoint: Checkpoint | None,
) -> tuple[State, list[float]]:
    """Train the heads, or the whole network. Returns the best state, and the held-out loss after each epoch so far."""
    count, state = len(fitted.scales), jax.device_get(state)
    size = min(predictor.settings.batch, count)
    course = _course(predictor.settings, state, count // size, epochs, whole)
    weights = _as_vector(_learning(state, whole))
    moments = optax.ScaleByAdamState(np.zeros((), np.int32), np.zeros_like(weights), np.zeros_like(weights))
    carry = _Carry(weights, state["trunk"]["batch_stats"] if whole else {}, moments)
    examples, unseen = (Batch.of(part, predictor, state) for part in (fitted, held_out))
    if not whole:  # the trunk stands still, so its features take the place of the images
        parts = (part._replace(seen=predictor.features(course.state, part.seen)) for part in (examples, unseen))
        examples, unseen = jax.device_put(tuple(parts))

    def after_epoch(carry: _Carry, rng: np.random.Generator) -> _Carry:
        order = rng.permutation(count)[: count // size * size].reshape(-1, size)
        if not whole:
            return _epoch_of_heads(predictor, course, carry, examples, order)
        for rows in order:
            batch, uniform = jax.tree.map(np.asarray, examples.take(rows)), rng.random((4, size), np.float32)
            carry = _step_of_whole(predictor, course, carry, batch, uniform)
        return carry

    def held_out_loss(current: State) -> float:
        batch = unseen._replace(seen=predictor.features(jax.device_put(current), unseen.seen)) if whole else unseen
        return float(surprise(predictor, current, batch))

    best, losses = state, [held_out_loss(state)]
    if checkpoint and (saved := checkpoint.load()) and saved["whole"] == whole:
        carry, best = (
            serialization.from_state_dict(*pair) for pair in ((carry, saved["carry"]), (best, saved["best"]))
        )
        losses = saved["losses"].tolist()
        log.info(f"resuming after epoch {len(losses) - 1}")
    with progress("training the network" if whole else "training the heads", epochs + 1 - len(losses), "epoch") as bar:
        for epoch in range(len(losses) - 1, epochs):
            carry = jax.device_get(after_epoch(carry, np.random.default_rng([*seed, epoch])))
            current = _state_at(carry, state, whole)
            losses.append(held_out_loss(current))
            if losses[-1] <= np.nanmin(losses):
                best = current
            if checkpoint:
                reached = {"whole": whole, "carry": carry, "best": best, "losses": np.array(losses)}
                checkpoint.save_if_due(reached | {"start": state, "earlier_losses": np.array(earlier_losses)})
            bar.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
            bar.update()
    if not np.isfinite(losses[-1]):
        raise HicbayesError("training diverged: lower surrogate.learning_rate")
    return best, earlier_losses[:-1] + losses
