"""Convolution along time. On a CPU it and its gradients are matrix products."""

from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.xla.barriers import stored
from radmod_jax.xla.convolution.products import mix_channels
from radmod_jax.xla.convolution.windows import take

Padding = tuple[int, int]


@partial(jax.jit, static_argnames="padding")
def convolve_series(x: Array, kernel: Array, padding: Padding) -> Array:
    """Correlates `x[batch, time, channels]` with `kernel[taps, channels, features]`."""
    if len(kernel) == 1:
        return mix_channels(x, kernel[0])
    return lax.platform_dependent(
        x,
        kernel,
        cpu=lambda x, kernel: mix_channels(_patches(x, len(kernel), padding), lax.collapse(kernel, 0, 2)),
        default=lambda x, kernel: lax.conv_general_dilated(
            x, kernel, (1,), [padding], dimension_numbers=("NWC", "WIO", "NWC")
        ),
    )


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _patches(x: Array, taps: int, padding: Padding) -> Array:
    padded = stored(jnp.pad(x, ((0, 0), padding, (0, 0))))
    met = np.arange(padded.shape[1] - taps + 1)[:, None] + np.arange(taps)
    return stored(take(padded, met.ravel())).reshape(x.shape[0], len(met), taps * x.shape[-1])


def _patches_backward(taps: int, padding: Padding, _: None, grad: Array) -> tuple[Array]:
    def moved(tap: int, share: Array) -> Array:
        ends = (tap - padding[0], taps - 1 - tap - padding[1], 0)
        return lax.pad(share, jnp.zeros((), grad.dtype), ((0, 0, 0), ends, (0, 0, 0)))

    return (stored(reduce(jnp.add, map(moved, range(taps), jnp.split(grad, taps, -1)))),)


_patches.defvjp(lambda x, taps, padding: (_patches(x, taps, padding), None), _patches_backward)
