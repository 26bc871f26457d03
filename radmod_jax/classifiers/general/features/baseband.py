"""Centres one cut-out, measures its band and removes the noise beside it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import power
from radmod_jax.dsp.band import BandMethod, estimate_band
from radmod_jax.dsp.resampling import cubic
from radmod_jax.waveforms.general.window import FREQUENCY, WINDOW

OVERSAMPLING = 2

_NARROWEST_FILTER = 0.2  # a strong carrier makes a band look narrower than it is


class Baseband(NamedTuple):
    """One cut-out, centred on zero frequency."""

    spectrum: Array  # complex64[WINDOW], unfiltered
    width: Array  # of the occupied band, in cycles a sample
    length: Array  # samples
    wide: Array  # complex64[OVERSAMPLING * WINDOW], unfiltered
    narrow: Array  # the same, filtered to its band

    def at(self, time: Array) -> Array:
        """The filtered signal at any times, in samples."""
        return cubic(self.narrow, OVERSAMPLING * time)


def baseband(iq: Array, length: Array, method: BandMethod) -> Baseband:
    spectrum = jnp.fft.fft(iq)
    centre, width, *_ = estimate_band(power(spectrum), method)
    spectrum = spectrum[(jnp.arange(WINDOW) + jnp.round(centre * WINDOW).astype(jnp.int32)) % WINDOW]
    edge = np.abs(FREQUENCY) / jnp.maximum(width, _NARROWEST_FILTER)
    wide, narrow = oversampled(jnp.stack([spectrum, spectrum * jnp.clip((0.8 - edge) / 0.25, 0, 1)]), length)
    return Baseband(spectrum, width, length, wide, narrow)


def oversampled(spectra: Array, length: Array) -> Array:
    """The signal of each spectrum at the higher rate, with unit power over its length and zero past it."""
    low, high = jnp.split(spectra, 2, -1)
    waves = jnp.fft.ifft(jnp.concatenate([low, jnp.zeros_like(spectra), high], -1))
    waves *= np.arange(OVERSAMPLING * WINDOW) < OVERSAMPLING * length
    return waves * jax.lax.rsqrt(power(waves).sum(-1, keepdims=True) / (OVERSAMPLING * length) + 1e-20)


def rough_angle(product: Array) -> Array:
    """The angle in cycles, near enough for a feature, and far cheaper on a CPU than an arctangent."""
    x, y = jnp.abs(product.real), jnp.abs(product.imag)
    ratio = (x - y) / (x + y + 1e-20)
    from_vertical = 0.125 + ratio * (0.15625 - 0.03125 * ratio**2)
    return jnp.sign(product.imag) * (0.25 - jnp.sign(product.real) * from_vertical)
