"""The surrogate stage: trains the network, and keeps the weights that do best on held-out design points."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from flax import serialization, traverse_util
from jax.scipy.ndimage import map_coordinates

from hicbayes.config import Surrogate
from hicbayes.errors import HicbayesError
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.physics.systems import System
from hicbayes.progress import log, progress
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.examples import Examples, examples_of, scaling_of
from hicbayes.surrogate.geometry import HARMONICS, WINDOW
from hicbayes.surrogate.network import FROM_TRUNK, TRUNK_FEATURES
from hicbayes.surrogate.predictor import Predictor, known_features, standardise

LARGEST_SHIFT = 0.5  # fm
MEMORY = 6  # epochs in which weight decay, at the peak learning rate, forgets what no example renews

type State = dict[str, Any]


def augment(batch: Examples, harmonics: Sequence[int], key: jax.Array, images: bool) -> Examples:
    """Mirror, turn and shift each event at random. `harmonics` are those of its flow vectors."""
    angle_key, mirror_key, shift_key = jax.random.split(key, 3)
    count = len(batch.scales)
    angle = jax.random.uniform(angle_key, (count,), maxval=2 * jnp.pi)
    mirrored = jax.random.bernoulli(mirror_key, shape=(count,))

    def turn(vector: jax.Array, n: jax.Array, angle: jax.Array, mirrored: jax.Array) -> jax.Array:
        return jnp.where(mirrored, vector.conj(), vector) * jnp.exp(1j * n * angle)

    def move(image: jax.Array, shift: jax.Array, angle: jax.Array, mirrored: jax.Array) -> jax.Array:
        middle = (len(image) - 1) / 2
        axis = jnp.arange(len(image)) - middle
        source = (axis - shift[0] + 1j * (axis[:, None] - shift[1])) * jnp.exp(-1j * angle)
        source = jnp.where(mirrored, source.conj(), source)
        return map_coordinates(image.astype(jnp.float32), [source.imag + middle, source.real + middle], order=1)

    turn_all = jax.vmap(turn, (0, None, 0, 0))
    batch = batch._replace(
        modes=turn_all(batch.modes, jnp.arange(HARMONICS)[:, None], angle, mirrored),
        flows=turn_all(batch.flows, jnp.array(harmonics), angle, mirrored),
    )
    if not images:
        return batch
    shift = jax.random.uniform(shift_key, (count, 2), minval=-1) * LARGEST_SHIFT * batch.image.shape[1] / WINDOW
    return batch._replace(image=jax.vmap(move)(batch.image, shift, angle, mirrored))


def _surprise(predictor: Predictor, state: State, features: jax.Array, batch: Examples) -> jax.Array:
    """Minus the log likelihood of each event, per quantity, with the network's own variances."""
    guess = predictor.predict(state, features, batch.scales, batch.modes, batch.matter)
    # Student's t, so that a rare extreme event does not steer the yields. Flows are Gaussian: their variance is used.
    pull = (batch.scalars - guess.scalars) / guess.scalar_spread
    scalars = 4.5 * jnp.log1p(pull**2 / 8) + jnp.log(guess.scalar_spread)
    miss = batch.flows - guess.flows
    flows = (miss.real**2 + miss.imag**2) / guess.flow_spread**2 + 2 * jnp.log(guess.flow_spread)
    return jnp.hstack([scalars, flows]).mean(axis=1)


