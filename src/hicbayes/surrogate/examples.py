"""Full events as the network's examples, and the scaling that they imply."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from hicbayes.observables.cuts import measure
from hicbayes.physics.chain import Chain
from hicbayes.physics.nuclei.systems import System
from hicbayes.surrogate.images import Images
from hicbayes.surrogate.initial_states import geometries_of, matter_features
from hicbayes.surrogate.predictor import Predictor, flow_basis, known_features

HELD_OUT = 0.1  # of the design points
FEWEST_HADRONS = 0.5  # per unit of rapidity: far below any centrality class


class Examples(NamedTuple):
    image: Any  # an array, or `Images`
    scales: Any
    modes: Any
    matter: Any
    scalars: Any  # these two are NaN where an event has no value
    flows: Any
    point: Any  # a hash of the parameters, by which whole points are held out

    def take(self, events: Any) -> "Examples":
        return Examples(*(column[events] for column in self))


def _examples(events: xr.Dataset, system: System, predictor: Predictor, chain: Chain, images: Images) -> Examples:
    """Their images are added to the file of `images`."""
    parts = []
    for image, *rest in geometries_of(events, system, chain, predictor.settings.image_cells):
        images = images.extended(image)
        parts.append(rest)
    scales, modes = map(np.concatenate, zip(*parts, strict=True))
    values = measure(events, list(predictor.quantities))
    scalars = np.stack([values[quantity] for quantity in predictor.scalars], axis=1)
    is_yield = np.array([quantity.kind == "yield" for quantity in predictor.scalars])
    # Droplets of a few hadrons rank last whatever the network says of them, and their logarithms would swamp the fit.
    useful = ~(scalars == 0).any(axis=1) & (scalars[:, is_yield] > FEWEST_HADRONS).any(axis=1)
    scalars = np.log(scalars.clip(1e-30)) - is_yield * scales[:, :1]
    flows = np.stack([values[quantity] for quantity in predictor.flows], axis=1)
    points = events.parameters.values
    point = np.array([zlib.crc32(row.tobytes()) for row in points])
    matter = matter_features(chain, events.parameter.values, points).astype(np.float32)
    examples = Examples(images, scales, modes, matter, scalars.astype(np.float32), flows.astype(np.complex64), point)
    return examples.take(useful)


def examples_of(
    events: Iterable[tuple[System, xr.Dataset]], predictor: Predictor, chain: Chain, scratch: Path | None = None
) -> tuple[Examples, Examples]:
    """From pairs of a system and its events: those to learn from, and those of the held-out points.

    The images are kept in the folder `scratch`, or else in the system's temporary one.
    """
    images = Images.empty(predictor.settings.image_cells, scratch)
    own_images, *columns = zip(
        *(_examples(dataset, system, predictor, chain, images) for system, dataset in events), strict=True
    )
    rows = np.concatenate([part.rows for part in own_images])
    joined = Examples(replace(images, rows=rows), *map(np.concatenate, columns))
    # By their hashes, so that a point which an earlier surrogate has learnt from is not held out now.
    held = joined.point <= max(HELD_OUT * 2**32, joined.point.min())
    return joined.take(~held), joined.take(held)


def scaling_of(examples: Examples, predictor: Predictor) -> dict[str, Any]:
    scaling: dict[str, Any] = {}
    known = known_features(examples.scales, examples.modes)
    pixels = np.asarray(examples.image[:: -(-len(examples.image) // 500)], np.float32).ravel()
    for name, values in ("image", pixels), ("known", known), ("matter", examples.matter), ("scalar", examples.scalars):
        size = np.nanstd(values, axis=0, dtype=float)
        scaling[f"{name}_mean"], scaling[f"{name}_size"] = (
            np.nanmean(values, axis=0, dtype=float),
            np.where(size > 1e-6, size, 1),
        )
    scaling["flow_size"] = np.sqrt(np.nanmean(np.abs(examples.flows) ** 2, axis=0))
    for n, cuts in predictor.harmonics.items():
        basis = flow_basis(examples.modes, n).astype(complex)
        # The modes are nearly parallel. Gradient descent needs them orthogonal, but without their noise blown up.
        size = np.sqrt((np.abs(basis) ** 2).mean(axis=0))
        variances, axes = np.linalg.eigh(((basis / size).conj().T @ (basis / size)).real / len(basis))
        whitening = scaling[f"whitening_{n}"] = axes / np.sqrt(variances + 1e-3) / size[:, None]
        target = np.nan_to_num(examples.flows[:, cuts.start]) / scaling["flow_size"][cuts.start]
        scaling[f"response_{n}"] = ((basis @ whitening).conj().T @ target).real / len(basis)
    return {name: np.asarray(values, np.float32) for name, values in scaling.items()}
