"""Frames a pulse to its own time span and occupied band, whatever its length, carrier and bandwidth."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import power, within
from radmod_jax.dsp.band import BandMethod, estimate_band

_MARGIN = 1.4  # the frame's width over the occupied band's
_OVERSAMPLING = 4  # makes linear interpolation accurate to −35 dB at the band's edge


class Framed(NamedTuple):
    """Signals centred on zero frequency and resampled."""

    iq: Array  # complex64[batch, samples]
    lengths: Array  # int32[batch]
    width: Array  # float32[batch]: of the frame around each signal, in cycles a new sample


def frame(iq: Array, lengths: Array, least: int, method: BandMethod) -> Framed:
    """Centres each signal and resamples it to `least` samples, or to more if its band needs them."""
    iq = jnp.pad(iq, [(0, 0)] * (iq.ndim - 1) + [(0, max(0, least - iq.shape[-1]))])
    samples = iq.shape[-1]
    spectrum = jnp.fft.fft(iq)
    band = jax.vmap(lambda one: estimate_band(one, method))(power(spectrum))
    cycles = jnp.minimum(_MARGIN * band.width, 1) * lengths
    new_lengths = jnp.maximum(jnp.ceil(cycles).astype(jnp.int32), least)
    step = (lengths / new_lengths)[..., None]

    unaliased = jnp.abs(jnp.fft.fftfreq(samples)) * step <= 0.5
    rotated = (jnp.arange(samples) + jnp.round(band.centre * samples).astype(jnp.int32)[:, None]) % samples
    centred = jnp.where(unaliased, jnp.take_along_axis(spectrum, rotated, -1, mode="clip"), 0)
    gap = jnp.zeros((*iq.shape[:-1], (_OVERSAMPLING - 1) * samples), iq.dtype)
    half = (samples + 1) // 2
    fine = jnp.fft.ifft(jnp.concatenate([centred[..., :half], gap, centred[..., half:]], -1)) * _OVERSAMPLING

    position = jnp.arange(samples) * step * _OVERSAMPLING
    left = position.astype(jnp.int32)
    before, after = (jnp.take_along_axis(fine, left + side, -1, mode="clip") for side in (0, 1))
    resampled = before + (after - before) * (position - left)
    inside = within(samples, new_lengths)
    return Framed(jnp.where(inside, resampled, 0), new_lengths, cycles / new_lengths)
