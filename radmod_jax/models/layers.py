"""Image layers that compute what PyTorch's do, on `[batch, height, width, channels]`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.models.base import DType
from radmod_jax.models.normalisation import normalise, normalise_batch
from radmod_jax.xla.barriers import stored_on_cpu
from radmod_jax.xla.convolution import convolve
from radmod_jax.xla.convolution import max_pool as max_pool

torch_default = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
small_normal = nn.initializers.normal(0.01)


def he_fan_out(key: Array, shape: Sequence[int], dtype: Any = jnp.float32) -> Array:
    """He's normal initialiser by fan-out. A flat draw compiles in under half the time of a shaped one."""
    fan_out = math.prod(shape[:-2]) * shape[-1]
    return (jax.random.normal(key, (math.prod(shape),), dtype) * math.sqrt(2 / fan_out)).reshape(shape)


class Conv(nn.Module):
    """A square 2-D convolution with PyTorch's padding, which is the same on every side."""

    features: int
    kernel: int = 3
    stride: int = 1
    padding: int | None = None
    """Zeros on each side. The default is `kernel // 2`."""
    groups: int = 1
    use_bias: bool = False
    dtype: DType = "float32"
    kernel_init: Callable[..., Array] = he_fan_out
    rgb: bool = False
    """Whether the kernel always has three input channels. One channel then stands for three equal ones."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        channels = 3 if self.rgb else x.shape[-1] // self.groups
        kernel = self.param("kernel", self.kernel_init, (self.kernel, self.kernel, channels, self.features))
        if self.rgb and x.shape[-1] == 1:
            kernel = kernel.sum(2, keepdims=True)
        padding = self.kernel // 2 if self.padding is None else self.padding
        y = convolve(x.astype(self.dtype), kernel.astype(self.dtype), self.stride, padding, self.groups)
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(self.dtype)
        return y


class BatchNorm(nn.Module):
    """Batch normalisation over all axes but the last. It keeps the type, with float32 statistics."""

    momentum: float = 0.1
    """The weight of each new batch in the running statistics, as in PyTorch."""
    epsilon: float = 1e-5

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape)
        if not train:
            return normalise(x, scale, bias, running_mean.value, running_var.value, self.epsilon)
        y, mean, var = normalise_batch(x, scale, bias, self.epsilon)
        if not self.is_initializing():
            count = x.size // x.shape[-1]
            running_mean.value += self.momentum * (mean - running_mean.value)
            running_var.value += self.momentum * (var * (count / max(count - 1, 1)) - running_var.value)
        return y


@jax.custom_vjp
def shared_relu(x: Array) -> Array:
    """A ReLU whose result and gradient each have several users, as along a chain of shortcuts."""
    return stored_on_cpu(nn.relu(x))


shared_relu.defvjp(
    lambda x: (shared_relu(x),) * 2, lambda y, grad: (stored_on_cpu(jnp.where(y > 0, grad, 0)),)
)


def global_average_pool(x: Array) -> Array:
    """The mean of each channel: `float32[batch, channels]`."""
    return x.mean((1, 2), dtype=jnp.float32)


def adaptive_average_pool(x: Array, size: int) -> Array:
    """Means over `size × size` cells, which overlap where they do not divide the image evenly."""

    def cell_weights(length: int) -> Array:
        pixel, cell = np.arange(length), np.arange(size)[:, None]
        inside = ((pixel + 1) * size > cell * length) & (pixel * size < (cell + 1) * length)
        return jnp.asarray(inside / inside.sum(1, keepdims=True), x.dtype)

    return jnp.einsum("ih,jw,bhwc->bijc", cell_weights(x.shape[1]), cell_weights(x.shape[2]), x)


def flatten(x: Array) -> Array:
    """One vector an image, in PyTorch's order: channel, row, column."""
    return x.transpose(0, 3, 1, 2).reshape(x.shape[0], -1)
