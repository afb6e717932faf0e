"""Training on made-up examples, whose right answers are known."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hicbayes.config import Surrogate
from hicbayes.observables.catalogue import MULTIPLICITY, Cut, Quantity
from hicbayes.surrogate.descent import descend
from hicbayes.surrogate.examples import Examples
from hicbayes.surrogate.geometry import HARMONICS
from hicbayes.surrogate.network import TRUNK_FEATURES, Heads, Trunk, initial_weights
from hicbayes.surrogate.predictor import Predictor
from hicbayes.surrogate.training import initial_state

CUT = Cut(0.2, 5.0, 0.8)
PREDICTOR = Predictor(
    Surrogate(blocks=(1,), growth=2, width=8, batch=128),
    (MULTIPLICITY, Quantity("mean_pt", 0, 0, CUT), Quantity("flow", 0, 3, CUT)),
)


def examples(count, seed):
    """V_3 is a mode with a mean square of 1, plus noise that no input foretells, of 0.2 or 1 by the event's entropy."""
    rng = np.random.default_rng(seed)

    def gaussian(*shape):
        return (rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)).astype(np.complex64)

    modes, (scales, matter, scalars) = (
        gaussian(count, HARMONICS, 6),
        (rng.normal(size=(count, size)).astype(np.float32) for size in (4, 3, 2)),
    )
    scales[:, 0] = np.sign(scales[:, 0])
    flows = modes[:, 3, :1] + gaussian(count, 1) * np.sqrt(0.6 + 0.4 * scales[:, :1])
    return Examples(np.zeros((count, 32, 32), np.float16), scales, modes, matter, scalars, flows, np.arange(count))


@pytest.fixture(scope="module")
def trained():
    fitted, seed = examples(12_800, 1), [0]
    state = initial_state(PREDICTOR, fitted, seed)
    return descend(PREDICTOR, state, fitted, examples(2000, 2), 10, False, seed, [], None)[0]


def predict(state, batch, features=0.0):
    shape = PREDICTOR.shape(state, batch.scales, batch.modes)
    guess = PREDICTOR.evaluate(state, np.full((len(batch.scales), TRUNK_FEATURES), features), shape, batch.matter)
    return guess._replace(flows=guess.flows[:, 0] + 1j * guess.flows[:, 1])


@pytest.mark.parametrize(("entropy", "noise"), [(-1, 0.2), (1, 1.0)])
def test_the_variance_restores_the_mean_square_that_a_best_guess_loses(trained, entropy, noise):
    unseen = examples(40_000, 3)
    guess = predict(trained, unseen.take(unseen.scales[:, 0] == entropy))
    # Three standard errors of what 6,400 examples can tell.
    assert np.mean(np.abs(guess.flows) ** 2) == pytest.approx(1, abs=0.06)
    assert np.mean(guess.flow_spread**2) == pytest.approx(noise, rel=0.06)


@settings(max_examples=10, deadline=None)
@given(st.floats(0, 2 * np.pi), st.booleans())
def test_the_heads_turn_and_mirror_with_the_event(trained, angle, mirrored):
    def moved(vector, n):
        return ((vector.conj() if mirrored else vector) * np.exp(1j * n * angle)).astype(np.complex64)

    batch = examples(20, 4)
    before = predict(trained, batch)
    after = predict(trained, batch._replace(modes=moved(batch.modes, np.arange(HARMONICS)[:, None])))
    np.testing.assert_allclose(after.flows, moved(before.flows, 3), atol=1e-4)
    np.testing.assert_allclose(after.flow_spread, before.flow_spread, rtol=1e-4)


def test_the_trunk_can_still_add_flow_after_the_heads_have_learnt_without_it(trained):
    batch = examples(20, 4)
    shapeless = batch._replace(modes=0 * batch.modes)
    assert not predict(trained, shapeless).flows.any()
    assert np.abs(predict(trained, shapeless, features=1.0).flows).min() > 0.01


@pytest.mark.parametrize(
    ("module", "inputs"),
    [
        (Trunk((1,), 8), (np.zeros((1, 32, 32)), False)),
        (Heads(32, (3,), 3, 1), (np.zeros((1, 16)), np.zeros((1, 28)), np.zeros((1, 25)))),
    ],
)
def test_the_first_weights_are_spread_as_flax_spreads_them(module, inputs):
    ours = initial_weights(module, np.random.default_rng(0), *inputs)
    theirs = module.init(jax.random.key(0, impl="rbg"), *inputs)
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for own, other in zip(jax.tree.leaves(ours), map(np.asarray, jax.tree.leaves(theirs)), strict=True):
        assert own.shape == other.shape
        # Four standard errors of the difference.
        assert np.sqrt(np.mean(own**2)) == pytest.approx(np.sqrt(np.mean(other**2)), rel=4 / np.sqrt(own.size))


def test_a_few_examples_are_not_learnt_by_heart():
    """Unseen events would then be missed by far more than the stated spread, and be likelier with no training."""
    predictor = Predictor(PREDICTOR.settings.model_copy(update={"width": 16, "batch": 16}), PREDICTOR.quantities)
    fitted, seed = examples(64, 1), [0]
    _, losses = descend(
        predictor, initial_state(predictor, fitted, seed), fitted, examples(2000, 2), 60, False, seed, [], None
    )
    assert losses[-1] < losses[0]
