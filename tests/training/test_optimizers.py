import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from radmod_jax.errors import RadmodError
from radmod_jax.training.optimizers import Optimizer
from radmod_jax.training.stage import Stage

PARAMS = {
    "kernel": np.array([[1.0, -2.0], [0.5, 3.0]], np.float32),
    "bias": np.array([1.0, -1.0], np.float32),
}


def bowl(params):
    return sum((leaf**2).sum() for leaf in params.values()) / 2


def descend(part, steps=3, custom=None, **fields):
    optimizer, rate = Optimizer.of(Stage(optimizer=part, **fields), custom or {}), jnp.float32(0.1)

    @jax.jit
    def step(params, state):
        loss, gradient = jax.value_and_grad(bowl)(params)
        return optimizer.update(rate, state, params, gradient, loss, bowl)

    carried = PARAMS, jax.jit(optimizer.start)(rate, PARAMS)
    for _ in range(steps):
        carried = step(*jax.tree.map(np.array, carried))  # as a checkpoint would hold it
    return carried[0]


def test_sgd_takes_its_arguments_and_only_kernels_decay():
    found = descend({"name": "sgd", "momentum": 0.9}, weight_decay=0.5)
    for name, decay in (("kernel", 0.5), ("bias", 0)):
        value, velocity = PARAMS[name].astype(np.float64), 0
        for _ in range(3):
            velocity = 0.9 * velocity + (1 + decay) * value
            value = value - 0.1 * velocity
        np.testing.assert_allclose(found[name], value, rtol=1e-5)


def test_an_optimiser_with_its_own_decay_gets_the_stages():
    found = descend({"name": "lion"}, steps=1, weight_decay=0.5)
    np.testing.assert_allclose(
        found["kernel"], 0.95 * PARAMS["kernel"] - 0.1 * np.sign(PARAMS["kernel"]), 1e-6
    )
    np.testing.assert_allclose(found["bias"], [0.9, -0.9], 1e-6)


@pytest.mark.parametrize("part", [{"name": "polyak_sgd"}, {"name": "noisy_sgd", "key": 1}, {"name": "mine"}])
def test_optimisers_that_read_the_loss_hold_a_key_or_are_the_users_own_descend(part):
    found = descend(part, custom={"mine": lambda learning_rate: optax.scale(-learning_rate)})
    assert bowl(found) < 0.7 * bowl(PARAMS)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"name": "adamm"}, "did you mean 'adam'"),
        ({"name": "sgd", "momentun": 0.9}, "did you mean 'momentum'"),
        ({"name": "adam", "b1": "high"}, "does not work with"),
        ({"name": "adamw", "weight_decay": 0.1}, "the stage's own weight_decay"),
        ({"name": "sgd", "learning_rate": 0.1}, "the stage's own learning_rate"),
    ],
)
def test_a_bad_optimiser_is_refused(part, cause):
    with pytest.raises(RadmodError, match=cause):
        Optimizer.of(Stage(optimizer=part), {})
