"""IQFormer (Shao et al., 2025): I/Q fused with a short-time spectrum, LSTMs, and additive attention."""

from functools import partial

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.checks import check_counts
from radmod_jax.models.iq.inputs import WithDropout
from radmod_jax.models.iq.layers import Conv1d, Recurrent, gelu
from radmod_jax.models.layers import BatchNorm, torch_default
from radmod_jax.xla.convolution.series import convolve_series

WIDTH = 64

_small = nn.initializers.normal(0.02)
_Conv = partial(Conv1d, kernel_init=_small)
_Linear = partial(Conv1d, WIDTH, kernel_init=torch_default)


def spectrum(i: Array) -> Array:
    """The real part of the lowest 32 of 128 bins, in a Blackman window of 31 samples around each one."""
    window = np.blackman(32)[:-1]
    kernel = (window / window.sum())[:, None] * np.cos(2 * np.pi * np.outer(range(31), range(32)) / 128)
    return convolve_series(i, jnp.asarray(kernel[:, None], i.dtype), (15, 15))


class ConvBlock(nn.Module):
    """Filters each channel over three samples, then mixes the channels, beside a shortcut."""

    hidden: int

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        kernel = self.param("kernel", _small, (3, WIDTH)).astype(x.dtype)
        scale = self.param("scale", nn.initializers.ones, (WIDTH,)).astype(x.dtype)
        padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
        y = padded[:, :-2] * kernel[0] + x * kernel[1] + padded[:, 2:] * kernel[2]
        y = _Conv(self.hidden, name="widen")(BatchNorm(name="norm")(y, train))
        return x + scale * _Conv(WIDTH, name="narrow")(gelu(y))


class AttentionBlock(nn.Module):
    """Each key meets one query, pooled over time, so the cost is linear in the length."""

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        x = ConvBlock(WIDTH, name="local")(x, train)
        query, key = (_unit(_Linear(name=name)(x), -1) for name in ("query", "key"))
        weights = Conv1d(1, use_bias=False, kernel_init=nn.initializers.normal(1), name="weigh")(query)
        pooled = (_unit(weights, 1) * query).sum(1, keepdims=True)
        x += _Linear(name="out")(_Linear(name="project")(pooled * key) + query)
        y = _Conv(4 * WIDTH, name="widen")(BatchNorm(name="norm")(x, train))
        return x + _Conv(WIDTH, name="narrow")(gelu(y))


def _unit(x: Array, axis: int) -> Array:
    return x * lax.rsqrt(jnp.maximum((x * x).sum(axis, keepdims=True), 1e-24))


class IQFormer(WithDropout):
    """At its size for RadioML 2016."""

    dropout: float = 0.2
    depths: tuple[int, ...] = (2, 3, 2)
    """The blocks of each stage, of which the last attends."""

    def __post_init__(self) -> None:
        check_counts("depths", self.depths, 64)
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        def normalised(x: Array, name: str) -> Array:
            return BatchNorm(name=f"{name}_norm")(x, train)

        drop = nn.Dropout(self.dropout, deterministic=not train)
        x = inputs.astype(self.dtype)
        bins = normalised(spectrum(x[..., :1])[..., None], "spectrum")[..., 0]
        bins = nn.relu(normalised(Conv1d(8, kernel_init=torch_default, name="bins")(bins), "bins"))
        rails = zip("iq", jnp.split(normalised(x, "input"), 2, -1), strict=True)
        x = normalised(jnp.concatenate([_Conv(4, 5, name=name)(rail) for name, rail in rails], -1), "rails")
        x = gelu(normalised(_Conv(32, name="fuse0")(jnp.concatenate([x, bins], -1)), "fuse"))
        x = _Conv(32, name="fuse1")(x).swapaxes(0, 1)
        for layer in range(2):
            x = drop(x)
            ways = [Recurrent("lstm", 32, way == "back", name=f"{way}{layer}")(x) for way in ("on", "back")]
            x = jnp.concatenate(ways, -1)
        x = x.swapaxes(0, 1)
        for stage, depth in enumerate(self.depths):
            for block in range(depth - 1):
                x = ConvBlock(4 * WIDTH, name=f"conv{stage}_{block}")(x, train)
            x = AttentionBlock(name=f"attend{stage}")(x, train)
        return normalised(x, "last").mean(1, dtype=jnp.float32)
