"""One phase of training: gradient descent on the heads, or on the whole network."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization, traverse_util
from jax.scipy.ndimage import map_coordinates

from hicbayes.config import Surrogate
from hicbayes.support.errors import HicbayesError
from hicbayes.support.progress import log, progress
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.examples import Examples
from hicbayes.surrogate.geometry import HARMONICS, WINDOW
from hicbayes.surrogate.network import FROM_TRUNK
from hicbayes.surrogate.predictor import Predictor, State, standardise

LARGEST_SHIFT = 0.5  # fm
# At the peak learning rate, weight decay forgets what no example renews in this many epochs, times the root of the
# number of examples. Fewer examples need a shorter memory, or they are learnt one by one.
MEMORY = 0.11
_LEAST_MEMORY = 10  # steps, since Adam needs several to move a weight


def augment(batch: Examples, harmonics: Sequence[int], key: jax.Array) -> Examples:
    """Mirror, turn and shift each event at random. `harmonics` are those of its flow vectors."""
    turns, coin, *offset = jax.random.uniform(key, (4, len(batch.scales)))
    angle, mirrored = 2 * jnp.pi * turns, coin < 0.5
    shift = (2 * jnp.stack(offset, axis=1) - 1) * LARGEST_SHIFT * batch.image.shape[1] / WINDOW

    def turn(vector: jax.Array, n: jax.Array, angle: jax.Array, mirrored: jax.Array) -> jax.Array:
        return jnp.where(mirrored, vector.conj(), vector) * jnp.exp(1j * n * angle)

    def move(image: jax.Array, shift: jax.Array, angle: jax.Array, mirrored: jax.Array) -> jax.Array:
        middle = (len(image) - 1) / 2
        axis = jnp.arange(len(image)) - middle
        source = (axis - shift[0] + 1j * (axis[:, None] - shift[1])) * jnp.exp(-1j * angle)
        source = jnp.where(mirrored, source.conj(), source)
        return map_coordinates(image.astype(jnp.float32), [source.imag + middle, source.real + middle], order=1)

    turn_all = jax.vmap(turn, (0, None, 0, 0))
    return batch._replace(
        image=jax.vmap(move)(batch.image, shift, angle, mirrored),
        modes=turn_all(batch.modes, jnp.arange(HARMONICS)[:, None], angle, mirrored),
        flows=turn_all(batch.flows, jnp.array(harmonics), angle, mirrored),
    )


@functools.partial(jax.jit, static_argnums=0)
def surprise(predictor: Predictor, state: State, features: jax.Array, batch: Examples) -> jax.Array:
    """Minus the log likelihood, per event and quantity, with the network's own variances."""
    guess = predictor.predict(state, features, batch.scales, batch.modes, batch.matter)
    # Student's t, so that a rare extreme event does not steer the yields. Flows are Gaussian: their variance is used.
    pull = (jnp.nan_to_num(batch.scalars) - guess.scalars) / guess.scalar_spread
    scalars = 4.5 * jnp.log1p(pull**2 / 8) + jnp.log(guess.scalar_spread)
    miss = jnp.nan_to_num(batch.flows) - guess.flows
    flows = (miss.real**2 + miss.imag**2) / guess.flow_spread**2 + 2 * jnp.log(guess.flow_spread)
    known = jnp.hstack([jnp.isfinite(batch.scalars), jnp.isfinite(batch.flows)])
    return jnp.hstack([scalars, flows]).mean(where=known)


class _Course(NamedTuple):
    """What differs between rounds. It is an argument of the compiled steps, so that a later round can reuse them."""

    state: State  # at the start
    steps: Any  # in an epoch
    epochs: Any
    key: jax.Array


class _Carry(NamedTuple):
    weights: State  # those that learn
    statistics: State  # of the trunk's batch normalisation
    moments: Any
    step: Any

    def within(self, state: State) -> State:
        if "trunk" not in self.weights:
            return state | self.weights
        return state | self.weights | {"trunk": {"params": self.weights["trunk"], "batch_stats": self.statistics}}


