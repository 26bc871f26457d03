"""Finds a frame's band and symbol clock without being told either, and resamples it to that clock."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product
from radmod_jax.dsp.carrier import raised_cosine, refined_peak
from radmod_jax.dsp.resampling import cubic
from radmod_jax.xla.barriers import stored

SYMBOLS = 192  # the most that are read
_TAPER = 12  # samples; sudden ends would leak over the edges of the band, where the clock shows
POOLS = 256  # of a spectrum, so a frame's length must be a multiple


class Centred(NamedTuple):
    """Both arrays are in ascending frequency, with the middle of the signal's band at zero."""

    spectrum: Array
    density: Array  # smoothed, and 1 on average
    width: Array  # cycles a sample, about 12 dB below `level`
    level: Array  # the signal's own density
    noise: Array
    centre: Array  # where the band was

    @property
    def frequencies(self) -> np.ndarray:
        return np.linspace(-0.5, 0.5, len(self.spectrum), endpoint=False, dtype=np.float32)


def without_offset(iq: Array) -> Array:
    """At unit power, without a receiver's DC offset. A mean that does not stand out is part of the signal."""
    near = product("n,nk->k", iq, constant_phasor(np.outer(np.arange(len(iq)), np.arange(-8, 9)) / len(iq)))
    around = (power(near).sum() - power(near[8])) / 16
    iq -= near[8] / len(iq) * jnp.clip(power(near[8]) / (4 * around + 1e-2) - 1.5, 0, 1)
    return iq * jax.lax.rsqrt(power(iq).mean() + 1e-9)


def centred(iq: Array) -> Centred:
    """From a frame of unit power."""
    bins, k = len(iq), np.arange(len(iq), dtype=np.float32)
    taper = np.minimum((np.minimum(k, k[::-1]) + 0.5) / _TAPER, 1)
    spectrum = jnp.fft.fft(iq * taper) / np.sqrt(bins)
    pools = stored(power(spectrum).reshape(POOLS, -1).mean(-1))
    density, coarse = (product("p,pq->q", pools, _smoothing(reach)) for reach in (3.5, 12))
    # FSK can fill the band and leave no floor to see, but then its steady envelope bounds the noise.
    steady = jnp.sqrt(jnp.clip(1.8 - (power(iq) ** 2).mean(), 0, 0.8))
    noise = jnp.minimum(1.25 * coarse.min(), 1 - steady) + 1e-6
    excess = jnp.maximum(density - noise, 0)
    level = (excess**3).sum() / ((excess**2).sum() + 1e-12) + 1e-6
    # Each pool counts in full or not at all, since an echo tilts the spectrum but does not move its edges.
    inside = 1 / (1 + (jnp.maximum(level / 16, jnp.minimum(1.5 * noise, level / 2)) / (excess + 1e-9)) ** 3)
    centre = jnp.angle((inside * constant_phasor((np.arange(POOLS) + 0.4) / POOLS)).sum()) / (2 * np.pi)
    order = (np.arange(bins) - bins // 2 + jnp.round(centre * bins).astype(jnp.int32)) % bins
    width = jnp.maximum(inside.mean(), 4 / POOLS)
    return stored(Centred(spectrum[order], density[order // (bins // POOLS)], width, level, noise, centre))


def upsampled(spectrum: Array, factor: int) -> Array:
    """The samples of an ascending spectrum, `factor` times as dense."""
    half = len(spectrum) // 2
    padded = jnp.roll(jnp.pad(spectrum, half * (factor - 1)), half * factor)
    return jnp.fft.ifft(stored(padded)) * (factor * np.sqrt(2 * half))


def symbol_rate(signal: Centred) -> tuple[Array, Array]:
    """In symbols a sample, and its line's power over that of chance.

    The two edges of a linear signal's band repeat each other, one symbol rate apart. Whitening lets their
    weak outer parts count, so that even 64 symbols at a low roll-off show it.
    """
    bins, floor = len(signal.spectrum), jnp.maximum(signal.noise, signal.level / 300)
    excess = jnp.maximum(signal.density - floor, 0)
    white = stored(signal.spectrum * excess / (excess + floor) / jnp.sqrt(excess + 4 * floor))
    envelope = stored(power(upsampled(white, 2)))
    lines = power(jnp.fft.rfft(envelope - envelope.mean(), 4 * bins))[: 2 * bins] / 4
    chance = jnp.fft.irfft(power(jnp.fft.rfft(power(white), 2 * bins)))[:bins]
    contrast = lines / (jnp.repeat(chance, 2) + 1)
    # The rate is near 0.8 of the width for most pulses, and half of it for rectangular ones.
    ratio = np.log(np.arange(2 * bins, dtype=np.float32).clip(1) / (2 * bins)) - jnp.log(0.8 * signal.width)
    peak = stored(contrast - 3 * jnp.log1p((ratio / 0.2) ** 2) - 10 * ratio**2).argmax()
    return jnp.clip(refined_peak(lines, peak), 16, None) / (2 * bins), contrast[peak]


def half_symbols(signal: Centred, rate: Array, carrier: Array) -> tuple[Array, Array]:
    """`2 SYMBOLS` samples at twice the symbol rate, and a weight for each symbol: 0 past the frame."""
    # A flat filter leaves Nyquist pulses as they are, whatever their roll-off.
    band = jnp.clip(signal.width + 0.24 * rate, 1.2 * rate, 1.7 * rate)
    fine = upsampled(signal.spectrum * raised_cosine(signal.frequencies / band, 0.15), 4)
    times = np.arange(2 * SYMBOLS, dtype=np.float32) / (2 * rate)
    last = len(signal.spectrum) - 1
    samples = stored(cubic(fine, 4 * jnp.minimum(times, last))) * phasor(-carrier * times) * (times <= last)
    symbol = np.arange(SYMBOLS, dtype=np.float32)
    first, end = _TAPER * rate, jnp.minimum((last - _TAPER) * rate, SYMBOLS - 2)
    weights = jnp.clip(jnp.minimum(symbol - first, end - symbol) / 2, 0, 1)
    return stored((samples, weights / weights.sum()))


def _smoothing(reach: float) -> np.ndarray:
    distance = np.abs((np.arange(POOLS) - np.arange(POOLS)[:, None] + POOLS // 2) % POOLS - POOLS // 2)
    weights = np.maximum(1 - distance / reach, 0)
    return (weights / weights.sum(0)).astype(np.float32)
