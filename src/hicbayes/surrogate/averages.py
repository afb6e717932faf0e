"""The observables stage: class averages of many surrogate events at each of many parameter points."""

import functools
import itertools
import operator
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.events.simulation import collisions_in
from hicbayes.kernels.device import Array
from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import Sample, class_averages, data_index, logarithmic_data, to_model_space
from hicbayes.observables.errors import Error, sampling_error
from hicbayes.physics.chain import Chain
from hicbayes.physics.initial.sampling import by_impact_parameter
from hicbayes.physics.nuclei.collisions import Collisions, join
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import narrowed, system_at
from hicbayes.physics.parameters import ParameterSpace, Point
from hicbayes.physics.seeds import LARGEST_BLOCK, Block, blocks, stream
from hicbayes.support.progress import progress
from hicbayes.surrogate.geometry import Geometry
from hicbayes.surrogate.initial_states import geometries, geometries_of, images_at_once, matter_features, points_of
from hicbayes.surrogate.nodes import SparseGrid, interpolated_parameters
from hicbayes.surrogate.predictor import Prediction, Predictor, Shape, State, on_network_device

_FRESH_EVENTS_AT_ONCE = 2000
# One compiled call takes this many events at this many points. On a CPU they fit the cache.
_EVENTS_AT_ONCE = {"cpu": LARGEST_BLOCK, "gpu": 10_000}
_POINTS_AT_ONCE = 32
_REPEATED_POINTS = 40  # that are averaged twice, to measure the noise


def _as_sample(predictor: Predictor, guess: Prediction, log_entropy: np.ndarray) -> Sample:
    values = dict(zip(predictor.flows, (guess.flows[:, 0] + 1j * guess.flows[:, 1]).T, strict=True))
    for quantity, column in zip(predictor.scalars, guess.scalars.T, strict=True):
        values[quantity] = np.exp(column + log_entropy if quantity.kind == "yield" else column)
    return Sample(values, dict(zip(predictor.flows, guess.flow_spread.T**2, strict=True)))


class Inputs(NamedTuple):
    """All that the heads are given of initial states."""

    features: Array
    shape: Shape


def _joined[Tree](parts: Sequence[Tree], axis: int = 0) -> Tree:
    """On the network's device, if that is a GPU. On a CPU, JAX would only compile for each new size."""
    xp = np if jax.default_backend() == "cpu" else jnp
    return jax.tree.map(lambda *columns: xp.concatenate(columns, axis), *parts)


class Network(NamedTuple):
    """A trained surrogate, and the model that it stands for."""

    predictor: Predictor
    state: State
    chain: Chain

    @property
    def cells(self) -> int:
        return self.predictor.settings.image_cells

    def inputs(self, geometry: Geometry) -> Inputs:
        shape = self.predictor.shape(self.state, geometry.scales, geometry.modes)
        inputs = Inputs(self.predictor.features(self.state, geometry.image), shape)
        return inputs if jax.default_backend() == "cpu" else jax.tree.map(on_network_device, inputs)

    def matter(self, points: Sequence[Point]) -> np.ndarray:
        return matter_features(self.chain, list(points[0]), np.array([list(point.values()) for point in points]))

    def predict(self, parts: Sequence[Inputs], matter: np.ndarray) -> Sample:
        inputs = _joined(parts)
        guess = self.predictor.evaluate(self.state, *inputs, matter)
        return _as_sample(self.predictor, guess, np.asarray(inputs.shape.log_entropy))

    def predict_events(self, events: xr.Dataset, system: System) -> Sample:
        """The surrogate's version of these events, each at its own parameters, with no interpolation."""
        parts = list(map(self.inputs, geometries_of(events, system, self.chain, self.cells)))
        return self.predict(parts, matter_features(self.chain, events.parameter.values, events.parameters.values))


