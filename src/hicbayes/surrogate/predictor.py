"""From the network's outputs to an event's quantities.

A yield is the initial entropy times a learnt factor. A flow vector is a sum of the initial state's modes, and their
products, with learnt real coefficients, so that it turns with the event by construction. The trunk adds a free term.

Each output comes with its own variance, since the square of a best guess alone would understate v_n{2}. The right one
is that of the examples' misses: what unseen events add is the network's own noise, which that square already holds.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hicbayes.config import Surrogate
from hicbayes.kernels.device import Array
from hicbayes.observables.catalogue import Quantity
from hicbayes.surrogate.geometry import HARMONICS
from hicbayes.surrogate.images import Images
from hicbayes.surrogate.network import TRUNK_FEATURES, Heads, Trunk

_LEADING_MODES = slice(3, 5)  # the two whose products carry the non-linear response
_PIXELS_AT_ONCE = {"cpu": 100 * 32**2, "gpu": 100 * 256**2}

type State = dict[str, Any]


def known_features(scales: Array, modes: Array) -> Array:
    """What no rotation or mirror changes."""
    entropy, of_root, of_energy, radius = (scales[:, [column]] for column in range(4))
    lumpiness = [of_root - 2 / 3 * (entropy + radius), of_energy - 2 / 3 * (2 * entropy - radius)]
    lead = modes[:, 1:5, _LEADING_MODES]
    sizes = np.sqrt(lead.real**2 + lead.imag**2 + 1e-4).reshape(len(modes), -1)
    return np.concatenate([entropy, radius, entropy - 2 * radius, *lumpiness, modes[:, 0].real, sizes], axis=1)


def flow_basis(modes: Array, n: int) -> Array:
    """Complex [event, term]: the modes of harmonic n, and the products of two whose harmonics add up to n."""

    def mode(harmonic: int) -> Array:
        leading = modes[:, abs(harmonic), _LEADING_MODES]
        return leading if harmonic > 0 else np.conj(leading)

    pairs = [(a, n - a) for a in range(-3, n // 2 + 1) if a and n - a < HARMONICS]
    products = [(mode(a)[:, :, None] * mode(b)[:, None]).reshape(len(modes), -1) for a, b in pairs]
    return np.concatenate([modes[:, n], *products], axis=1)


def as_pairs(vectors: Array) -> Array:
    """Complex [event, k] as [event, (real, imaginary), k]. XLA is several times slower on complex numbers."""
    return np.stack([vectors.real, vectors.imag], axis=1)


def on_network_device(array: Array) -> jax.Array:
    # Unlike device_put, DLPack keeps a CuPy array alive until JAX has read it.
    return jax.device_put(array) if isinstance(array, np.ndarray | jax.Array) else jnp.from_dlpack(array)


def _factor(logarithm: jax.Array, bound: float) -> jax.Array:
    """exp, with a soft bound on its argument: one wild step of training must not overflow it."""
    return jnp.exp(bound * jnp.tanh(logarithm / bound))


class Shape(NamedTuple):
    """What the heads are given of each initial state beside the trunk's features. No weight enters it."""

    log_entropy: Array
    known: Array  # [event, feature], standardised
    basis: Array  # [event, (real, imaginary), term]: the whitened terms of one harmonic after the other


class Prediction(NamedTuple):
    """[event, quantity], in the order of `Predictor.scalars` and `Predictor.flows`."""

    scalars: jax.Array  # ln(yield/entropy), or ln(mean p_T/GeV)
    scalar_spread: jax.Array
    flows: jax.Array  # [event, (real, imaginary), quantity]
    flow_spread: jax.Array  # the root of the mean of |V - prediction|^2


