"""A DenseNet-BC trunk that sees the image, and one head for each family of observables."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

TRUNK_FEATURES = 16
MATTER_FEATURES = 12
COMPRESSION = 0.5
FROM_TRUNK = "from_trunk"  # the layer through which the heads see the trunk


class Trunk(nn.Module):
    blocks: tuple[int, ...]
    growth: int

    @nn.compact
    def __call__(self, image: jax.Array, training: bool) -> jax.Array:
        # On a GPU the trunk is bound by memory traffic. The weights and the batch statistics stay in float32.
        dtype = jnp.bfloat16 if jax.default_backend() == "gpu" else jnp.float32

        def convolve(x: jax.Array, channels: int, size: int, stride: int = 1) -> jax.Array:
            x = nn.Conv(channels, (size, size), stride, use_bias=False, dtype=dtype)(x)
            return nn.relu(nn.BatchNorm(use_running_average=not training, momentum=0.95, dtype=dtype)(x))

        x = nn.avg_pool(convolve(image[..., None], 2 * self.growth, 7, stride=2), (3, 3), (2, 2), "SAME")
        for index, layers in enumerate(self.blocks):
            if index:
                x = nn.avg_pool(convolve(x, int(COMPRESSION * x.shape[-1]), 1), (2, 2), (2, 2))
            for _ in range(layers):
                x = jnp.concatenate([x, convolve(convolve(x, 4 * self.growth, 1), self.growth, 3)], axis=-1)
        # Starting from zero, the trunk only adds to what the heads have learnt without it.
        return nn.Dense(TRUNK_FEATURES, kernel_init=nn.initializers.zeros)(x.mean(axis=(1, 2), dtype=jnp.float32))


class Heads(nn.Module):
    width: int
    sizes: tuple[int, ...]  # the outputs of each head
    spreads: int
    harmonics: int

    @nn.compact
    def __call__(self, features: jax.Array, known: jax.Array, matter: jax.Array) -> list[jax.Array]:
        """Each head's outputs, the spreads, and the trunk's free terms [event, (real, imaginary), harmonic].

        `matter` may be one row for all events. A smooth activation keeps the emulator's target smooth.
        """
        # There are far fewer design points than events. A narrow neck keeps the heads from learning them one by one.
        neck = nn.Dense(MATTER_FEATURES)(matter) + nn.Dense(MATTER_FEATURES)(nn.silu(nn.Dense(32)(matter)))
        # One dense layer on the concatenation, in parts: the matter's is found once for all events.
        from_trunk = nn.Dense(self.width + 2 * self.harmonics, use_bias=False, name=FROM_TRUNK)(features)
        from_image, free_terms = jnp.split(from_trunk, [self.width], axis=1)
        hidden = nn.silu(from_image + nn.Dense(self.width)(known) + nn.Dense(self.width)(neck))
        hidden += nn.silu(nn.Dense(self.width)(hidden))
        outputs = []
        for size in self.sizes:
            own = nn.silu(nn.Dense(self.width // 2)(hidden))
            outputs.append(nn.Dense(size, kernel_init=nn.initializers.zeros)(own))
        # The spreads read the heads' layer, but do not shape it: it would learn which events are the examples.
        coarse = nn.Dense(16)(known[:, :3]) + nn.Dense(16, use_bias=False)(nn.Dense(4)(matter))
        fine = nn.Dense(16)(jax.lax.stop_gradient(hidden))
        spreads = nn.Dense(self.spreads, kernel_init=nn.initializers.zeros)(nn.tanh(jnp.hstack([coarse, fine])))
        return [*outputs, spreads, free_terms.reshape(-1, 2, self.harmonics)]


def initial_weights(module: nn.Module, rng: np.random.Generator, *inputs: Any) -> dict[str, Any]:
    """As `module.init`, with LeCun's normal kernels. NumPy draws them, since JAX would compile for many seconds."""
    zero_kernels = set()

    def note_zeros(method: Any, arguments: Any, options: Any, context: Any) -> Any:
        if getattr(context.module, "kernel_init", None) is nn.initializers.zeros:
            zero_kernels.add(context.module.path)
        return method(*arguments, **options)

    def draw(path: tuple[str, ...], array: jax.ShapeDtypeStruct) -> np.ndarray:
        if path[-1] == "kernel" and path[1:-1] not in zero_kernels:
            return rng.normal(0, np.prod(array.shape[:-1]) ** -0.5, array.shape).astype(np.float32)
        return np.full(array.shape, path[-1] in ("scale", "var"), np.float32)

    with nn.intercept_methods(note_zeros):
        shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs))
    return traverse_util.path_aware_map(draw, shapes)
