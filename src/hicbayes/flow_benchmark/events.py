"""The synthetic events, which are generated once and then only read."""

from pathlib import Path

import numpy as np
import xarray as xr

from hicbayes.config import validate
from hicbayes.flow_benchmark.response import DOUBLETS, HARMONICS, PLANTED, TRACKS, flow
from hicbayes.physics.seeds import stream
from hicbayes.store.files import read, write
from hicbayes.store.schemas import FLOW_EVENTS
from hicbayes.support.cache import digest
from hicbayes.support.errors import HicbayesError

EVENTS_PER_CLASS = 1500
STORED_HARMONICS = np.union1d(HARMONICS, 2 * HARMONICS)  # four particles need Q_2n


def draw_tracks(v: np.ndarray, events: int, rng: np.random.Generator) -> np.ndarray:
    """exp(i phi) over [event, track], from dN/dphi ~ 1 + 2 sum_n v_n cos n(phi - Psi), with one Psi for each event."""
    directions = np.empty(events * (TRACKS - DOUBLETS), complex)
    pending = np.arange(len(directions))
    while len(pending):
        directions[pending] = trial = np.exp(2j * np.pi * rng.random(len(pending)))
        density = 1 + 2 * sum(v_n * (trial**n).real for n, v_n in zip(HARMONICS, v, strict=True))
        pending = pending[rng.uniform(0, 1 + 2 * v.sum(), len(pending)) > density]
    singles = directions.reshape(events, -1) * np.exp(2j * np.pi * rng.random((events, 1)))
    return np.hstack([singles, singles[:, :DOUBLETS]])


def as_events(tracks: np.ndarray) -> xr.Dataset:
    """From exp(i phi) over [class, event, track]."""
    q_vector = np.stack([(tracks**n).sum(axis=-1) for n in STORED_HARMONICS], axis=-1)
    variables = {"q_vector": (("event_class", "event", "harmonic"), q_vector), "tracks": tracks.shape[-1]}
    return xr.Dataset(variables, {"harmonic": STORED_HARMONICS})


def generate(seed: int, repeat: int = 0) -> xr.Dataset:
    rng = np.random.default_rng(stream(seed, "flow benchmark", repeat))
    return as_events(np.array([draw_tracks(v, EVENTS_PER_CLASS, rng) for v in flow(*PLANTED.values())]))


def content_hash(events: xr.Dataset) -> str:
    arrays = (events[name].values for name in sorted(FLOW_EVENTS.arrays))
    return digest(*(str(array.shape).encode() + array.astype("<c16").tobytes() for array in arrays))


def freeze(path: Path, seed: int) -> None:
    """Leaves a store that exists as it is."""
    provenance = validate({"seed": seed}, "the command line")
    if not path.exists():
        events = generate(seed)
        write(events.assign_attrs(content_hash=content_hash(events)), FLOW_EVENTS, path, provenance)


def read_frozen(path: Path, seed: int) -> xr.Dataset:
    events = read(FLOW_EVENTS, path)
    if content_hash(events) != events.attrs.get("content_hash"):
        raise HicbayesError(f"{path} no longer matches its content hash: it was changed. Delete it and run again")
    if events.seed != seed:
        raise HicbayesError(
            f"{path} was frozen with seed {events.seed}, not {seed}. Use that seed or another folder, or delete it"
        )
    return events
