"""A cheap stand-in for the emulators near some points, on which NUTS moves. Its errors end in the importance weights.

The systems respond to the parameters in much the same way, so a few of their components predict all the others.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from hicbayes.emulator.prediction import Coordinates, Processes

PARTS = (0.3, 0.6, 1.0)  # of the components; few choices, since each compiles anew
_POINTS_AT_ONCE, _SIZE_COMPONENTS = 50, 16


def _features(kept: Processes, seen: Any, xp: Any) -> Any:
    """In single precision, which halves the cost, and whose noise is far below the sketch's error."""
    seen = seen.astype(np.float32)
    kernel = kept.kernel(seen, xp)
    first = kernel[..., 0, :] + np.float32(1e-20)
    # The variance follows the distance to the nearest inputs, of which these are ever sharper measures.
    nearest = first.max(-1, keepdims=True)
    ratio, closeness = first / nearest, []
    for power in 4, 16, 64, 256:
        ratio = xp.square(xp.square(ratio))
        closeness.append(xp.log(nearest) + xp.log(ratio.sum(-1, keepdims=True)) / power)
    return xp.concatenate([seen, (kernel * kept.weights).sum(-1), first, *closeness], axis=-1)


class Sketch(NamedTuple):
    """Linear in the coordinates, in the kept components and in the kernel of the first."""

    coordinates: Coordinates | None
    kept: Processes  # of those coordinates
    centre: Any  # of the features
    slope: Any  # [feature, component and then ln size]
    intercept: Any

    def _outputs(self, x: Any, xp: Any) -> Any:
        seen = self.coordinates.of(x, xp) if self.coordinates else x
        return (_features(self.kept, seen, xp) - self.centre) @ self.slope + self.intercept

    def mean(self, x: Any, xp: Any) -> Any:
        return self._outputs(x, xp)[..., :-1]

    def size(self, x: Any, xp: Any) -> Any:
        """All processes grow uncertain in the same places, so one number gives the size of their covariance."""
        return xp.exp(self._outputs(x, xp)[..., -1:].clip(-20, 5))


def _means_only(processes: Processes, components: np.ndarray) -> Processes:
    precision, offset, weights = (
        column[components].astype(np.float32) for column in (processes.precision, processes.offset, processes.weights)
    )
    return Processes(None, processes.inputs.astype(np.float32), precision, offset, None, weights, None)


def fit_sketch(processes: Processes, x: np.ndarray, loadings: np.ndarray, tolerance: float) -> Sketch:
    """The smallest whose median squared error at x, along the `loadings` [component, axis], is within the tolerance."""
    chunks = np.array_split(x, -(-len(x) // _POINTS_AT_ONCE))
    means = np.concatenate([processes.mean(chunk) for chunk in chunks])
    order = scipy.linalg.qr((means - means.mean(axis=0)) * np.linalg.norm(loadings, axis=1), mode="r", pivoting=True)[1]
    # The size is the trace of the covariance along the axes, as far as a few components give it.
    few = order[:_SIZE_COMPONENTS]
    leading = Processes(*processes[:2], *(column[few] for column in processes[2:]))
    size = np.concatenate([leading.variance(chunk) for chunk in chunks]) @ (loadings[few] ** 2).sum(axis=1)
    seen = [processes.coordinates.of(chunk) if processes.coordinates else chunk for chunk in chunks]
    outputs = np.column_stack([means, np.log(size / np.median(size))])
    for part in PARTS:
        kept = _means_only(processes, order[: int(np.ceil(part * len(order)))])
        features = np.concatenate([_features(kept, chunk, np) for chunk in seen], dtype=float)
        centre, scale = features.mean(axis=0), features.std(axis=0) + 1e-9
        standardised = (features - centre) / scale
        ridge = 1e-6 * len(x) * np.eye(len(scale))
        slope = scipy.linalg.solve(standardised.T @ standardised + ridge, standardised.T @ outputs, assume_a="pos")
        miss = (standardised @ slope + outputs.mean(axis=0) - outputs)[:, :-1] @ loadings
        if np.median((miss**2).sum(axis=1)) <= tolerance:
            break
    return Sketch(
        processes.coordinates,
        kept,
        centre.astype(np.float32),
        (slope / scale[:, None]).astype(np.float32),
        outputs.mean(axis=0),
    )
