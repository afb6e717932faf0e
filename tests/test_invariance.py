import functools

import numpy as np
import pytest
import xarray as xr
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hicbayes.events.simulation import Run, _simulate, join_events, outcomes_dataset, simulate
from hicbayes.observables.catalogue import MULTIPLICITY, Cut, Quantity
from hicbayes.observables.cuts import measure
from hicbayes.physics.collision import Event, run_batch
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.prehydro.starting import events_of
from hicbayes.physics.seeds import blocks
from verification import PAPER, lead_collision, lead_event, matter_at, moved, plane, relative_l2

HARMONICS = np.array([2, 3, 4])
QUANTITIES = [
    MULTIPLICITY,
    MULTIPLICITY._replace(kind="mean_pt"),
    *(Quantity("flow", 0, n, Cut(0.2, 3)) for n in HARMONICS),
]
# Of V_n in one run at the default dx: 1% of typical values of v2 and v3 (0.1, 0.03), and 2% of v4 (0.02).
GRID_ERROR = np.array([0.001, 0.0003, 0.0004])
matter = functools.cache(lambda dx: matter_at(dx=dx))


def observe(event):
    dataset = outcomes_dataset(run_batch([event]), [event.matter.parameters], event.matter.hadrons)
    return np.ravel(list(measure(dataset, QUANTITIES).values()))


def observe_nucleons(z):
    return observe(*events_of(moved(lead_collision(0), z), matter(0.14)))


@settings(max_examples=6)
@given(st.integers(1, 1000), st.floats(0, 2 * np.pi), st.booleans(), st.complex_numbers(max_magnitude=1))
def test_turning_mirroring_and_shifting_change_only_the_grid_error(seed, angle, mirror, shift):
    z = lead_collision(36, seed).nucleons @ [1, 1j]
    before, after = observe_nucleons(z), observe_nucleons((z.conj() if mirror else z) * np.exp(1j * angle) + shift)
    np.testing.assert_allclose(after[:2], before[:2], rtol=0.002)
    expected = (before[2:].conj() if mirror else before[2:]) * np.exp(1j * HARMONICS * angle)
    np.testing.assert_array_less(np.abs(after[2:] - expected), 2 * GRID_ERROR)  # each of the two has its own


def test_a_round_event_has_almost_no_v4():
    x, y = plane(120, 0.14)
    flows = observe(Event(matter(0.14), 150 * np.exp(-((x - 0.03) ** 2 + y**2) / 8)))[2:]
    np.testing.assert_array_less(np.abs(flows), GRID_ERROR)


@settings(max_examples=5)
@given(st.lists(st.integers(20, 98), min_size=2, max_size=4))
@example([4, 10, 20, 30, 90])  # the last stays in the batch long after it has ended
def test_an_event_does_not_depend_on_its_batch(centralities):
    events = [lead_event(matter(0.4), own)._replace(streamed_until=0.2 + own % 3 / 10) for own in centralities]
    for event, together in zip(events, run_batch(events), strict=True):
        (alone,) = run_batch([event])
        assert together.history.lifetime == alone.history.lifetime
        assert together.final_entropy == pytest.approx(alone.final_entropy, rel=1e-12)
        assert relative_l2(together.spectra, alone.spectra) < 1e-5


def test_events_do_not_depend_on_the_split_into_jobs_or_processes():
    runs = [
        Run(block, PAPER.point(k_sat=0.3 + 0.1 * (i % 2)))
        for i, block in enumerate(blocks(SYSTEMS["AuAu200"], 20, 1)[:4])
    ]
    whole = simulate(runs, Model(dx=0.5), "cpu")
    xr.testing.assert_equal(simulate(runs, Model(dx=0.5), "cpu", processes=2), whole)
    xr.testing.assert_equal(join_events(simulate(part, Model(dx=0.5), "cpu") for part in (runs[:1], runs[1:])), whole)
    xr.testing.assert_allclose(_simulate(runs, Model(dx=0.5), "cpu"), whole, atol=1e-4)  # in one task, as on a GPU
