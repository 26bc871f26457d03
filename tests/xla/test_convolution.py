import re
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from radmod_jax.errors import RadmodError
from radmod_jax.xla.convolution import convolve, max_pool

# height, width, channels, features, kernel, stride, padding, groups
FORMS = {
    "winograd, small map": (7, 5, 8, 12, 3, 1, 1, 1),
    "winograd, large map": (13, 16, 16, 12, 3, 1, 1, 1),
    "winograd, one row": (1, 6, 8, 8, 3, 1, 1, 1),
    "winograd, two rows": (2, 3, 8, 8, 3, 1, 1, 1),
    "winograd, many channels": (8, 4, 260, 256, 3, 1, 1, 1),
    "winograd, tiny map": (2, 2, 8, 12, 3, 1, 1, 1),
    "one pixel, which meets one tap": (1, 1, 8, 8, 3, 1, 1, 1),
    "patches, strided, with idle taps": (3, 2, 6, 5, 7, 3, 4, 1),
    "patches, strided": (9, 8, 6, 5, 3, 2, 1, 1),
    "pointwise, strided": (5, 6, 6, 5, 1, 2, 0, 1),
    "first layer": (12, 9, 3, 4, 7, 2, 3, 1),
    "depthwise, strided": (6, 7, 5, 5, 3, 2, 1, 5),
    "depthwise, tall map": (33, 3, 4, 4, 3, 1, 1, 4),
    "depthwise, wider than the map": (2, 1, 4, 4, 5, 1, 2, 4),
    "depthwise, two filters a channel": (4, 4, 3, 6, 3, 1, 1, 3),
    "grouped": (5, 4, 6, 9, 3, 2, 1, 3),
}


def drawn_case(seed):
    draw = np.random.default_rng(seed).integers
    kernel, groups = draw(1, 5), draw(1, 3)
    shape = (*draw(kernel, 12, 2), *groups * draw(1, 9, 2))
    return tuple(map(int, (*shape, kernel, draw(1, 5), draw(kernel + 1), groups)))


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_same_values_and_gradients(ours, reference, *inputs, tolerance=2e-5):
    grad = normal(*jax.eval_shape(reference, *inputs).shape)

    def results(function, *inputs):
        y, backward = jax.vjp(function, *inputs)
        return y, *backward(grad.astype(y.dtype))

    actual, expected = jax.jit(lambda *inputs: (results(ours, *inputs), results(reference, *inputs)))(*inputs)
    for a, e in zip(actual, expected, strict=True):
        assert a.dtype == e.dtype
        a, e = np.float32(a), np.float32(e)
        np.testing.assert_allclose(a, e, rtol=0, atol=tolerance * np.abs(e).max())


def check_convolution(case, dtype, tolerance):
    height, width, channels, features, kernel, stride, padding, groups = case

    def reference(x, weights):
        return lax.conv_general_dilated(
            x.astype("float32"),
            weights.astype("float32"),
            (stride, stride),
            [(padding, padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=groups,
        ).astype(dtype)

    x, weights = normal(3, height, width, channels), normal(kernel, kernel, channels // groups, features)
    ours = partial(convolve, stride=stride, padding=padding, groups=groups)
    assert_same_values_and_gradients(
        ours, reference, x.astype(dtype), weights.astype(dtype), tolerance=tolerance
    )


@pytest.mark.parametrize("case", [*FORMS.values(), *map(drawn_case, range(12))], ids=str)
def test_convolution_matches_lax(case):
    check_convolution(case, jnp.float32, 2e-5)


@pytest.mark.parametrize(
    "form", ["winograd, large map", "patches, strided", "first layer", "depthwise, strided"]
)
def test_bfloat16_keeps_its_type_and_precision(form):
    check_convolution(FORMS[form], jnp.bfloat16, 2e-2)


@pytest.mark.parametrize(("window", "stride", "padding"), [(3, 2, 1), (3, 2, 0), (2, 2, 0), (3, 1, 1)])
def test_max_pool_matches_lax_with_ties_and_negative_values(window, stride, padding):
    assert_same_values_and_gradients(
        partial(max_pool, window=window, stride=stride, padding=padding),
        lambda x: nn.max_pool(x, (window, window), (stride, stride), [(padding, padding)] * 2),
        normal(2, 9, 8, 3).round() - 4,
    )


def test_a_map_smaller_than_the_kernel_is_refused():
    with pytest.raises(RadmodError, match="too small for a kernel of 3"):
        convolve(normal(1, 2, 5, 8), normal(3, 3, 8, 8), 1, 0)


def test_an_update_in_place_does_not_copy_the_weights():
    def step(kernels, x):
        def loss(kernels):
            return jnp.square(convolve(convolve(x, kernels[0], 1, 0), kernels[1], 1, 0)).sum()

        return jax.tree.map(jnp.subtract, kernels, jax.grad(loss)(kernels))

    kernels = normal(1, 1, 8, 16), normal(1, 1, 16, 24)
    text = jax.jit(step, donate_argnums=0).lower(kernels, normal(2, 2, 2, 8)).compile().as_text()
    assert not re.search(r"f32\[1,1,16,24\]\S* copy\(", text.split("ENTRY")[1])
