"""Max pooling. On a CPU its gradient follows each window's stored winner."""

from functools import partial, reduce

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.xla.barriers import stored
from radmod_jax.xla.convolution.windows import NOWHERE, Window, as_image, as_pixels, take


@partial(jax.jit, static_argnames=("window", "stride", "padding"))
def max_pool(x: Array, window: int, stride: int, padding: int = 0) -> Array:
    """The largest value of each square window. Of equal values, the first gets the gradient."""
    return lax.platform_dependent(
        x,
        cpu=lambda x: _maximum(x, Window(x.shape[1:3], window, stride, padding)),
        default=lambda x: nn.max_pool(x, (window, window), (stride, stride), [(padding, padding)] * 2),
    )


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _maximum(x: Array, window: Window) -> Array:
    return as_image(reduce(jnp.maximum, window.taps(x, -np.inf)), window.positions)


def _maximum_and_winner(x: Array, window: Window) -> tuple[Array, Array]:
    x, y = stored((x, _maximum(x, window)))  # or XLA would store all the taps, to use them twice
    largest = as_pixels(y)
    winner = jnp.zeros(largest.shape, jnp.float32)  # a narrower type is not vectorised
    for index, tap in reversed(list(enumerate(window.taps(x, -np.inf)))):
        winner = jnp.where(tap == largest, index, winner)
    return y, stored(winner)


def _maximum_backward(window: Window, winner: Array, grad: Array) -> tuple[Array]:
    grad = as_pixels(grad)

    def share(visit: np.ndarray) -> Array:
        position, tap = np.divmod(visit.clip(0), window.size**2)
        won = take(winner, position) == np.where(visit == NOWHERE, NOWHERE, tap)[:, None].astype(np.float32)
        return jnp.where(won, take(grad, position), 0)

    return (as_image(reduce(jnp.add, map(share, window.visits())), window.image),)


_maximum.defvjp(_maximum_and_winner, _maximum_backward)
