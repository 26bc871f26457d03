"""One transmitter's burst at the scene's rate, and the band that it fills."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, power, unit_power
from radmod_jax.dsp.resampling import cubic, interpolate, running_sum
from radmod_jax.waveforms.general import GENERAL_CLASSES, class_stream, place_in
from radmod_jax.waveforms.general.radar import PULSE_CLASSES, pulse
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import emit, is_among
from radmod_jax.waveforms.general.window import FINE, WINDOW
from radmod_jax.xla.barriers import stored

LINE_CELLS = 25  # a carrier has no width, so its box is given this time-bandwidth product
_BAND = 0.25  # the most of their own rate that the modulators fill
_PAUSE_CELLS = 30  # a silence of this time-bandwidth product, or of so many chips, would end a transmission


class Burst(NamedTuple):
    iq: Array  # of unit power from sample 0 to `length`
    length: Array
    is_pulse: Array
    is_whole: Array  # neither cut short nor broken by a pause
    low: Array
    high: Array
    density: Array  # its smoothed spectrum, from -0.5 to 0.5


def burst(rng: Sampler, label: Array, width: Array, brief: Array, samples: int) -> Burst:
    """Of class `GENERAL_CLASSES[label]`, and about `width` cycles a sample wide. `brief` suits a hop."""
    time = jnp.arange(samples, dtype=jnp.float32)
    coded = is_among(GENERAL_CLASSES, label, *PULSE_CLASSES)
    plain = is_among(GENERAL_CLASSES, label, "CW") & rng.bernoulli(0.4)
    sweep, own_length = pulse(rng, jnp.asarray(_BAND), place_in(label, PULSE_CLASSES), jnp.asarray(False))
    width = jnp.where(coded, jnp.maximum(width, own_length * _BAND / (0.2 * samples)), width)
    steady, longest = rng.bernoulli(0.3) & ~brief & ~coded & ~plain, samples / jnp.where(brief, 16, 2)
    length = jnp.where(steady, samples, jnp.maximum(rng.log_uniform(100 / width, longest), 100 / width))
    band = jnp.minimum(length * width / WINDOW, _BAND)  # so that preambles take their share of the burst
    stream = class_stream(rng, band, label)
    stream = stored(stream._replace(period=stream.period * band / width / FINE))
    length = jnp.maximum(length, stream.fewest * stream.period * FINE)
    length = jnp.select([coded, plain], [own_length * _BAND / width, 2 / width], length)
    length = jnp.minimum(length, samples).astype(jnp.int32)

    envelope, frequency = stored(emit(rng, stream, time / FINE, grid=16))
    swept = cubic(stored(phasor(jnp.cumsum(sweep) / FINE)), time * (FINE * width / _BAND))
    iq = jnp.where(coded, swept, envelope * phasor(jnp.cumsum(frequency) / FINE))
    ramp = jnp.clip(rng.uniform(0.2, 2) / width, 1, length / 4) * ~steady + 1e-3
    iq = stored(unit_power(iq * jnp.clip(jnp.minimum(time + 1, length - time) / ramp, 0, 1), length))

    low, high, density = occupied_band(power(jnp.fft.fftshift(jnp.fft.fft(iq))), width / 4)
    spare = jnp.where(coded | plain, 0, jnp.maximum(LINE_CELLS / length - (high - low), 0) / 2)
    symbol = jnp.maximum(1 / width, is_among(GENERAL_CLASSES, label, "OOK") * stream.period * FINE)
    energy, pause = running_sum(power(iq)), (_PAUSE_CELLS * symbol).astype(jnp.int32)
    silent = (jnp.roll(energy, -pause) - energy)[:-1] < 0.01 * pause
    is_whole = ~(silent & (time + pause < length)).any() & (~coded | (own_length < WINDOW))
    is_pulse = plain | (coded & ~is_among(GENERAL_CLASSES, label, "CSS"))
    return Burst(iq, length, is_pulse, is_whole, low - spare, high + spare, density)


def occupied_band(spectrum: Array, resolution: Array) -> tuple[Array, Array, Array]:
    """The edges of 99% of the power, without skirts 18 dB below the top, and the density that shows those."""
    bins, reach = len(spectrum), resolution * len(spectrum) / 2
    running, index = stored(running_sum(spectrum / spectrum.sum())), jnp.arange(len(spectrum)) + 0.5
    density = stored((interpolate(running, index + reach) - interpolate(running, index - reach)) / resolution)
    kept = jnp.cumsum(spectrum * (density > 10**-1.8 * density.max()))
    low, high = (jnp.searchsorted(kept, jnp.array([0.005, 0.995]) * kept[-1]) + jnp.array([-0.5, 0.5])) / bins
    return low - 0.5, high - 0.5, density
