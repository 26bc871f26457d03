"""Matrix products whose gradients need no slow transposition on a CPU.

A barrier keeps XLA from folding a transposition back into a product. The batch axis is never merged into an
earlier one, which would undo its sharding.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from radmod_jax.xla.barriers import stored


def _dot(
    left: Array, right: Array, summed: tuple[tuple[int, ...], tuple[int, ...]], shared: int = 0
) -> Array:
    leading = tuple(range(shared))
    wide = lax.dot_general(left, right, (summed, (leading, leading)), preferred_element_type=jnp.float32)
    return wide.astype(left.dtype)


@jax.custom_vjp
def mix_channels(x: Array, weights: Array) -> Array:
    """`x[*shared, batch, *pixels, channels]` times `weights[*shared, channels, features]`."""
    shared = weights.ndim - 2
    return _dot(x, weights, ((x.ndim - 1,), (shared,)), shared)


def _mix_channels_backward(saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    x, weights = saved
    shared = weights.ndim - 2

    def over_pixels(left: Array, right: Array) -> Array:
        left, right = (lax.collapse(array, shared, -1) for array in (left, right))
        return _dot(left, right, ((shared,), (shared,)), shared)

    # The narrower matrix is faster on the left. On tiny maps that does not pay for transposing the result.
    if not shared and x.shape[-1] > grad.shape[-1] and math.prod(x.shape[1:-1]) > 4:
        weights_grad = lax.optimization_barrier(lax.optimization_barrier(over_pixels(grad, x)).T)
    else:
        weights_grad = over_pixels(x, grad)
    x_grad = _dot(grad, weights, ((x.ndim - 1,), (shared + 1,)), shared)
    # Unless the update waits for this last use of the weights, XLA copies them all at each step.
    return x_grad, weights_grad if shared else stored((x_grad, weights_grad))[1]


mix_channels.defvjp(lambda x, weights: (mix_channels(x, weights), (x, weights)), _mix_channels_backward)


@jax.custom_vjp
def mix_rows(matrix: jax.typing.ArrayLike, x: Array) -> Array:
    """Applies a constant `matrix` to the first axis of `x`."""
    return _dot(jnp.asarray(matrix), x, ((1,), (0,)))


mix_rows.defvjp(
    lambda matrix, x: (mix_rows(matrix, x), matrix),
    lambda matrix, grad: (None, mix_rows(lax.optimization_barrier(matrix.T), grad)),
)
