import math

import jax
import jax.numpy as jnp
from jax import lax

from radmod_jax.xla.convolution import convolve
from radmod_jax.xla.operations import product_operations


def count(function, *shapes, dtype="float32"):
    return product_operations(jax.make_jaxpr(function)(*(jax.ShapeDtypeStruct(s, dtype) for s in shapes)))


def test_every_turn_of_a_loop_counts():
    assert count(lambda rows, w: lax.map(lambda row: row @ w, rows), (5, 3), (3, 7)) == 2 * 5 * 3 * 7
    assert math.isnan(count(lambda x: lax.while_loop(jnp.any, lambda x: x @ x, x), (2, 2)))


def test_a_convolution_counts_as_its_formula_whatever_form_a_cpu_takes():
    assert count(lambda x, k: convolve(x, k, 1, 1), (1, 8, 8, 16), (3, 3, 16, 4)) == 2 * 8 * 8 * 4 * 16 * 9
    assert count(lambda x, k: convolve(x, k, 2, 1, 16), (1, 8, 8, 16), (3, 3, 1, 16)) == 2 * 4 * 4 * 16 * 9


def test_a_complex_product_is_four_real_ones():
    assert count(jnp.matmul, (5, 3), (3, 7), dtype="complex64") == 4 * 2 * 5 * 3 * 7
