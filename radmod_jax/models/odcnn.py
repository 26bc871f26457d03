"""OD-CNN: ResNet-18's layout with omni-dimensional dynamic convolutions (Li, Zhou and Yao, 2022)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.errors import require
from radmod_jax.models.base import DType, Encoder
from radmod_jax.models.layers import BatchNorm, Conv, global_average_pool, he_fan_out, max_pool
from radmod_jax.xla.convolution import convolve


class DynamicConv(nn.Module):
    """A 3×3 convolution whose kernel each image weighs by tap, input, output and candidate."""

    features: int
    stride: int = 1
    candidates: int = 1
    dtype: DType = "float32"

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        channels = x.shape[-1]
        squeezed = nn.Dense(max(channels // 16, 16), use_bias=False, name="squeeze")(global_average_pool(x))
        summary = nn.relu(BatchNorm(name="norm")(squeezed, train))
        by_tap, by_input, by_output = (
            nn.sigmoid(nn.Dense(count, name=name)(summary))
            for name, count in (("taps", 9), ("inputs", channels), ("outputs", self.features))
        )
        by_candidate = nn.softmax(nn.Dense(self.candidates, name="candidates")(summary))
        kernels = self.param("kernel", he_fan_out, (3, 3, self.candidates * channels, self.features))

        # Weighing the patches gives what weighing the kernel would, and lets the batch share one product.
        weights = jnp.einsum("bt,bn,bc->btnc", by_tap, by_candidate, by_input).astype(self.dtype)
        weighed = self._patches(x.astype(self.dtype))[..., None, :] * weights[:, None, None]
        flat = weighed.reshape(*weighed.shape[:3], -1)
        y = convolve(flat, kernels.reshape(1, 1, -1, self.features).astype(self.dtype), 1, 0, 1)
        return y * by_output[:, None, None].astype(self.dtype)

    def _patches(self, x: Array) -> Array:
        """`[batch, height, width, 9, channels]`."""
        batch, height, width, channels = x.shape
        padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        strides = (1, self.stride, self.stride, 1)
        taps = [
            jax.lax.slice(padded, (0, i, j, 0), (batch, i + height, j + width, channels), strides)
            for i in range(3)
            for j in range(3)
        ]
        return jnp.stack(taps, axis=3)


class ODCNN(Encoder):
    """Every 3×3 convolution of the residual blocks is dynamic; the stem and the shortcuts are plain."""

    candidates: int = 2
    widths: tuple[int, ...] = (64, 64, 128, 128, 256, 256, 512, 512)
    """One for each block. A block that widens halves the map."""

    def __post_init__(self) -> None:
        require(
            self.widths and min(self.candidates, *self.widths) >= 1, "candidates and widths must be positive"
        )
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        x = Conv(self.widths[0], 7, 2, dtype=self.dtype, rgb=True, name="stem")(inputs)
        x = max_pool(nn.relu(BatchNorm(name="stem_norm")(x, train)), 3, 2, 1)
        for block, width in enumerate(self.widths):
            stride = 1 if width == x.shape[-1] else 2
            y = DynamicConv(width, stride, self.candidates, self.dtype, name=f"conv{block}a")(x, train)
            y = nn.relu(BatchNorm(name=f"norm{block}a")(y, train))
            y = DynamicConv(width, 1, self.candidates, self.dtype, name=f"conv{block}b")(y, train)
            if stride > 1:
                x = Conv(width, 1, stride, dtype=self.dtype, name=f"shortcut{block}")(x)
                x = BatchNorm(name=f"shortcut_norm{block}")(x, train)
            x = nn.relu(x + BatchNorm(name=f"norm{block}b")(y, train))
        return global_average_pool(x)
