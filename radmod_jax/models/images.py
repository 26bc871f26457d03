"""The transforms that turn signals into images for a backbone, each near zero mean and unit spread."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax import transforms
from radmod_jax.dsp.arithmetic import product
from radmod_jax.models.base import Transform
from radmod_jax.parts import Table
from radmod_jax.transforms.arguments import check_size
from radmod_jax.transforms.choi_williams_image import check_settings
from radmod_jax.transforms.histogram import sample_counts
from radmod_jax.transforms.rows import continued, frames_at, hamming, polar_sequences

MAX_SIZE = 512

# Amplitude, phase and phase step at unit power, between those of a clean signal and of pure noise.
_POLAR_MEAN = np.array([0.93, 0.0, 0.0], np.float32)
_POLAR_SPREAD = np.array([0.35, 1.8, 1.3], np.float32)
# The same for an STFT's real part, imaginary part and magnitude, with a window of unit energy.
_STFT_MEAN = np.array([0.0, 0.0, 0.65], np.float32)
_STFT_SPREAD = np.array([0.7, 0.7, 0.7], np.float32)


def standardise(images: Array) -> Array:
    """Gives each of `images[batch, ...]` zero mean and unit spread. A flat image becomes zeros."""
    own = tuple(range(1, images.ndim))
    centred = images - images.mean(own, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(own, keepdims=True) + 1e-8)


class SquareImage(Transform):
    """A transform whose image has `size` pixels a side."""

    size: int = 224

    def __post_init__(self) -> None:
        check_size(self.size, limit=MAX_SIZE)
        super().__post_init__()


class ChoiWilliamsImage(SquareImage):
    """The Choi–Williams image of the padded signal, in grey."""

    size: int = 64
    sigma: float = 1.0
    lags: int = 128
    band: tuple[float, float] = (0.0, 0.5)

    def __post_init__(self) -> None:
        check_settings(self.sigma, self.lags, self.band)
        super().__post_init__()

    def covered_band(self) -> tuple[float, float]:
        return self.band

    def __call__(self, iq: Array, lengths: Array) -> Array:
        images = transforms.choi_williams(iq, self.size, self.sigma, self.lags, self.band)
        return standardise(images)[..., None]


class RearrangedImage(SquareImage):
    """Signal rearrangement (SRM): rows of amplitude, phase and phase step."""

    def __call__(self, iq: Array, lengths: Array) -> Array:
        return (transforms.rearrange(iq, self.size, lengths) - _POLAR_MEAN) / _POLAR_SPREAD


class ConvolutionMapping(SquareImage):
    """Convolution mapping (CMM): amplitude, phase and phase step through `size` learned kernels.

    The three sequences share the kernels. Max pooling leaves `size` rows, and each kernel gives a column.
    """

    @nn.compact
    def __call__(self, iq: Array, lengths: Array) -> Array:
        taps = 7
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (taps, self.size))
        bias = self.param("bias", nn.initializers.zeros, (self.size,))
        most = -(-iq.shape[-1] // self.size)
        sequences = (polar_sequences(iq, lengths) - _POLAR_MEAN) / _POLAR_SPREAD
        sequences = continued(sequences, lengths, self.size * most + taps - 1)
        # A signal with a shorter pool repeats its last position, which leaves the maximum as it is.
        pool = -(-lengths[:, None, None] // self.size)
        starts = pool * jnp.arange(self.size) + jnp.minimum(jnp.arange(most)[:, None], pool - 1)
        patches = frames_at(sequences, starts.reshape(len(iq), -1), taps)
        responses = product("bnct,tk->bnck", patches.mT, kernel)
        return standardise(responses.reshape(len(iq), most, self.size, 3, self.size).max(1) + bias).mT


class StftImage(SquareImage):
    """The short-time Fourier transform's real part, imaginary part and magnitude."""

    def __call__(self, iq: Array, lengths: Array) -> Array:
        gain = float(np.linalg.norm(hamming(self.size)))
        return (transforms.stft_image(iq, self.size, lengths) / gain - _STFT_MEAN) / _STFT_SPREAD


class ConstellationImage(SquareImage):
    """The constellation histogram, in grey."""

    def __call__(self, iq: Array, lengths: Array) -> Array:
        return standardise(sample_counts(iq, lengths, size=self.size, channels=1))


IMAGE_TRANSFORMS: Table = {
    "choi_williams": ChoiWilliamsImage,
    "rearrange": RearrangedImage,
    "convolution_mapping": ConvolutionMapping,
    "stft": StftImage,
    "constellation": ConstellationImage,
}
