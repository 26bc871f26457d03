"""Convolutions that visit each tap, with gradients that XLA's CPU backend runs well."""

from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.xla.barriers import stored
from radmod_jax.xla.convolution.products import mix_channels
from radmod_jax.xla.convolution.windows import NOWHERE, Window, as_image, as_pixels, take

_WRITTEN_TERMS = 8


def stock(x: Array, kernel: Array, window: Window, groups: int = 1) -> Array:
    """XLA's own convolution."""
    return lax.conv_general_dilated(
        x,
        kernel,
        window_strides=(window.stride,) * 2,
        padding=[(window.padding,) * 2] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
    )


def patch_product(x: Array, kernel: Array, window: Window) -> Array:
    """Lays the pixels of each window side by side, for one matrix product."""
    pointwise = (window.size, window.stride, window.padding) == (1, 1, 0)
    return mix_channels(x if pointwise else _patches(x, window), lax.collapse(kernel, 0, 3))


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _patches(x: Array, window: Window) -> Array:
    patches = stored(take(as_pixels(x), window.pixels().ravel()))
    return patches.reshape(x.shape[0], *window.positions, window.size**2 * x.shape[-1])


def _patches_backward(window: Window, _: None, grad: Array) -> tuple[Array]:
    by_tap = grad.reshape(grad.shape[0], -1, grad.shape[-1] // window.size**2)
    return (as_image(reduce(jnp.add, (take(by_tap, visit) for visit in window.visits())), window.image),)


_patches.defvjp(lambda x, window: (_patches(x, window), None), _patches_backward)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def few_channels(x: Array, kernel: Array, window: Window) -> Array:
    """For a first layer, whose pixels are too short to copy quickly. XLA's forward pass is good here."""
    return stock(lax.optimization_barrier(x), kernel, window)


def _few_channels_backward(window: Window, saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    x, kernel = saved
    (x_grad,) = jax.vjp(lambda x: patch_product(x, kernel, window), x)[1](grad)
    # With the batch as the last axis, the copies are of long runs.
    grad, x = stored((lax.collapse(grad, 1, 3).swapaxes(0, 1), x))
    patches = stored(take(as_pixels(x.swapaxes(0, 3)), window.pixels().T.ravel()))
    kernel_grad = jnp.tensordot(patches.reshape(-1, *grad.shape[:2]), grad, 2)
    return x_grad, jnp.moveaxis(kernel_grad.reshape(x.shape[-1], *kernel.shape[:2], -1), 0, 2)


few_channels.defvjp(lambda *args: (few_channels(*args), args[:2]), _few_channels_backward)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def depthwise(x: Array, kernel: Array, window: Window) -> Array:
    """Filters each channel by itself, as a sum of shifted copies."""
    pairs = zip(window.taps(x), lax.collapse(kernel, 0, 3), strict=True)
    return as_image(reduce(jnp.add, (tap * weight for tap, weight in pairs)), window.positions)


def _depthwise_backward(window: Window, saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    x, kernel = saved
    grad, weights = as_pixels(grad), lax.collapse(kernel, 0, 3)

    def share(visit: np.ndarray) -> Array:
        position, tap = np.divmod(visit, len(weights))
        if window.stride == 1:  # the whole visit is by one tap, which any pixel that it meets will name
            tap = tap[visit.argmax()]
        return take(grad, position) * weights[tap]

    x_grad = as_image(reduce(jnp.add, map(share, window.visits())), window.image)
    x, grad = stored((as_pixels(x), grad))  # or XLA would store the taps that it shares with the forward pass
    return x_grad, _tap_products(x, grad, window).reshape(kernel.shape)


def _tap_products(x: Array, grad: Array, window: Window) -> Array:
    """`[tap, channel]`. XLA vectorises a sum that is written out, so that does most of the reduction."""
    pixels = window.pixels()
    terms = min(len(pixels), _WRITTEN_TERMS)
    pixels = np.pad(pixels, ((0, -len(pixels) % terms), (0, 0)), constant_values=NOWHERE)
    positions = np.indices(pixels.shape)[0].clip(max=grad.shape[1] - 1)
    pairs = zip(*(table.reshape(terms, -1) for table in (pixels, positions)), strict=True)
    sums = stored(reduce(jnp.add, (take(x, pixel) * take(grad, position) for pixel, position in pairs)))
    return sums.reshape(x.shape[0], -1, window.size**2, x.shape[-1]).sum((0, 1))


depthwise.defvjp(lambda *args: (depthwise(*args), args[:2]), _depthwise_backward)
