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
from hicbayes.surrogate.network import TRUNK_FEATURES, Heads, Trunk

_LEADING_MODES = (3, 4)  # the two whose products carry the non-linear response
_PIXELS_AT_ONCE = {"cpu": 100 * 32**2, "gpu": 100 * 256**2}

type State = dict[str, Any]


def known_features(scales: jax.Array, modes: jax.Array) -> jax.Array:
    """What no rotation or mirror changes."""
    entropy, lumpiness = scales[:, :1], scales[:, 1:3] - scales[:, :1] * jnp.array([2 / 3, 4 / 3])
    lead = modes[:, 1:5, _LEADING_MODES]
    sizes = jnp.sqrt(lead.real**2 + lead.imag**2 + 1e-4).reshape(len(modes), -1)
    radius = scales[:, 3:]
    density = entropy - 2 * radius
    return jnp.hstack(
        [entropy, radius, density, lumpiness + radius * jnp.array([-2 / 3, 2 / 3]), modes[:, 0].real, sizes]
    )


def flow_basis(modes: jax.Array, n: int) -> jax.Array:
    """Complex [event, term]: the modes of harmonic n, and the products of two whose harmonics add up to n."""

    def mode(harmonic: int) -> jax.Array:
        return modes[:, harmonic, _LEADING_MODES] if harmonic > 0 else modes[:, -harmonic, _LEADING_MODES].conj()

    pairs = [(a, n - a) for a in range(-3, n // 2 + 1) if a and n - a < HARMONICS]
    products = [(mode(a)[:, :, None] * mode(b)[:, None]).reshape(len(modes), -1) for a, b in pairs]
    return jnp.hstack([modes[:, n], *products])


def _factor(logarithm: jax.Array, bound: float) -> jax.Array:
    """exp, with a soft bound on its argument: one wild step of training must not overflow it."""
    return jnp.exp(bound * jnp.tanh(logarithm / bound))


class Prediction(NamedTuple):
    """[event, quantity], in the order of `Predictor.scalars` and `Predictor.flows`."""

    scalars: jax.Array  # ln(yield/entropy), or ln(mean p_T/GeV)
    scalar_spread: jax.Array
    flows: jax.Array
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

    @functools.partial(jax.jit, static_argnums=0)
    def _features(self, state: State, images: jax.Array) -> Any:
        return self.trunk.apply(state["trunk"], standardise(images, state["scaling"], "image"), training=False)

    def features(self, state: State, images: Array) -> np.ndarray:
        """The trunk's output. Chunks are of one size, so that it compiles once and memory stays flat."""
        if not any(np.any(weights) for weights in jax.tree.leaves(state["trunk"]["params"]["Dense_0"])):
            return np.zeros((len(images), TRUNK_FEATURES), np.float32)  # it has learnt nothing
        size = max(25, _PIXELS_AT_ONCE[jax.default_backend()] // images[0].size)
        rows = np.arange(-(-len(images) // size) * size).reshape(-1, size).clip(None, len(images) - 1)
        # Unlike asarray, DLPack keeps a CuPy array alive until JAX has read it.
        share = jnp.asarray if isinstance(images, np.ndarray) else jnp.from_dlpack
        chunks = (share(images[chosen].astype(np.float32)) for chosen in rows)
        return np.concatenate([self._features(state, chunk) for chunk in chunks])[: len(images)]

    def evaluate(self, state: State, *inputs: Any) -> Prediction:
        """`predict`, compiled, as NumPy arrays."""
        return jax.device_get(_compiled_predict(self, state, *inputs))

    @jax.default_matmul_precision("highest")  # a GPU's default keeps three digits, and the whitening needs more
    def predict(
        self, state: State, features: jax.Array, scales: jax.Array, modes: jax.Array, matter: jax.Array
    ) -> Prediction:
        scaling = state["scaling"]
        known = standardise(known_features(scales, modes), scaling, "known").clip(-6, 6)
        heads, matter = self.heads(scaling), standardise(matter, scaling, "matter")
        outputs: Any = heads.apply(state["heads"], features, known, matter)
        yields, mean_pt, *responses, log_spread, free_terms = outputs
        spread, scatter = jnp.split(_factor(2 * log_spread - 1, 8), [len(self.scalars)], axis=1)
        flows, spreads = [], []
        for (n, cuts), out, free in zip(self.harmonics.items(), responses, free_terms.T, strict=True):
            basis = flow_basis(modes, n) @ scaling[f"whitening_{n}"]
            weights, log_gain = jnp.split(out, [basis.shape[1]], axis=1)
            shape = (basis * (scaling[f"response_{n}"] + 0.1 * weights)).sum(1) + 0.1 * free
            gain = scaling["flow_size"][cuts] * _factor(log_gain, 3)
            flows.append(gain * shape[:, None])
            spreads.append(jax.lax.stop_gradient(gain) * scatter[:, cuts])
        size = scaling["scalar_size"]
        scalars = scaling["scalar_mean"] + size * jnp.hstack([yields, mean_pt])
        return Prediction(scalars, size * spread, jnp.hstack(flows), jnp.hstack(spreads))


_compiled_predict = jax.jit(Predictor.predict, static_argnums=0)


def standardise(values: jax.Array, scaling: dict[str, Any], name: str) -> jax.Array:
    return (values - scaling[f"{name}_mean"]) / scaling[f"{name}_size"]
