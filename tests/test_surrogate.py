import tracemalloc

import jax
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_gpu import MOCK_GPU

from hicbayes.config import Surrogate, load
from hicbayes.events.simulation import Run, simulate
from hicbayes.experiment.measurements import series_of
from hicbayes.observables.catalogue import MULTIPLICITY, quantities_of
from hicbayes.observables.cuts import measure
from hicbayes.physics.initial.base import cell_centres
from hicbayes.physics.model import Model
from hicbayes.physics.nuclei.systems import SYSTEMS
from hicbayes.physics.seeds import Block, blocks
from hicbayes.surrogate import geometry
from hicbayes.surrogate.averages import Network, _as_sample
from hicbayes.surrogate.checkpoint import Checkpoint
from hicbayes.surrogate.descent import Batch, augment
from hicbayes.surrogate.examples import examples_of
from hicbayes.surrogate.images import Images
from hicbayes.surrogate.initial_states import geometries, picture
from hicbayes.surrogate.network import Trunk
from hicbayes.surrogate.nodes import Axis, SparseGrid
from hicbayes.surrogate.predictor import Prediction, Predictor, Shape, as_pairs, flow_basis, known_features
from hicbayes.surrogate.training import from_dataset, train
from verification import PAPER, ROOT, lead_collision, moved, plane, relative_l2

CHAIN = load().chain


def lead_nucleons(centrality):
    return lead_collision(centrality).nucleons


def shape_of(z, cells=64):
    return geometries(CHAIN, moved(lead_collision(0), z), [PAPER.point(k_sat=0.5, sigma_n=0.5)], cells)[0]


def test_modes_are_the_moments_that_they_claim_to_be():
    x, y = plane(64, geometry.WINDOW / 64)
    energy = np.exp(-((x - 1) ** 2) / 3 - y**2 / 6) + 0.5 * np.exp(-((x + 2) ** 2) - (y - 1) ** 2)
    weight = energy**0.75 / (energy**0.75).sum()
    z = x + 1j * y - (weight * (x + 1j * y)).sum()
    z /= np.sqrt((weight * abs(z) ** 2).sum())
    expected = [
        [(weight * z**n * abs(z) ** (2 * k) * np.exp(-(abs(z) ** 2) / 8)).sum() for k in range(3)] for n in range(7)
    ]
    np.testing.assert_allclose(geometry.describe(energy[None], 64).modes[0, :, :3], expected, rtol=1e-3, atol=1e-4)


@settings(max_examples=8)
@given(st.floats(0, 2 * np.pi), st.integers(0, 80))
def test_the_flow_basis_turns_with_the_event_and_the_known_features_do_not(angle, centrality):
    z = lead_nucleons(centrality) @ [1, 1j]
    before, after = shape_of(z, 256), shape_of(z * np.exp(1j * angle), 256)  # so fine that the cells do not show
    np.testing.assert_allclose(known_features(*after[1:]), known_features(*before[1:]), atol=1e-3)
    for n in (2, 3, 4):
        assert relative_l2(flow_basis(after.modes, n), flow_basis(before.modes, n) * np.exp(1j * n * angle)) < 2e-3


def test_augmentation_moves_the_image_the_modes_and_the_targets_together():
    shape = geometry.Geometry(*(np.repeat(column, 8, axis=0) for column in shape_of(lead_nucleons(30) @ [1, 1j], 128)))
    vectors = as_pairs(shape.modes[:, [2, 3], 0])
    batch = Batch(shape.image, Shape(None, None, vectors), None, None, vectors)
    turned = augment(batch, [2, 3], [2, 3], np.random.default_rng(1).random((4, 8), np.float32))
    assert relative_l2(turned.shape.basis, vectors) > 0.1
    measured = as_pairs(geometry.describe(np.array(turned.seen) ** 2, 128).modes[:, 2:4, 0])
    assert np.linalg.norm(measured - turned.flows, axis=1).max() < 0.005
    np.testing.assert_allclose(turned.shape.basis, turned.flows, atol=1e-6)