def _fresh_sample(network: Network, system: System, p: Point, events: int, seed: Sequence[int]) -> Sample:
    collisions, parts = by_impact_parameter(network.chain.initial_state, system_at(system, p), p, events, seed), []
    chunk = max(images_at_once(network.cells), _FRESH_EVENTS_AT_ONCE)
    for few in (collisions.take(slice(start, start + chunk)) for start in range(0, events, chunk)):
        parts.append(network.inputs(*geometries(network.chain, few, [p], network.cells)))
    return network.predict(parts, network.matter([p]))


def fresh_averages(
    network: Network,
    system: System,
    points: Sequence[Point],
    events: int,
    seed: Sequence[int],
    series: list[Series],
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """[point, datum], each point on collisions of its own, and the covariance of that noise in the model space.

    This works for any initial state, however rough it is in its parameters, and leaves no error that all points share.
    """
    rows, values = [*range(len(points)), *range(len(points))[-_REPEATED_POINTS:]], []

    def average(number: int) -> np.ndarray:
        return class_averages(_fresh_sample(network, system, points[rows[number]], events, [*seed, number]), series)

    bar = progress(f"{system.name} class averages", len(rows), "point")
    with bar, threadpool_limits(1), ThreadPool(threads) as pool:
        for own in pool.imap(average, range(len(rows))):
            values.append(own)
            bar.update()
    first, again = np.split(to_model_space(np.array(values), logarithmic_data(series)), [len(points)])
    differences = first[rows[len(points) :]] - again
    return np.array(values[: len(points)]), differences.T @ differences / (2 * len(differences))


@functools.partial(jax.jit, static_argnums=0)
@jax.default_matmul_precision("highest")
def _predict_between(predictor: Predictor, state: State, nodes: Inputs, weights: Array, matter: Array) -> Any:
    """The prediction and the logarithm of the entropy, as [point, event, ...], from inputs [node, event, ...]."""

    def at_point(weights: jax.Array, matter: jax.Array) -> tuple[Prediction, jax.Array]:
        features, shape = jax.tree.map(lambda column: jnp.tensordot(weights, column, 1), nodes)
        return predictor.predict(state, features, shape, matter[None]), shape.log_entropy

    return jax.vmap(at_point)(weights, matter)


class Ensemble:
    """One set of collisions, used at every point, so that averages vary smoothly.

    The trunk and the geometry are found on a small grid of the initial state's parameters, and interpolated, so that
    a new point costs only the heads. They stay on the network's device.
    """

    def __init__(self, network: Network, grid: SparseGrid, pieces: Sequence[tuple[Inputs, int]]):
        """Each piece has the inputs [node, event, ...], and the number of its events that count."""
        self._network, self._grid = network, grid
        size = len(pieces[0][0].features[0])
        self._counted = np.concatenate([np.arange(size) < count for _, count in pieces])
        groups = itertools.batched((own for own, _ in pieces), max(1, _EVENTS_AT_ONCE[jax.default_backend()] // size))
        self._chunks = [group[0] if len(group) == 1 else _joined(group, axis=1) for group in groups]

    @staticmethod
    def _piece(network: Network, grid: SparseGrid, collisions: Collisions) -> tuple[Inputs, int]:
        """Filled up by repeats, since all are of one size so that one program serves them."""
        rows = np.resize(np.arange(len(collisions)), _piece_size(network))
        nodes = map(network.inputs, geometries(network.chain, collisions, grid.points, network.cells))
        stacked = _joined([jax.tree.map(lambda column: column[None, rows], node) for node in nodes])
        return jax.device_put(stacked), len(collisions)

    @classmethod
    def of_collisions(cls, network: Network, grid: SparseGrid, collisions: Collisions) -> "Ensemble":
        size = _piece_size(network)
        groups = (collisions.take(slice(start, start + size)) for start in range(0, len(collisions), size))
        return cls(network, grid, [cls._piece(network, grid, group) for group in groups])

    @classmethod
    def of_blocks(cls, network: Network, grid: SparseGrid, blocks: Sequence[Block], threads: int = 1) -> "Ensemble":
        def piece(group: Sequence[Block]) -> tuple[Inputs, int]:
            drawn = [network.chain.collisions(one.system, grid.points[0], one.events, one.seed) for one in group]
            return cls._piece(network, grid, join(drawn))

        pieces, groups = [], itertools.batched(blocks, _piece_size(network) // max(one.events for one in blocks))
        bar = progress(f"{blocks[0].system.name} initial states", sum(one.events for one in blocks))
        with bar, threadpool_limits(1), ThreadPool(threads) as pool:
            for found in pool.imap(piece, groups):
                pieces.append(found)
                bar.update(found[1])
        return cls(network, grid, pieces)

    def samples(self, points: Sequence[Point]) -> list[Sample]:
        """Of up to `_POINTS_AT_ONCE` points."""
        (predictor, state, _), rows = self._network, np.resize(np.arange(len(points)), _POINTS_AT_ONCE)
        weights, matter = np.array([self._grid.weights(point) for point in points]), self._network.matter(points)
        arguments = jax.device_put((weights[rows], matter[rows]))
        parts = [_predict_between(predictor, state, chunk, *arguments) for chunk in self._chunks]
        found = jax.device_get(_joined(parts, axis=1))
        own = (jax.tree.map(operator.itemgetter((number, self._counted)), found) for number in range(len(points)))
        return [_as_sample(predictor, *one) for one in own]

    def averages(self, points: Sequence[Point], series: list[Series], threads: int = 1) -> np.ndarray:
        """[point, datum]."""

        def average(group: Sequence[Point]) -> list[np.ndarray]:
            return [class_averages(sample, series) for sample in self.samples(group)]

        values = []
        with progress("class averages", len(points), "point") as bar, ThreadPool(threads) as pool:
            for own in pool.imap(average, itertools.batched(points, _POINTS_AT_ONCE)):
                values += own
                bar.update(len(own))
        return np.array(values)


def _piece_size(network: Network) -> int:
    return max(LARGEST_BLOCK, images_at_once(network.cells))


def as_averaged(network: Network, events: xr.Dataset, system: System, space: ParameterSpace) -> Sample:
    """The surrogate's version of full events at one point, found as `averages` finds it: with any interpolation."""
    if (axes := interpolated_parameters(network.chain, space, system)) is None:
        return network.predict_events(events, system)
    point, _ = next(points_of(events))
    collisions = collisions_in(events, system_at(system, point))
    return Ensemble.of_collisions(network, SparseGrid(axes, point), collisions).samples([point])[0]


class Sampling(NamedTuple):
    events: int  # where all points share their collisions
    fresh_events: int  # where each has its own
    seed: int
    label: str  # of the random numbers
    threads: int = 1


def averages(
    network: Network,
    system: System,
    space: ParameterSpace,
    design: xr.Dataset,
    series: list[Series],
    centre: Point,
    sampling: Sampling,
) -> tuple[xr.Dataset, Error]:
    """Class averages at the points of a design, and the sampling error that they share, as it is at `centre`."""
    points, centre = [narrowed(space.at(vector), system) for vector in design.design.values], narrowed(centre, system)
    result = design.merge(data_index(series))
    if (axes := interpolated_parameters(network.chain, space, system)) is None:
        seed = stream(sampling.seed, system.name, sampling.label)
        values, noise = fresh_averages(network, system, points, sampling.fresh_events, seed, series, sampling.threads)
        result, shared = result.assign(noise=(("datum", "other_datum"), noise)), Error(0 * noise[0], 0 * noise)
    else:
        own = blocks(system, sampling.events, sampling.seed, sampling.label)
        ensemble = Ensemble.of_blocks(network, SparseGrid(axes, centre), own, sampling.threads)
        block = np.repeat([one.number for one in own], [one.events for one in own])
        values = ensemble.averages(points, series, sampling.threads)
        shared = sampling_error(ensemble.samples([centre])[0], block, series)
    return result.assign(value=(("point", "datum"), values)), shared
