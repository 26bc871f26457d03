import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.inference.pure import with_finite_slopes


@pytest.fixture(scope="module")
def classifier(tiny_run):
    return rm.load(tiny_run)


def test_the_documented_example_finds_a_slope_that_matches_differences(classifier, tiny):
    (batch,) = data.batches(tiny().splits.test)
    page = (Path(__file__).parents[2] / "docs" / "gradients.md").read_text("utf-8")
    names = {"classifier": classifier, "batch": batch}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    loss, slopes, per_signal = names["losses"], np.asarray(names["slopes"]), names["per_signal"]

    expected = classifier.predict(batch.iq, batch.length).probabilities[np.arange(24), batch.label]
    np.testing.assert_allclose(np.exp(-loss), expected, atol=1e-4)
    assert not slopes[np.arange(128) >= batch.length[:, None]].any(), "padding has no effect"
    step = 0.02 * slopes.conj() / np.linalg.norm(slopes, axis=1, keepdims=True)
    above, below = (per_signal(iq, batch.length, batch.label)[0] for iq in (batch.iq + step, batch.iq - step))
    np.testing.assert_allclose((above - below) / 0.04, np.linalg.norm(slopes, axis=1), rtol=0.1, atol=1e-4)
    assert (per_signal(names["attacked"], batch.length, batch.label)[0] > loss).all()


def test_a_step_with_no_derivative_spoils_no_other():
    def function(x):
        return jax.lax.map(lambda scale: jnp.sqrt(scale * jnp.cumsum(x**2)), jnp.array([1.0, 4.0])).sum()

    x = jnp.array([0.0, 3.0])
    assert np.isnan(jax.grad(function)(x)).any()
    np.testing.assert_allclose(jax.grad(with_finite_slopes(function))(x), [0, 3], rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(128),), "must be complex"),
        ((np.ones(200, complex),), "has 200 samples, but this model takes 96 to 128"),
        ((np.ones((2, 128), complex), np.array([100])), r"lengths must be integers of shape \[2\]"),
    ],
)
def test_wrong_shapes_are_refused(classifier, arguments, cause):
    apply, params = classifier.pure()
    with pytest.raises(rm.RadmodError, match=cause):
        apply(params, *arguments)