@dataclass(frozen=True)
class Predictor:
    """The fixed structure. `state` holds the weights, and the `scaling` that brings every number to order one."""

    settings: Surrogate
    quantities: tuple[Quantity, ...]

    def _of_kind(self, kind: str) -> list[Quantity]:
        return [quantity for quantity in self.quantities if quantity.kind == kind]

    @property
    def scalars(self) -> list[Quantity]:
        return self._of_kind("yield") + self._of_kind("mean_pt")

    @property
    def flows(self) -> list[Quantity]:
        return sorted(self._of_kind("flow"), key=lambda quantity: quantity.harmonic)

    @property
    def harmonics(self) -> dict[int, slice]:
        """Which of the flows have each harmonic."""
        orders = [quantity.harmonic for quantity in self.flows]
        return {n: slice(orders.index(n), orders.index(n) + orders.count(n)) for n in dict.fromkeys(orders)}

    @property
    def trunk(self) -> Trunk:
        return Trunk(self.settings.blocks, self.settings.growth)

    def heads(self, scaling: dict[str, Any]) -> Heads:
        sizes = [len(self._of_kind(kind)) for kind in ("yield", "mean_pt")]
        sizes += [len(scaling[f"whitening_{n}"]) + cuts.stop - cuts.start for n, cuts in self.harmonics.items()]
        return Heads(self.settings.width, tuple(sizes), len(self.quantities), len(self.harmonics))

    def term_harmonics(self, scaling: dict[str, Any]) -> np.ndarray:
        """The harmonic of each term of `Shape.basis`."""
        return np.array([n for n in self.harmonics for _ in range(len(scaling[f"whitening_{n}"]))])

    def shape(self, state: State, scales: Array, modes: Array) -> Shape:
        """On the device that holds the geometry."""
        scaling = {name: np.asarray(np.asarray(values), like=scales) for name, values in state["scaling"].items()}
        basis = [flow_basis(modes, n) @ scaling[f"whitening_{n}"] for n in self.harmonics]
        known = np.clip(standardise(known_features(scales, modes), scaling, "known"), -6, 6)
        return Shape(scales[:, 0].copy(), known, as_pairs(np.concatenate(basis, axis=1)))

    @functools.partial(jax.jit, static_argnums=0)
    def _features(self, state: State, images: jax.Array) -> Any:
        return self.trunk.apply(state["trunk"], standardise(images, state["scaling"], "image"), training=False)

    def features(self, state: State, images: Array | Images) -> Array:
        """The trunk's output. Chunks are of one size, so that it compiles once and memory stays flat."""
        if not any(np.asarray(weights).any() for weights in jax.tree.leaves(state["trunk"]["params"]["Dense_0"])):
            return np.zeros((len(images), TRUNK_FEATURES), np.float32)  # it has learnt nothing
        size = max(25, _PIXELS_AT_ONCE[jax.default_backend()] // self.settings.image_cells**2)
        rows = np.arange(-(-len(images) // size) * size).reshape(-1, size).clip(None, len(images) - 1)
        chunks = (np.asarray(images[own]) if isinstance(images, Images) else images[own] for own in rows)
        found = [self._features(state, on_network_device(chunk.astype(np.float32, copy=False))) for chunk in chunks]
        return (np if jax.default_backend() == "cpu" else jnp).concatenate(found)[: len(images)]

    def evaluate(self, state: State, features: Array, shape: Shape, matter: np.ndarray) -> Prediction:
        """`predict`, compiled, as NumPy arrays."""
        return jax.device_get(_compiled_predict(self, state, features, shape, matter))

    @jax.default_matmul_precision("highest")  # a GPU's default keeps only three digits
    def predict(self, state: State, features: jax.Array, shape: Shape, matter: jax.Array) -> Prediction:
        scaling = state["scaling"]
        heads, matter = self.heads(scaling), standardise(matter, scaling, "matter")
        outputs: Any = heads.apply(state["heads"], features, shape.known, matter)
        yields, mean_pt, *responses, log_spread, free_terms = outputs
        spread, scatter = jnp.split(_factor(2 * log_spread - 1, 8), [len(self.scalars)], axis=1)
        usual = [scaling[f"response_{n}"] for n in self.harmonics]
        changes, log_gains = zip(
            *(jnp.split(out, [len(own)], axis=1) for out, own in zip(responses, usual, strict=True)), strict=True
        )
        coefficients = jnp.hstack(usual) + 0.1 * jnp.hstack(changes)

        def summed(terms: jax.Array, harmonics: Any) -> jax.Array:
            """For each flow, the terms of its harmonic."""
            return terms @ np.equal.outer(harmonics, [flow.harmonic for flow in self.flows]).astype(np.float32)

        vectors = summed(shape.basis * coefficients[:, None], self.term_harmonics(scaling))
        vectors += 0.1 * summed(free_terms, list(self.harmonics))
        gain, size = scaling["flow_size"] * _factor(jnp.hstack(log_gains), 3), scaling["scalar_size"]
        scalars = scaling["scalar_mean"] + size * jnp.hstack([yields, mean_pt])
        return Prediction(scalars, size * spread, gain[:, None] * vectors, jax.lax.stop_gradient(gain) * scatter)


_compiled_predict = jax.jit(Predictor.predict, static_argnums=0)


def standardise(values: Array, scaling: dict[str, Any], name: str) -> Array:
    return (values - scaling[f"{name}_mean"]) / scaling[f"{name}_size"]
