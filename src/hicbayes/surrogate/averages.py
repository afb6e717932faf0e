"""The observables stage: class averages of many surrogate events at each of many parameter points."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy.interpolate import BarycentricInterpolator

from hicbayes.design import Priors, require_inside
from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import Sample, class_averages, data_index
from hicbayes.physics.parameters import Parameters
from hicbayes.physics.sampling import stratified_collisions
from hicbayes.physics.systems import System
from hicbayes.progress import progress
from hicbayes.seeds import Block
from hicbayes.surrogate.initial_states import geometries, geometry_of, images_at_once, network_device
from hicbayes.surrogate.predictor import Prediction, Predictor, State, matter_features

_EVENTS_AT_ONCE = 2000  # few enough for a CPU's cache, when there are many
_INTERPOLATED = ("k_sat", "sigma_n")


def _as_sample(predictor: Predictor, guess: Prediction, log_entropy: np.ndarray) -> Sample:
    values = dict(zip(predictor.flows, guess.flows.T, strict=True))
    for quantity, column in zip(predictor.scalars, guess.scalars.T, strict=True):
        values[quantity] = np.exp(column + log_entropy if quantity.kind == "yield" else column)
    return Sample(values, dict(zip(predictor.flows, guess.flow_spread.T**2, strict=True)))


def predict_events(predictor: Predictor, state: State, events: xr.Dataset, system: System, tau_0: float) -> Sample:
    """The surrogate's version of these events, each at its own parameters, with no interpolation."""
    shape = geometry_of(events, system, tau_0, predictor.settings.image_cells)
    inputs = (
        predictor.features(state, shape.image),
        shape.scales,
        shape.modes,
        matter_features(events.parameters.values),
    )
    return _as_sample(predictor, predictor.evaluate(state, *inputs), shape.scales[:, 0])


class _Axis:
    """Chebyshev nodes in the logarithm of a parameter, as many as its range needs."""

    def __init__(self, low: float, high: float, nodes_per_e_fold: float):
        count = 1 if low == high else 3 + int(nodes_per_e_fold * np.log(high / low))
        angles = np.pi * (np.arange(count) + 0.5) / count
        self.nodes = np.sqrt(low * high) * (high / low) ** (np.cos(angles) / 2)
        self._basis = BarycentricInterpolator(np.log(self.nodes), np.eye(count), rng=0) if count > 1 else np.ones_like

    def weights(self, value: float) -> np.ndarray:
        return np.ravel(self._basis(np.log(value)))


class Ensemble:
    """One set of collisions, used at every point, so that averages vary smoothly.

    The initial state depends on k_sat and sigma_n alone. The trunk and the geometry are found on a small grid of
    those, and interpolated, so that a new point costs only the heads.
    """

    def __init__(self, predictor: Predictor, state: State, blocks: Sequence[Block], priors: Priors, tau_0: float):
        self._predictor, self._state, self._priors = predictor, state, priors
        self._sigma_n, self._k_sat = _Axis(*priors["sigma_n"], 6), _Axis(*priors["k_sat"], 0.5)
        self.block = np.repeat([block.number for block in blocks], [block.events for block in blocks])
        system, cells = blocks[0].system, predictor.settings.image_cells
        device, parts = network_device(), []
        with progress(f"{system.name} initial states", len(self.block)) as bar:
            for group in itertools.batched(blocks, max(1, images_at_once(cells) // blocks[0].events)):
                nucleons = np.concatenate([stratified_collisions(system, b.events, b.seed).nucleons for b in group])
                each, nodes = np.ones(len(nucleons)), []
                k_sats = np.outer(self._k_sat.nodes, each)
                for sigma_n in np.outer(self._sigma_n.nodes, each):
                    for image, scales, modes in geometries(nucleons, sigma_n, k_sats, system, tau_0, cells):
                        known = map(device.to_host, (scales, modes.view(np.float32)))
                        nodes.append((predictor.features(state, image), *known))
                parts.append([np.array(column) for column in zip(*nodes, strict=True)])
                bar.update(len(nucleons))
        # [chunk, node, event, ...], with the last chunk filled up by repeats
        chunks = -(-len(self.block) // _EVENTS_AT_ONCE) if jax.default_backend() == "cpu" else 1
        rows = np.resize(np.arange(len(self.block)), (chunks, -(-len(self.block) // chunks)))
        columns = (np.concatenate(column, axis=1) for column in zip(*parts, strict=True))
        self._nodes = [jnp.asarray(column[:, rows].swapaxes(0, 1)) for column in columns]

        @jax.jit
        def predict(state: State, nodes: Any, weights: jax.Array, matter: jax.Array) -> Any:
            def chunk(columns: Any) -> Any:
                features, scales, modes = (
                    sum(w * node for w, node in zip(weights, column, strict=True)) for column in columns
                )
                modes = jax.lax.complex(modes[..., ::2], modes[..., 1::2])  # type: ignore[index]
                return predictor.predict(state, features, scales, modes, matter), scales[:, 0]  # type: ignore[index]

            return jax.tree.map(
                lambda column: column.reshape(-1, *column.shape[2:])[: len(self.block)], jax.lax.map(chunk, nodes)
            )

        self._predict = predict

    def sample(self, point: Parameters) -> Sample:
        require_inside(np.array([[point.k_sat, point.sigma_n]]), {name: self._priors[name] for name in _INTERPOLATED})
        weights = np.outer(self._sigma_n.weights(point.sigma_n), self._k_sat.weights(point.k_sat)).ravel()
        matter = matter_features(np.array([list(point.model_dump().values())]))
        return _as_sample(self._predictor, *jax.device_get(self._predict(self._state, self._nodes, weights, matter)))


def averages(ensemble: Ensemble, design: xr.Dataset, series: list[Series]) -> xr.Dataset:
    values = []
    with progress("class averages", design.sizes["point"], "point") as bar:
        for vector in design.design.values:
            values.append(class_averages(ensemble.sample(Parameters.from_vector(vector)), series))
            bar.update()
    return design.merge(data_index(series)).assign(value=(("point", "datum"), np.array(values)))
