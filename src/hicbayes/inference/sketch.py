"""A cheap stand-in for the emulators near some points, on which chains move. Its errors end in the importance weights.

The systems respond to the parameters in much the same way, so a few of their components predict all the others.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from hicbayes.emulator.prediction import Coordinates, Processes
from hicbayes.inference.likelihood import Emulated

KEPT = (4, 16, 64, 256)  # components; few choices, since each compiles anew
_SIZE_COMPONENTS, _PROBES = 6, 8
_MOST_ROUNDING = 0.01  # in d_M^2


class Means(NamedTuple):
    """What the means of some Processes need, in a form that JAX can differentiate."""

    inputs: Any
    precision: Any
    offset: Any
    weights: Any

    @classmethod
    def of(cls, processes: Processes, components: Any) -> "Means":
        columns = processes.precision, processes.offset, processes.weights
        return cls(processes.inputs, *(column[components] for column in columns))

    def features(self, seen: Any, xp: Any) -> tuple[Any, Any]:
        """The means [..., component], and the kernel of the first [..., point]."""
        scaled = seen[..., None, :] * self.precision
        products = (scaled.reshape(-1, seen.shape[-1]) @ self.inputs.T).reshape(*scaled.shape[:-1], -1)
        kernel = xp.exp(products + self.offset - (scaled * seen[..., None, :]).sum(-1, keepdims=True) / 2)
        return (kernel * self.weights).sum(-1), kernel[..., 0, :]


def _features(seen: Any, means: Any, first: Any, xp: Any) -> Any:
    # The variance follows the distance to the nearest inputs, of which these are ever sharper measures.
    nearest = first.max(-1, keepdims=True) + 1e-20
    ratio, closeness = (first + 1e-20) / nearest, []
    for power in 4, 16, 64, 256:
        ratio = xp.square(xp.square(ratio))
        closeness.append(xp.log(nearest) + xp.log(ratio.sum(-1, keepdims=True)) / power)
    return xp.concatenate([seen, means, first, *closeness], axis=-1)


class Sketch(NamedTuple):
    """Linear in the coordinates, in the kept components and in the kernel of the first."""

    coordinates: Coordinates
    kept: Means
    centre: Any  # of the features
    slope: Any  # [feature, component and then ln size]
    intercept: Any  # in the precision that the sketch needs

    def mean_and_size(self, x: Any, xp: Any) -> tuple[Any, Any]:
        """All processes grow uncertain in the same places, so one number gives the size of their covariance."""
        seen = self.coordinates.of(x, xp)
        outputs = (_features(seen, *self.kept.features(seen, xp), xp) - self.centre) @ self.slope + self.intercept
        return outputs[..., :-1], xp.exp(outputs[..., -1:].clip(-20, 5))


def fit_sketch(model: Emulated, x: np.ndarray, whitening: np.ndarray, tolerance: float) -> Sketch:
    """The smallest whose median squared error at x, along the axes of `whitening` [k, axis], is within the tolerance.

    Points between the emulators' own keep it sane elsewhere.
    """
    processes, own = model.processes, model.processes.inputs[:, : model.variables]
    x = np.vstack([model.in_design(x), 0.75 * own + 0.25 * np.roll(own, 1, axis=0)])
    seen, loadings = processes.coordinates.of(x), model.to_points @ model.projection @ whitening
    # A nearly linear process with little noise is a small difference of large terms, which single precision loses.
    rounding = (processes.mean(x[:_PROBES], np.float32) - processes.mean(x[:_PROBES])) @ loadings
    real = np.float32 if (rounding**2).sum(axis=1).mean() < _MOST_ROUNDING else np.float64
    means = processes.mean(x, real)
    order = scipy.linalg.qr((means - means.mean(axis=0)) * np.linalg.norm(loadings, axis=1), mode="r", pivoting=True)[1]
    # The size is the trace of the covariance along the axes, as far as its largest few terms give it.
    weights = (loadings**2).sum(axis=1)
    few = np.argsort(-processes.variance(x[:_PROBES]).mean(axis=0) * weights)[:_SIZE_COMPONENTS]
    size = processes.only(few).variance(x) @ weights[few]
    outputs, (_, first) = (
        np.column_stack([means, np.log(size / np.median(size))]),
        Means.of(processes, order[:1]).features(seen, np),
    )
    for count in KEPT:
        features = _features(seen, means[:, order[:count]], first, np)
        centre, scale = features.mean(axis=0), features.std(axis=0) + 1e-9
        standardised = (features - centre) / scale
        ridge = 1e-6 * len(x) * np.eye(len(scale))
        factor = scipy.linalg.cho_factor(standardised.T @ standardised + ridge)
        slope = scipy.linalg.cho_solve(factor, standardised.T @ outputs)
        miss = (standardised @ slope + outputs.mean(axis=0) - outputs)[:, :-1] @ loadings
        if np.median((miss**2).sum(axis=1)) <= tolerance or count >= len(order):
            break
    kept = Means.of(processes, order[:count])
    return Sketch(processes.coordinates, kept, centre, slope / scale[:, None], outputs.mean(axis=0).astype(real))