def _phase(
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
    settings, harmonics = predictor.settings, [quantity.harmonic for quantity in predictor.flows]
    size = min(settings.batch, len(fitted.scales))
    steps = len(fitted.scales) // size

    def adam(peak: float, decay: float) -> optax.GradientTransformation:
        schedule = optax.warmup_cosine_decay_schedule(0, peak, steps * epochs // 20, steps * epochs + 1)
        return optax.adamw(schedule, weight_decay=decay)

    def part_of(path: tuple[Any, ...], _: Any) -> str:
        return "trunk" if path[0] == "trunk" or FROM_TRUNK in path else "heads"

    # While the trunk learns, the heads only follow it: at their full rate they would go on to overfit.
    # Before that, the layer between them stays as it is, since weight decay would erase it and cut the trunk off.
    rate, decay = settings.learning_rate, min(1, 1 / (settings.learning_rate * steps * MEMORY))
    rules = {
        "heads": adam(rate / 100 if whole else rate, decay),
        "trunk": adam(rate / 3, decay) if whole else optax.set_to_zero(),
    }
    by_part = optax.multi_transform(rules, functools.partial(traverse_util.path_aware_map, part_of))
    optimiser = optax.chain(optax.clip_by_global_norm(1), by_part)

    def assemble(weights: State, statistics: State) -> State:
        trunk = {"params": weights["trunk"], "batch_stats": statistics} if whole else state["trunk"]
        return state | {"heads": weights["heads"], "trunk": trunk}

    def loss(weights: State, statistics: State, batch: Examples) -> tuple[jax.Array, State]:
        current = assemble(weights, statistics)
        features: Any = batch.image
        if whole:
            image = standardise(batch.image, state["scaling"], "image")
            features, updated = predictor.trunk.apply(current["trunk"], image, training=True, mutable="batch_stats")
            statistics = updated["batch_stats"]
        return _surprise(predictor, current, features, batch).mean(), statistics

    @jax.jit
    def step(carry: Any, batch: Examples, number: int) -> Any:
        weights, statistics, moments = carry
        own = jax.random.fold_in(key, number)
        gradient, statistics = jax.grad(loss, has_aux=True)(weights, statistics, augment(batch, harmonics, own, whole))
        updates, moments = optimiser.update(gradient, moments, weights)
        return optax.apply_updates(weights, updates), statistics, moments

    surprise = jax.jit(functools.partial(_surprise, predictor))

    def held_out_loss(current: State) -> float:
        features = predictor.features(current, held_out.image) if whole else held_out.image
        return float(surprise(current, features, held_out._replace(image=None)).mean())

    weights = {"heads": state["heads"]} | ({"trunk": state["trunk"]["params"]} if whole else {})
    carry = weights, state["trunk"]["batch_stats"] if whole else {}, optimiser.init(weights)
    if not whole:  # the trunk stands still, so its features take the place of the images
        fitted, held_out = (part._replace(image=predictor.features(state, part.image)) for part in (fitted, held_out))
    best, losses = state, [held_out_loss(state)]
    if checkpoint and (saved := checkpoint.load()) and saved["whole"] == whole:
        carry, best = (
            serialization.from_state_dict(*pair) for pair in ((carry, saved["carry"]), (best, saved["best"]))
        )
        losses = saved["losses"].tolist()
        log.info(f"resuming after epoch {len(losses) - 1}")
    with progress("training the network" if whole else "training the heads", epochs + 1 - len(losses), "epoch") as bar:
        for epoch in range(len(losses) - 1, epochs):
            order = np.random.default_rng([*np.asarray(jax.random.key_data(key)), epoch]).permutation(
                len(fitted.scales)
            )
            for number, rows in enumerate(order[: steps * size].reshape(steps, size), epoch * steps):
                carry = step(carry, fitted.take(rows), number)
            current = assemble(*carry[:2])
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


def _initial_state(predictor: Predictor, examples: Examples, key: jax.Array) -> State:
    scaling, one = scaling_of(examples, predictor), examples.take(slice(1))

    @jax.jit
    def initialise(key: jax.Array) -> State:
        trunk_key, heads_key = jax.random.split(key)
        features, known = jnp.zeros((1, TRUNK_FEATURES)), known_features(one.scales, one.modes)
        return {
            "trunk": predictor.trunk.init(trunk_key, one.image.astype(np.float32), training=False),
            "heads": predictor.heads(scaling).init(heads_key, features, known, one.matter),
        }

    return initialise(key) | {"scaling": scaling}


def train(
    events: Iterable[tuple[System, xr.Dataset]],
    quantities: Sequence[Quantity],
    settings: Surrogate,
    tau_0: float,
    seed: Sequence[int],
    earlier: xr.Dataset | None = None,
    checkpoint: Checkpoint | None = None,
) -> xr.Dataset:
    """From pairs of a system and its full events. An `earlier` surrogate is fine-tuned, for half as many epochs."""
    predictor = Predictor(settings, tuple(quantities))
    fitted, held_out = examples_of(events, predictor, tau_0)
    rng = np.random.default_rng(seed)
    first, second, third = jax.random.split(jax.random.key(rng.integers(2**31)), 3)
    state = _initial_state(predictor, fitted, first) if earlier is None else from_dataset(earlier)[1]
    state["scaling"]["scatter"] = jnp.ones(len(predictor.flows))
    head_epochs, epochs = (
        -(-count // (1 if earlier is None else 2)) for count in (settings.head_epochs, settings.epochs)
    )
    if checkpoint and (saved := checkpoint.load()) and saved["whole"]:
        state, losses = serialization.from_state_dict(state, saved["start"]), saved["earlier_losses"].tolist()
    else:
        state, losses = _phase(predictor, state, fitted, held_out, head_epochs, False, second, [], checkpoint)
    state, losses = _phase(predictor, state, fitted, held_out, epochs, True, third, losses, checkpoint)
    # The network misses unseen events by a little more than those it has learnt from.
    guess = predictor.evaluate(state, predictor.features(state, held_out.image), *held_out[1:4])
    state["scaling"]["scatter"] = np.sqrt((np.abs((held_out.flows - guess.flows) / guess.flow_spread) ** 2).mean(0))
    return as_dataset(predictor, state).assign(held_out_loss=("epoch", losses))


def as_dataset(predictor: Predictor, state: State) -> xr.Dataset:
    tensors = {name: np.asarray(values) for name, values in traverse_util.flatten_dict(state, sep="/").items()}
    quantities = predictor.quantities
    return xr.Dataset(
        {
            "weights": ("weight", np.concatenate([values.ravel() for values in tensors.values()])),
            "shape": ("tensor", [" ".join(map(str, values.shape)) for values in tensors.values()]),
            **{name: ("quantity", [getattr(q, name) for q in quantities]) for name in Quantity._fields[:3]},
            **{name: ("quantity", [float(getattr(q.cut, name)) for q in quantities]) for name in Cut._fields},
        },
        coords={"tensor": list(tensors)},
        attrs={"network": predictor.settings.model_dump_json()},
    )


def from_dataset(surrogate: xr.Dataset) -> tuple[Predictor, State]:
    shapes = [tuple(map(int, text.split())) for text in surrogate["shape"].values]
    pieces = np.split(surrogate.weights.values, np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1])
    tensors = {
        str(name): jnp.asarray(piece.reshape(shape))
        for name, piece, shape in zip(surrogate.tensor.values, pieces, shapes, strict=True)
    }
    rows = zip(*(surrogate[name].values.tolist() for name in Quantity._fields[:3] + Cut._fields), strict=True)
    quantities = tuple(Quantity(kind, species, harmonic, Cut(*cut)) for kind, species, harmonic, *cut in rows)
    return Predictor(
        Surrogate.model_validate_json(surrogate.attrs["network"]), quantities
    ), traverse_util.unflatten_dict(tensors, sep="/")
