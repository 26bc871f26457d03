"""Layers on sequences."""

from collections.abc import Callable
from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
from jax import Array, lax

from radmod_jax.errors import require
from radmod_jax.xla.convolution.products import mix_channels
from radmod_jax.xla.convolution.series import convolve_series
from radmod_jax.xla.recurrence import State, recur


class Conv1d(nn.Module):
    """A convolution of `[batch, time, channels]`, in the type of its input."""

    features: int
    taps: int = 1
    padding: Literal["same", "causal", "valid"] = "same"
    use_bias: bool = True
    kernel_init: Callable[..., Array] = nn.initializers.glorot_uniform()

    @nn.compact
    def __call__(self, x: Array) -> Array:
        spare = self.taps - 1
        padding = {"same": (spare // 2, spare - spare // 2), "causal": (spare, 0), "valid": (0, 0)}
        require(self.padding != "valid" or x.shape[1] > spare, "the signals are too short for this encoder")
        kernel = self.param("kernel", self.kernel_init, (self.taps, x.shape[-1], self.features))
        y = convolve_series(x, kernel.astype(x.dtype), padding[self.padding])
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        return y


class Recurrent(nn.Module):
    """An LSTM or a GRU on `[time, batch, channels]`, with cuDNN's formulas."""

    kind: Literal["lstm", "gru"]
    width: int
    reverse: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        is_lstm = self.kind == "lstm"
        gates = (4 if is_lstm else 3) * self.width
        # By fan-in. From Glorot's weights, a layer with two inputs stays at chance for hundreds of steps.
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (x.shape[-1], gates))
        feedback = self.param("feedback", nn.initializers.orthogonal(), (self.width, gates))
        # The second gate keeps the state, and starts out open.
        bias = self.param("bias", lambda _: jnp.float32(jnp.arange(gates) // self.width == 1))
        inputs = mix_channels(x, kernel.astype(x.dtype)).astype(jnp.float32) + bias
        zeros = jnp.zeros((x.shape[1], self.width))
        if is_lstm:
            return recur(_lstm, self.reverse, (zeros, zeros), inputs, feedback).astype(x.dtype)
        inner_bias = zeros + self.param("inner_bias", nn.initializers.zeros, (self.width,))
        return recur(_gru, self.reverse, (zeros, inner_bias), inputs, feedback).astype(x.dtype)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * jnp.tanh(x / 2)


def _lstm(state: State, x: Array, fed_back: Array) -> State:
    admit, keep, new, show = jnp.split(x + fed_back, 4, -1)
    memory = _sigmoid(keep) * state[1] + _sigmoid(admit) * jnp.tanh(new)
    return _sigmoid(show) * jnp.tanh(memory), memory


def _gru(state: State, x: Array, fed_back: Array) -> State:
    """The bias that the reset gate scales rides along in the state."""
    output, inner_bias = state
    (reset, keep, new), (fed_reset, fed_keep, fed_new) = jnp.split(x, 3, -1), jnp.split(fed_back, 3, -1)
    new = jnp.tanh(new + _sigmoid(reset + fed_reset) * (fed_new + inner_bias))
    return new + _sigmoid(keep + fed_keep) * (output - new), inner_bias


def gelu(x: Array) -> Array:
    """The exact one. Flax's goes through `erfc`, which is slower."""
    return x * (0.5 + 0.5 * lax.erf(x * 0.5**0.5))


def pairs(x: Array) -> Array:
    """`[batch, time / 2, 2 channels]`: neighbours side by side. An odd length gets zeros in front."""
    x = jnp.pad(x, ((0, 0), (x.shape[1] % 2, 0), (0, 0)))
    return x.reshape(x.shape[0], x.shape[1] // 2, 2 * x.shape[2])
