"""TRENTo through its command, and free streaming with Landau matching."""

import tempfile

import numpy as np

from benchmarks import Row, cpu_seconds, measure
from benchmarks.events import BIN
from hicbayes.physics.prehydro.matching import landau_match
from hicbayes.physics.prehydro.streaming import stream
from verification import REFERENCES


def early_stage(probe):
    events, settings = 10_000, ["--set=model.initial_state=trento", "--set=model.dx=0.1"]
    with tempfile.TemporaryDirectory() as out:
        usage = measure(
            [BIN / "hicbayes", "initial-states", f"--events={events}", "--cores=1", f"--out={out}", *settings]
        )
    yield Row("A TRENTo event at dx = 0.1 fm", f"{1e3 * usage.cpu / events:.2f} ms")
    if REFERENCES.is_dir():
        stored = np.load(REFERENCES / "standard/freestream/freestream_event.npz")
        event = stored["initial"][None], stored["tau_fs"].reshape(1), float(stored["dx"])
        seconds = np.median([cpu_seconds(lambda: landau_match(stream(*event), 0.0, 1e-9)) for _ in range(9)])
        yield Row("Free streaming and matching of the reference event", f"{1e3 * seconds:.0f} ms")
