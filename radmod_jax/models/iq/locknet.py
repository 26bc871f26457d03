"""LockNet: a small network that learns to synchronise, and whose answer no carrier phase can change.

It is told no symbol rate, pulse or constellation.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.checks import check_number
from radmod_jax.dsp.arithmetic import power
from radmod_jax.models.iq.inputs import WithDropout
from radmod_jax.models.iq.layers import Conv1d, gelu, pairs
from radmod_jax.models.layers import BatchNorm, small_normal
from radmod_jax.xla.convolution.series import convolve_series

_TAPS = 32
_CUTOFFS = np.geomspace(0.02, 0.5, 7)  # in cycles a sample, before training
_LOCKED = slice(2, 5)  # the filters whose harmonics are locked to
_CLOCKS = 2


class FilterBank(nn.Module):
    """Complex filters that start as low-pass ones, at half the rate: `complex64[batch, time, filter]`."""

    @nn.compact
    def __call__(self, x: Array) -> Array:
        time, window = np.arange(_TAPS)[:, None] - (_TAPS - 1) / 2, np.hanning(_TAPS + 2)[1:-1, None]
        change = self.param("change", nn.initializers.zeros, (2, _TAPS, len(_CUTOFFS)))
        # Each filter moves in proportion to its own norm, and tapers.
        real, imag = change * np.float32(window * _CUTOFFS**0.5 / 2)
        real += np.float32(window * 2 * _CUTOFFS * np.sinc(2 * _CUTOFFS * time))
        kernel = jnp.concatenate([real, imag, -imag, real], -1).reshape(_TAPS // 2, 4, -1)
        return lax.complex(*jnp.split(convolve_series(pairs(x), kernel, (_TAPS // 4, _TAPS // 4 - 1)), 2, -1))


class Lock(nn.Module):
    """A soft phase-locked loop: attention over each channel's spectrum keeps its strongest line.

    It learns how sharply to choose, and where lines tend to lie. Turning the input turns the wave alike.
    """

    @nn.compact
    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The wave, `complex64[batch, time, channel]`, and its amplitude over the channel's RMS."""
        _, length, channels = x.shape
        x *= lax.rsqrt(power(x).mean(1, keepdims=True) + 1e-4) / length
        spectrum = jnp.fft.fft(x.mT, 2 * length)
        amplitude = jnp.sqrt(power(spectrum) + 1e-4)
        # The factors let these learn as fast as the kernels do.
        sharpness = 16 * jnp.exp(3 * self.param("sharpness", nn.initializers.zeros, (channels,)))
        prior = 8 * self.param("prior", nn.initializers.zeros, (channels, 2 * length))
        weights = nn.softmax(sharpness[:, None] * amplitude + prior)
        wave = jnp.fft.ifft(2 * length * weights * spectrum)[..., :length].mT
        return wave, (weights * amplitude).sum(-1)


class LockNet(WithDropout):
    """Filters, locks to a clock, then to harmonics of the carrier, and reads the signal against each."""

    dropout: float = 0.1
    width: int = 32
    harmonics: int = 4
    """How many of the powers 1, 2, 4 and so on it locks to."""

    def __post_init__(self) -> None:
        check_number("width", self.width, 1, 4096)
        check_number("harmonics", self.harmonics, 1, 8)
        super().__post_init__()

    @nn.compact
    def __call__(self, inputs: Array, train: bool) -> Array:
        def layer(name: str, width: int, *parts: Array) -> Array:
            x = Conv1d(width, 3, use_bias=False, name=name)(_joined(*parts).astype(self.dtype))
            return gelu(BatchNorm(name=f"{name}_norm")(x, train))

        filtered = FilterBank(name="filters")(inputs)
        level = power(filtered).mean(1, keepdims=True) + 1e-6
        filtered *= lax.rsqrt(level)
        amplitude = jnp.sqrt(power(filtered) + 1e-2)
        phase = filtered * (1 / amplitude)
        turn = phase * jnp.concatenate([phase[:, :1], phase[:, :-1]], 1).conj()
        local = _joined(amplitude, turn, jnp.broadcast_to(jnp.log(level), amplitude.shape))
        x = layer("local", self.width, BatchNorm(name="input_norm")(local, train))

        beat = Conv1d(_CLOCKS, use_bias=False, name="beat")(_joined(x, 3 * power(filtered)))
        clock, clock_strength = Lock(name="clock")(beat - beat.mean(1, keepdims=True) + 0j)
        x += layer("timed", self.width, x, 4 * clock)

        powers = [phase[..., _LOCKED]]
        for _ in range(self.harmonics - 1):
            powers.append(powers[-1] * powers[-1])
        harmonics = jnp.concatenate(powers, -1)
        # How much each instant counts, as those at a symbol's centre should.
        trust = Conv1d(harmonics.shape[-1], kernel_init=small_normal, name="trust")(_joined(x, 8 * clock))
        carrier, carrier_strength = Lock(name="carrier")(harmonics * jnp.exp(3 * jnp.tanh(trust / 3)))
        x += layer("coherent", self.width, x, 2 * harmonics * carrier.conj())

        pooled = layer("wide", 2 * self.width, pairs(x)).mean(1, dtype=jnp.float32)
        summary = _joined(pooled, jnp.log(level[:, 0]), clock_strength, carrier_strength)
        summary = nn.Dropout(self.dropout, deterministic=not train)(BatchNorm(name="norm")(summary, train))
        return gelu(nn.Dense(3 * self.width, name="dense")(summary))


def _joined(*parts: Array) -> Array:
    """Real channels side by side. A complex one makes two."""
    return jnp.concatenate(
        [y for x in parts for y in ((x.real, x.imag) if jnp.iscomplexobj(x) else (x,))], -1
    )