def test_images_are_read_as_they_were_written_and_take_no_memory(tmp_path):
    images, part = Images.empty(256, tmp_path), np.random.default_rng(0).random((10, 256, 256)).astype(np.float16)
    tracemalloc.start()
    for number in range(30):
        images = images.extended(part + number)
    found = np.asarray(images[100:][np.array([195, 3])])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(found, [part[5] + 29, part[3] + 10])
    assert peak < 5 * part.nbytes
    assert not list(tmp_path.iterdir())


@given(st.floats(0.35, 0.6), st.floats(0.2, 1))
def test_a_sparse_grid_is_exact_for_the_terms_that_it_keeps(sigma_n, k_sat):
    def polynomial(p):
        x, y = np.log(p.sigma_n), np.log(p.k_sat)
        return 1 + x**5 + x**3 * y + x * y**2

    grid = SparseGrid([Axis("sigma_n", 0.35, 0.6, 6), Axis("k_sat", 0.2, 1, 0.5)], PAPER.point())
    point = PAPER.point(sigma_n=sigma_n, k_sat=k_sat)
    assert len(grid.points) == 12
    assert grid.weights(point) @ list(map(polynomial, grid.points)) == pytest.approx(polynomial(point), abs=1e-9)


def test_the_image_holds_the_whole_of_a_central_event():
    image = shape_of(lead_nucleons(0) @ [1, 1j]).image[0] ** 2
    assert image[2:-2, 2:-2].sum() == pytest.approx(image.sum(), rel=1e-5)


def test_the_papers_trunk_is_densenet_121():
    """DenseNet-121 ends in 1024 channels, and has 7.0 million weights without its classifier."""
    paper = load(ROOT / "config/paper.yaml").surrogate
    trunk, image = Trunk(paper.blocks, paper.growth), np.zeros((1, paper.image_cells, paper.image_cells))
    weights = jax.eval_shape(lambda: trunk.init(jax.random.key(0), image, training=False))["params"]
    assert weights["Dense_0"]["kernel"].shape[0] == 1024
    assert sum(leaf.size for leaf in jax.tree.leaves(weights)) == pytest.approx(7.0e6, rel=0.02)


