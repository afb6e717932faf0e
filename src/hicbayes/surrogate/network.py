"""A DenseNet-BC trunk that sees the image, and one head for each family of observables."""

import flax.linen as nn
import jax
import jax.numpy as jnp

TRUNK_FEATURES = 16
COMPRESSION = 0.5
FROM_TRUNK = "from_trunk"  # the layer through which the heads see the trunk


class Trunk(nn.Module):
    blocks: tuple[int, ...]
    growth: int

    @nn.compact
    def __call__(self, image: jax.Array, training: bool) -> jax.Array:
        def convolve(x: jax.Array, channels: int, size: int, stride: int = 1) -> jax.Array:
            x = nn.Conv(channels, (size, size), stride, use_bias=False)(x)
            return nn.relu(nn.BatchNorm(use_running_average=not training, momentum=0.95)(x))

        x = nn.avg_pool(convolve(image[..., None], 2 * self.growth, 7, stride=2), (3, 3), (2, 2), "SAME")
        for index, layers in enumerate(self.blocks):
            if index:
                x = nn.avg_pool(convolve(x, int(COMPRESSION * x.shape[-1]), 1), (2, 2), (2, 2))
            for _ in range(layers):
                x = jnp.concatenate([x, convolve(convolve(x, 4 * self.growth, 1), self.growth, 3)], axis=-1)
        # Starting from zero, the trunk only adds to what the heads have learnt without it.
        return nn.Dense(TRUNK_FEATURES, kernel_init=nn.initializers.zeros)(x.mean(axis=(1, 2)))


class Heads(nn.Module):
    width: int
    sizes: tuple[int, ...]  # the outputs of each head
    spreads: int

    @nn.compact
    def __call__(self, features: jax.Array, known: jax.Array, matter: jax.Array) -> list[jax.Array]:
        """`matter` may be one row for all events. A smooth activation keeps the emulator's target smooth."""
        hidden = nn.silu(nn.Dense(self.width)(nn.silu(nn.Dense(self.width)(matter))))
        # One dense layer on the concatenation, in parts: the matter's is found once for all events.
        from_image = nn.Dense(self.width, use_bias=False, name=FROM_TRUNK)(features)
        from_matter = nn.Dense(self.width)(jnp.concatenate([hidden, matter], axis=-1))
        hidden = nn.silu(from_image + nn.Dense(self.width)(known) + from_matter)
        outputs = []
        for size in self.sizes:
            own = nn.silu(nn.Dense(self.width // 2)(hidden))
            outputs.append(nn.Dense(size, kernel_init=nn.initializers.zeros)(own))
        # The spreads see only the event's entropy and size. Given more, they would learn which events are the examples.
        spreads = nn.Dense(self.spreads, kernel_init=nn.initializers.zeros)(nn.tanh(nn.Dense(8)(known[:, :3])))
        return [*outputs, spreads]
