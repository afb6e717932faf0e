"""The observables stage: class averages of many surrogate events at each of many parameter points."""

import itertools
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from hicbayes.observables.catalogue import Series
from hicbayes.observables.classes import Sample, class_averages, data_index, is_logarithmic, to_model_space
from hicbayes.observables.errors import Error, sampling_error
from hicbayes.physics.chain import Chain
from hicbayes.physics.initial.sampling import by_impact_parameter
from hicbayes.physics.nuclei.collisions import join
from hicbayes.physics.nuclei.systems import System
from hicbayes.physics.numbers import narrowed, system_at
from hicbayes.physics.parameters import ParameterSpace, Point
from hicbayes.physics.seeds import Block, blocks, stream
from hicbayes.support.progress import progress
from hicbayes.surrogate.geometry import Geometry
from hicbayes.surrogate.initial_states import geometries, geometry_of, images_at_once, matter_features, network_device
from hicbayes.surrogate.nodes import Axis, interpolated_parameters
from hicbayes.surrogate.predictor import Prediction, Predictor, State

_EVENTS_AT_ONCE = 2000  # few enough for a CPU's cache, when there are many
_REPEATED_POINTS = 40  # that are averaged twice, to measure the noise


def _as_sample(predictor: Predictor, guess: Prediction, log_entropy: np.ndarray) -> Sample:
    values = dict(zip(predictor.flows, guess.flows.T, strict=True))
    for quantity, column in zip(predictor.scalars, guess.scalars.T, strict=True):
        values[quantity] = np.exp(column + log_entropy if quantity.kind == "yield" else column)
    return Sample(values, dict(zip(predictor.flows, guess.flow_spread.T**2, strict=True)))


class Network(NamedTuple):
    """A trained surrogate, and the model that it stands for."""

    predictor: Predictor
    state: State
    chain: Chain

    @property
    def cells(self) -> int:
        return self.predictor.settings.image_cells

    def inputs(self, shape: Geometry) -> list[np.ndarray]:
        """The trunk's features, the scales and the modes, on the host."""
        return [self.predictor.features(self.state, shape.image), *map(network_device().to_host, shape[1:])]

    def matter(self, point: Point) -> np.ndarray:
        return matter_features(self.chain, list(point), np.array([list(point.values())]))

    def predict(self, inputs: list[np.ndarray], matter: np.ndarray) -> Sample:
        return _as_sample(self.predictor, self.predictor.evaluate(self.state, *inputs, matter), inputs[1][:, 0])

    def predict_events(self, events: xr.Dataset, system: System) -> Sample:
        """The surrogate's version of these events, each at its own parameters, with no interpolation."""
        shape = geometry_of(events, system, self.chain, self.cells)
        inputs = [self.predictor.features(self.state, shape.image), shape.scales, shape.modes]
        return self.predict(inputs, matter_features(self.chain, events.parameter.values, events.parameters.values))


def _fresh_sample(network: Network, system: System, p: Point, events: int, seed: Sequence[int]) -> Sample:
    collisions, parts = by_impact_parameter(network.chain.initial_state, system_at(system, p), p, events, seed), []
    chunk = max(images_at_once(network.cells), _EVENTS_AT_ONCE)
    for few in (collisions.take(slice(start, start + chunk)) for start in range(0, events, chunk)):
        parts.append(network.inputs(*geometries(network.chain, few, [p], network.cells)))
    return network.predict([np.concatenate(column) for column in zip(*parts, strict=True)], network.matter(p))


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
    first, again = np.split(to_model_space(np.array(values), is_logarithmic(data_index(series))), [len(points)])
    differences = first[rows[len(points) :]] - again
    return np.array(values[: len(points)]), differences.T @ differences / (2 * len(differences))


class Ensemble:
    """One set of collisions, used at every point, so that averages vary smoothly.

    The trunk and the geometry are found on a small grid of the initial state's parameters, and interpolated, so that
    a new point costs only the heads.
    """

    def __init__(self, network: Network, blocks: Sequence[Block], centre: Point, axes: Sequence[Axis]):
        self._network, self._axes = network, axes
        self.block = np.repeat([block.number for block in blocks], [block.events for block in blocks])
        (predictor, _, chain), system, parts = network, blocks[0].system, []
        grid = itertools.product(*(axis.nodes.tolist() for axis in axes))
        points = [Point(centre | {axis.name: value for axis, value in zip(axes, node, strict=True)}) for node in grid]
        with progress(f"{system.name} initial states", len(self.block)) as bar:
            for group in itertools.batched(blocks, max(1, images_at_once(network.cells) // blocks[0].events)):
                collisions = join([chain.collisions(system, centre, block.events, block.seed) for block in group])
                nodes = map(network.inputs, geometries(chain, collisions, points, network.cells))
                parts.append([np.array(column).view(np.float32) for column in zip(*nodes, strict=True)])
                bar.update(len(collisions))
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

    def sample(self, point: Point) -> Sample:
        weights = np.prod([*itertools.product(*(axis.weights(point[axis.name]) for axis in self._axes))], axis=1)
        guess = self._predict(self._network.state, self._nodes, weights, self._network.matter(point))
        return _as_sample(self._network.predictor, *jax.device_get(guess))

    def averages(self, points: Sequence[Point], series: list[Series]) -> np.ndarray:
        """[point, datum]."""
        values = []
        with progress("class averages", len(points), "point") as bar:
            for point in points:
                values.append(class_averages(self.sample(point), series))
                bar.update()
        return np.array(values)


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
        ensemble = Ensemble(network, blocks(system, sampling.events, sampling.seed, sampling.label), centre, axes)
        values, shared = (
            ensemble.averages(points, series),
            sampling_error(ensemble.sample(centre), ensemble.block, series),
        )
    return result.assign(value=(("point", "datum"), values)), shared
