"""The quickstart's parts: an image framed to the pulse, and a small network that reads it."""

from typing import ClassVar

import flax.linen as nn
from jax import Array

from radmod_jax.checks import check_number
from radmod_jax.dsp.band import BandMethod
from radmod_jax.errors import require
from radmod_jax.models.base import Encoder, Transform
from radmod_jax.models.images import standardise
from radmod_jax.models.layers import BatchNorm, Conv
from radmod_jax.transforms import choi_williams
from radmod_jax.transforms.framing import frame


class FramedChoiWilliams(Transform):
    """A Choi–Williams image of each pulse's own time span and occupied band."""

    any_length: ClassVar[bool] = True

    size: int = 32
    sigma: float = 1.0
    lags: int = 128
    stretched_to: int = 512
    """Pulses are resampled to this length, or more if their band needs it. `lags` counts those samples."""
    band_estimator: BandMethod = "power"

    def __post_init__(self) -> None:
        check_number("stretched_to", self.stretched_to, 32, 2**16)
        super().__post_init__()

    def __call__(self, iq: Array, lengths: Array) -> Array:
        framed = frame(iq, lengths, self.stretched_to, self.band_estimator)
        # Pulses that all fill the array share their time cells, which is faster.
        own_cells = None if iq.shape[-1] <= self.stretched_to else framed.lengths
        band = (-framed.width / 2, framed.width / 2)
        image = choi_williams(framed.iq, self.size, self.sigma, self.lags, band, lengths=own_cells)
        return standardise(image[..., None])


class SmallConvNet(Encoder):
    """Convolutions, then a dense layer over the whole map, since position matters in a framed image."""

    channels: tuple[int, ...] = (16, 32, 64, 64)
    strides: tuple[int, ...] = (2, 2, 1, 2)
    width: int = 128

    def __post_init__(self) -> None:
        require(len(self.channels) == len(self.strides), "channels and strides must have one entry a layer")
        require(
            min(*self.channels, *self.strides, self.width) >= 1,
            "channels, strides and width must be positive",
        )
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        x = inputs
        for layer, (channels, stride) in enumerate(zip(self.channels, self.strides, strict=True)):
            x = Conv(channels, 3 if layer else 5, stride, dtype=self.dtype, name=f"conv{layer}")(x)
            x = nn.relu(BatchNorm(name=f"norm{layer}")(x, train))
        x = nn.Dense(self.width, use_bias=False, dtype=self.dtype, name="dense")(x.reshape(len(x), -1))
        return nn.relu(BatchNorm(name="norm")(x, train))