@pytest.fixture
def quick_compiler():
    """For runs so short that optimising them takes longer."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def test_the_paper_preset_trains_on_a_few_events(quick_compiler):
    paper, system = load(ROOT / "config/paper.yaml", ["surrogate.epochs=1", "surrogate.batch=4"]), SYSTEMS["XeXe5440"]
    runs = [Run(block, PAPER.point(k_sat=0.5 + block.number / 50)) for block in blocks(system, 30, 1)[:4]]
    events = simulate(runs, Model(dx=0.5), "cpu")
    surrogate = train([(system, events)], quantities_of(series_of(system.name)), paper.surrogate, CHAIN, [1])
    guess = Network(*from_dataset(surrogate), CHAIN).predict_events(events, system).values[MULTIPLICITY]
    assert np.median(np.abs(guess / measure(events, [MULTIPLICITY])[MULTIPLICITY] - 1)) < 0.1


@given(st.floats(-5, 5))
def test_yields_and_mean_momenta_are_positive_whatever_the_network_says(output):
    predictor = Predictor(Surrogate(), tuple(quantities_of(series_of("XeXe5440"))))
    scalars, flows = np.full((1, len(predictor.scalars)), output), np.ones((1, len(predictor.flows)))
    values = _as_sample(predictor, Prediction(scalars, scalars, as_pairs(flows), flows), np.zeros(1)).values
    assert all(values[quantity] > 0 for quantity in predictor.scalars)
    assert np.log(values[predictor.scalars[-1]]) == pytest.approx(output, abs=1e-12)


def test_training_that_is_stopped_and_resumed_ends_the_same(tmp_path, quick_compiler):
    system, model = SYSTEMS["XeXe5440"], Model(dx=0.6)
    runs = [Run(block, PAPER.point(k_sat=0.5 + block.number / 50)) for block in blocks(system, 40, 1)]
    settings = Surrogate(blocks=(1,), growth=2, width=8, head_epochs=3, epochs=3, batch=8)
    inputs = [(system, simulate(runs, model, "cpu"))], quantities_of(series_of(system.name)), settings, CHAIN, [1]
    saves = []

    class Stopping(Checkpoint):
        def save_if_due(self, progress):
            super().save_if_due(progress)
            saves.append(progress["whole"])
            if len(saves) in (2, 4):
                raise KeyboardInterrupt

    checkpoint = Stopping(tmp_path / "checkpoint", "these inputs", interval=0)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(*inputs, checkpoint=checkpoint)
    xr.testing.assert_identical(train(*inputs, checkpoint=checkpoint), train(*inputs))
    assert saves == 3 * [False] + 3 * [True]
    assert Checkpoint(checkpoint.path, "other inputs").load() is None
    checkpoint.path.write_bytes(checkpoint.path.read_bytes().replace(b"carry", b"carrz"))
    assert checkpoint.load() is None


def test_slope_modes_are_the_harmonics_of_the_slope():
    """A blurred Gaussian is a wider one, whose slopes are known."""
    x, y = plane(128, geometry.WINDOW / 128)  # so fine that the cells do not show
    found = geometry.describe(np.exp(-(x**2) / 2 - y**2 / 8)[None] ** (4 / 3), 64).modes[0, 1:, 6::3]
    x, y = plane(600, 0.05)
    for modes, blur in zip(found.T, (0.7, 1.3, 2.4), strict=True):
        a, b = 1 + blur**2, 4 + blur**2
        slope = -(x / a + 1j * y / b) * np.exp(-(x**2) / (2 * a) - y**2 / (2 * b))
        expected = [np.average(np.exp(1j * n * np.angle(slope)), weights=abs(slope) ** 2) for n in range(1, 5)]
        np.testing.assert_allclose(modes[:4], expected, atol=0.005)


def test_the_examples_do_not_depend_on_how_the_events_were_split_into_jobs():
    system, predictor = SYSTEMS["XeXe5440"], Predictor(Surrogate(), tuple(quantities_of(series_of("XeXe5440"))))
    runs = [Run(Block(system, 7, (i,), i), PAPER.point(k_sat=0.5 + i / 50)) for i in range(5)]
    whole, split = (
        examples_of([(system, simulate(job, Model(dx=0.6), "cpu")) for job in jobs], predictor, CHAIN)
        for jobs in ([runs], [runs[:1], runs[1:4], runs[4:]])
    )
    np.testing.assert_equal(*(jax.tree.map(np.asarray, own) for own in (whole, split)))
    assert len(whole[1].point) > 0
    assert not set(whole[0].point) & set(whole[1].point)


@pytest.mark.parametrize("card", ["mock", pytest.param("real", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("cells", "initial_state"), [(32, "ekrt"), (64, "trento")])
def test_a_gpu_describes_initial_states_as_the_cpu_does(request, card, cells, initial_state):
    device = MOCK_GPU if card == "mock" else request.getfixturevalue("gpu")
    campaign, axis = load(settings={"model.initial_state": initial_state}), cell_centres(64, geometry.WINDOW / 64)
    collisions = campaign.chain.collisions(SYSTEMS["XeXe5440"], p := campaign.space.point(), 10, [3]).take(slice(8))
    expected, found = (
        geometry.describe(picture(campaign.chain, collisions, p, own), cells) for own in (axis, device.xp.asarray(axis))
    )
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(device.to_host(one), other, rtol=1e-3, atol=1e-4)
    predictor = Predictor(Surrogate(), tuple(quantities_of(series_of("XeXe5440"))))
    scaling = {
        f"whitening_{n}": np.tri(flow_basis(expected.modes, n).shape[1], dtype="f4") for n in predictor.harmonics
    }
    state = {"scaling": scaling | {"known_mean": np.ones(1, "f4"), "known_size": np.full(1, 2, "f4")}}
    for one, other in zip(*(predictor.shape(state, *own[1:]) for own in (found, expected)), strict=True):
        np.testing.assert_allclose(device.to_host(one), other, rtol=1e-3, atol=1e-3)
