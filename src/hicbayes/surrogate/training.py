"""The surrogate stage: trains the network, and keeps the weights that do best on held-out design points."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import jax
import numpy as np
import xarray as xr
from flax import serialization, traverse_util

from hicbayes.config import Surrogate
from hicbayes.observables.catalogue import Cut, Quantity
from hicbayes.physics.chain import Chain
from hicbayes.physics.nuclei.systems import System
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.descent import descend
from hicbayes.surrogate.examples import Examples, examples_of, scaling_of
from hicbayes.surrogate.network import TRUNK_FEATURES, initial_weights
from hicbayes.surrogate.predictor import Predictor, State, known_features


def initial_state(predictor: Predictor, examples: Examples, seed: Sequence[int]) -> State:
    scaling, one, rng = scaling_of(examples, predictor), examples.take(slice(1)), np.random.default_rng(seed)
    features, known = np.zeros((1, TRUNK_FEATURES)), known_features(one.scales, one.modes)
    return {
        "heads": initial_weights(predictor.heads(scaling), rng, features, known, one.matter),
        "scaling": scaling,
        "trunk": initial_weights(predictor.trunk, rng, np.asarray(one.image, np.float32), False),
    }


def train(
    events: Iterable[tuple[System, xr.Dataset]],
    quantities: Sequence[Quantity],
    settings: Surrogate,
    chain: Chain,
    seed: Sequence[int],
    earlier: xr.Dataset | None = None,
    checkpoint: Checkpoint | None = None,
    scratch: Path | None = None,
) -> xr.Dataset:
    """From pairs of a system and its full events. An `earlier` surrogate is fine-tuned, its trunk for half as long.

    The images are kept in the folder `scratch`, or else in the system's temporary one.
    """
    predictor = Predictor(settings, tuple(quantities))
    fitted, held_out = examples_of(events, predictor, chain, scratch)
    first, second, third = ([*seed, number] for number in (1, 2, 3))
    state = initial_state(predictor, fitted, first) if earlier is None else from_dataset(earlier)[1]
    epochs = settings.epochs if earlier is None else -(-settings.epochs // 2)
    if checkpoint and (saved := checkpoint.load()) and saved["whole"]:
        state, losses = serialization.from_state_dict(state, saved["start"]), saved["earlier_losses"].tolist()
    else:
        state, losses = descend(predictor, state, fitted, held_out, settings.head_epochs, False, second, [], checkpoint)
    if epochs:
        state, losses = descend(predictor, state, fitted, held_out, epochs, True, third, losses, checkpoint)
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
        str(name): jax.device_put(piece.reshape(shape))
        for name, piece, shape in zip(surrogate.tensor.values, pieces, shapes, strict=True)
    }
    rows = zip(*(surrogate[name].values.tolist() for name in Quantity._fields[:3] + Cut._fields), strict=True)
    quantities = tuple(Quantity(kind, species, harmonic, Cut(*cut)) for kind, species, harmonic, *cut in rows)
    return Predictor(
        Surrogate.model_validate_json(surrogate.attrs["network"]), quantities
    ), traverse_util.unflatten_dict(tensors, sep="/")