def _optimiser(settings: Surrogate, course: _Course, whole: bool) -> optax.GradientTransformation:
    shape = optax.warmup_cosine_decay_schedule(0, 1, 50, 1001)  # over thousandths of the course
    rate, epochs_remembered = settings.learning_rate, MEMORY * jnp.sqrt(course.steps * settings.batch)
    decay = jnp.minimum(1 / (rate * _LEAST_MEMORY), 1 / (rate * course.steps * epochs_remembered))

    def adam(peak: float) -> optax.GradientTransformation:
        return optax.adamw(lambda step: peak * shape(step / course.steps / course.epochs * 1000), weight_decay=decay)

    def part_of(path: tuple[Any, ...], _: Any) -> str:
        return "trunk" if path[0] == "trunk" or FROM_TRUNK in path else "heads"

    # While the trunk learns, the heads only follow it: at their full rate they would go on to overfit.
    # Before that, the layer between them stays as it is, since weight decay would erase it and cut the trunk off.
    rules = {"heads": adam(rate / 100 if whole else rate), "trunk": adam(rate / 3) if whole else optax.set_to_zero()}
    by_part = optax.multi_transform(rules, functools.partial(traverse_util.path_aware_map, part_of))
    return optax.chain(optax.clip_by_global_norm(1), by_part)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _start(predictor: Predictor, whole: bool, course: _Course) -> _Carry:
    heads, trunk = course.state["heads"], course.state["trunk"]
    weights = {"heads": heads} | ({"trunk": trunk["params"]} if whole else {})
    moments = _optimiser(predictor.settings, course, whole).init(weights)
    return _Carry(weights, trunk["batch_stats"] if whole else {}, moments, jnp.int32(0))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _steps(predictor: Predictor, whole: bool, course: _Course, carry: _Carry, batches: Examples) -> _Carry:
    """On one batch of the whole network, or on the heads' batches [step, event, ...]."""
    optimiser = _optimiser(predictor.settings, course, whole)

    def loss(weights: State, carry: _Carry, batch: Examples) -> tuple[jax.Array, State]:
        state = carry._replace(weights=weights).within(course.state)
        if not whole:  # the heads turn with the event by construction, so turning it would teach them nothing
            return surprise(predictor, state, batch.image, batch), {}
        harmonics = [quantity.harmonic for quantity in predictor.flows]
        batch = augment(batch, harmonics, jax.random.fold_in(course.key, carry.step))
        image = standardise(batch.image, state["scaling"], "image")
        features, updated = predictor.trunk.apply(state["trunk"], image, training=True, mutable="batch_stats")
        return surprise(predictor, state, features, batch), updated["batch_stats"]

    def step(carry: _Carry, batch: Examples) -> tuple[_Carry, None]:
        gradient, statistics = jax.grad(loss, has_aux=True)(carry.weights, carry, batch)
        updates, moments = optimiser.update(gradient, carry.moments, carry.weights)
        return _Carry(optax.apply_updates(carry.weights, updates), statistics, moments, carry.step + 1), None

    # A step of the heads takes less time than a call. In a compiled loop, though, a CPU's convolutions are very slow.
    return step(carry, batches)[0] if whole else jax.lax.scan(step, carry, batches)[0]


def descend(
    predictor: Predictor,
    state: State,
    fitted: Examples,
    held_out: Examples,
    epochs: int,
    whole: bool,
    key: jax.Array,
    earlier_losses: list[float],
    checkpoint: Checkpoint | None,
) -> tuple[State, list[float]]:
    """Train the heads, or the whole network. Returns the best state, and the held-out loss after each epoch so far."""
    size = min(predictor.settings.batch, len(fitted.scales))
    course = _Course(state, len(fitted.scales) // size, epochs, key)
    carry = _start(predictor, whole, course)
    if not whole:  # the trunk stands still, so its features take the place of the images
        fitted, held_out = (part._replace(image=predictor.features(state, part.image)) for part in (fitted, held_out))

    def held_out_loss(current: State) -> float:
        features = predictor.features(current, held_out.image) if whole else held_out.image
        return float(surprise(predictor, current, features, held_out._replace(image=None)))

    best, losses = state, [held_out_loss(state)]
    if checkpoint and (saved := checkpoint.load()) and saved["whole"] == whole:
        carry, best = (
            serialization.from_state_dict(*pair) for pair in ((carry, saved["carry"]), (best, saved["best"]))
        )
        losses = saved["losses"].tolist()
        log.info(f"resuming after epoch {len(losses) - 1}")
    with progress("training the network" if whole else "training the heads", epochs + 1 - len(losses), "epoch") as bar:
        for epoch in range(len(losses) - 1, epochs):
            rng = np.random.default_rng([*np.asarray(jax.random.key_data(key)), epoch])
            order = rng.permutation(len(fitted.scales))[: course.steps * size].reshape(-1, size)
            for rows in order if whole else [order]:
                carry = _steps(predictor, whole, course, carry, fitted.take(rows))
            current = carry.within(state)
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
