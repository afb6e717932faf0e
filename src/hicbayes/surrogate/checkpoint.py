"""Lets training go on from where it was stopped."""

import time
from pathlib import Path
from typing import Any

import jax
from flax import serialization

from hicbayes.store.atomic import replacing
from hicbayes.support.cache import is_intact, seal, unsealed


class Checkpoint:
    """One file, which counts only if it is intact, and for the `inputs` that it was saved for."""

    def __init__(self, path: Path, inputs: str, interval: float = 10):
        self.path, self._inputs, self._interval = path, inputs, interval  # in seconds
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """As nested dictionaries, for `flax.serialization.from_state_dict`."""
        if not (self.path.exists() and is_intact(self.path, self._inputs)):
            return None
        return serialization.msgpack_restore(unsealed(self.path))

    def save_if_due(self, progress: dict[str, Any]) -> None:
        if time.monotonic() - self._saved_at >= self._interval:
            with replacing(self.path) as temporary:
                temporary.write_bytes(serialization.to_bytes(jax.device_get(progress)))
                seal(temporary, self._inputs)
            self._saved_at = time.monotonic()
