"""Picks a convolution's form from the device and the shapes.

The batch size plays no part, so it may be symbolic.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from radmod_jax.errors import require
from radmod_jax.xla.convolution.direct import depthwise, few_channels, patch_product, stock
from radmod_jax.xla.convolution.windows import Window
from radmod_jax.xla.convolution.winograd import winograd
from radmod_jax.xla.tracing import is_for_accelerator


def convolve(x: Array, kernel: Array, stride: int, padding: int, groups: int = 1) -> Array:
    """Correlates `x[batch, height, width, channels]` with `kernel[k, k, channels/groups, features]`."""
    window = Window(x.shape[1:3], len(kernel), stride, padding)
    require(
        min(window.positions) > 0,
        f"maps of shape {x.shape} are too small for a kernel of {len(kernel)}: give larger images",
    )
    if is_for_accelerator() and jax.default_backend() != "cpu":  # a loop would store what both forms save
        return stock(x, kernel, window, groups)
    return _by_platform(x, kernel, window, groups)


@partial(jax.jit, static_argnames=("window", "groups"))
def _by_platform(x: Array, kernel: Array, window: Window, groups: int) -> Array:
    return lax.platform_dependent(
        x,
        kernel,
        cpu=partial(_grouped, window=window, groups=groups),
        default=partial(stock, window=window, groups=groups),
    )


def _grouped(x: Array, kernel: Array, window: Window, groups: int) -> Array:
    if idle := window.idle_taps:
        kernel = kernel[idle:-idle, idle:-idle]
        window = Window(x.shape[1:3], len(kernel), window.stride, window.padding - idle)
    if groups == 1:
        return _dense(x, kernel, window)
    if groups == x.shape[-1] == kernel.shape[-1]:
        return depthwise(x.astype(jnp.float32), kernel.astype(jnp.float32), window).astype(x.dtype)
    x, kernel = (array.reshape(*array.shape[:3], groups, -1) for array in (x, kernel))
    return lax.collapse(jax.vmap(partial(patch_product, window=window), 3, 3)(x, kernel), 3)


def _dense(x: Array, kernel: Array, window: Window) -> Array:
    if x.shape[-1] <= 4:
        return few_channels(x, kernel, window)
    if (window.size, window.stride, window.padding) == (3, 1, 1):
        return winograd(x.astype(jnp.float32), kernel.astype(jnp.float32)).astype(x.dtype)
    return patch_product(x, kernel, window)
