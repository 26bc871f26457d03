"""One shaper for every signal that is a stream of values: symbols, OFDM samples or audio."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.resampling import cubic
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.window import FINE, FINE_TIME, WINDOW

ROOT_COSINE, COSINE, GAUSSIAN, RECTANGLE, HANN = range(5)  # pulse shapes


class Pull(NamedTuple):
    """A frequency error that starts afresh with each pulse, and dies away."""

    cycles: Any = 0.0  # a period, at first
    settling: Any = 1.0  # periods
    age: Any = np.zeros(WINDOW, np.int32)  # of the pulse at each value, in periods


class Stream(NamedTuple):
    """The values of a stream, and how they become a waveform."""

    values: Any  # complex64[WINDOW]
    period: Any  # samples a value
    pulse: Any = COSINE
    softness: Any = 0.1  # the roll-off of a cosine pulse, or the BT of a Gaussian one
    staggered: Any = False  # whether Q is half a period late
    deviation: Any = 0.0  # cycles a period for a value of 1; at 0 the values set amplitude and phase
    fewest: Any = 50  # values in the shortest burst
    droop: Any = 0.0  # the corner of a high-pass filter, in cycles a period
    pull: Pull = Pull()


class Emission(NamedTuple):
    """A transmitted signal at the fine rate."""

    envelope: Any  # complex64[FINE * WINDOW]
    frequency: Any  # float32[FINE * WINDOW], in cycles a final sample


def choose(index: Array, *options: Any) -> Any:
    """The option at `index`, of several with one structure."""

    def leaf(*values: Any) -> Array:
        dtype = jnp.result_type(*values)
        return jax.lax.select_n(index, *jnp.broadcast_arrays(*(jnp.asarray(v, dtype) for v in values)))

    return jax.tree.map(leaf, *options)


def is_among(names: tuple[str, ...], index: Array, *wanted: str) -> Array:
    """Whether `names[index]` is one of `wanted`."""
    return jnp.asarray(np.isin(names, wanted))[index]


def emit(rng: Sampler, stream: Stream, time: Any = FINE_TIME, grid: int = 4) -> Emission:
    """The stream, which repeats, at each `time`. A finer `grid` of points a value leaves weaker images."""
    position = time / stream.period + rng.uniform()
    smooth = cubic(_shaped(stream, grid), position * grid)
    wave = jnp.where(stream.pulse == RECTANGLE, _held(stream, position), smooth)
    keyed = stream.deviation > 0
    onward = position + jnp.where(stream.pulse == RECTANGLE, 0, 0.5)  # a smooth pulse is centred on its value
    age = jnp.asarray(stream.pull.age)[onward.astype(jnp.int32) % WINDOW] + onward % 1
    pulled = stream.pull.cycles * (jnp.exp(-age / stream.pull.settling) - 0.4)
    return Emission(jnp.where(keyed, 1, wave), (wave.real * stream.deviation + pulled) / stream.period)


def _shaped(stream: Stream, grid: int) -> Array:
    """The stream through its pulse, at `grid` points a value."""
    late = jnp.where(stream.staggered, 1j * stream.values.imag, 0)
    blanks = [jnp.zeros_like(late)] * (grid // 2 - 1)
    impulses = jnp.stack([stream.values - late, *blanks, late, *blanks], -1).ravel()
    signed = np.fft.fftfreq(grid * WINDOW, 1 / grid).astype(np.float32)
    frequency = np.abs(signed)
    root = jnp.cos(jnp.pi / 2 * jnp.clip((frequency - 0.5) / stream.softness + 0.5, 0, 1))
    gaussian = np.sinc(frequency) * jnp.exp(-np.log(2) / 2 * (frequency / stream.softness) ** 2)
    hann = np.sinc(frequency) + (np.sinc(frequency - 1) + np.sinc(frequency + 1)) / 2  # one period long
    shapes = [stream.pulse == shape for shape in (ROOT_COSINE, COSINE, HANN)]
    response = jnp.select(shapes, [root, root**2, hann], gaussian)
    response *= 1 - stream.droop / (stream.droop + 1e-9 + 1j * signed)
    return jnp.fft.ifft(jnp.fft.fft(impulses) * response) * grid


def _held(stream: Stream, position: Array) -> Array:
    """Rectangular pulses, averaged over each fine sample."""
    index = position.astype(jnp.int32)
    entered = jnp.minimum((position - index) * stream.period * FINE, 1)
    return entered * stream.values[index % WINDOW] + (1 - entered) * stream.values[(index - 1) % WINDOW]
