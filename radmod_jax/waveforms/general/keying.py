"""Single-carrier data signals. `band` is the share of the sampled band that a signal fills."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import phasor
from radmod_jax.waveforms.constellations import CONSTELLATIONS
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import COSINE, GAUSSIAN, RECTANGLE, ROOT_COSINE, Stream, is_among
from radmod_jax.waveforms.general.window import INDEX, WINDOW

LINEAR_CLASSES = tuple(CONSTELLATIONS)
# Each alphabet fills 64 columns in order, so that a fraction from `payload` picks a point.
_POINTS = np.stack([np.repeat(points, 64 // len(points)) for points in CONSTELLATIONS.values()]).astype("c8")
_SIZES = np.array([len(points) for points in CONSTELLATIONS.values()])


def payload(rng: Sampler, size: ArrayLike, visible: Array) -> Array:
    """Data as fractions of an alphabet of `size`, with real traffic's habits in the `visible` symbols."""
    binary = jnp.equal(size, 2)
    repeat = rng.mixture(0.12, jnp.multiply(size, rng.log_uniform(6, 100)), WINDOW).astype(jnp.int32)
    manchester = binary & rng.bernoulli(0.2)
    data = rng.fractions[jnp.where(manchester, INDEX // 2, INDEX) % repeat]
    data **= rng.mixture(0.3, jnp.where(binary, rng.log_uniform(0.35, 3.5), rng.log_uniform(0.7, 1.4)), 1)
    data = jnp.where(manchester & (INDEX % 2 == 1), 1 - data, data)

    # A preamble or a filler: one symbol, two in turn, or a short word, over and over.
    word = rng.other_fractions[INDEX % rng.pick((1, 4, 8, 8, 10, 16))]
    word = rng.mixture(0.5, INDEX // rng.pick((1, 1, 1, 2)) % 2, rng.mixture(0.5, word, word.round()))
    span = rng.mixture(0.45, visible * rng.uniform(0.03, jnp.where(binary, 0.7, 0.3)))
    start = rng.mixture(0.4, rng.uniform() * (visible - span))
    return jnp.clip(jnp.where((start <= INDEX) & (start + span > INDEX), word, data), 0, 0.999)


def pulse_shaped(rng: Sampler, band: Array, sharp: ArrayLike, staggered: ArrayLike = False) -> Stream:
    """A stream without values yet. `sharp` is the chance of a pulse that is rectangular, or nearly."""
    edges = jnp.where(staggered, GAUSSIAN, rng.pick((GAUSSIAN, RECTANGLE)))
    pulse = rng.mixture(sharp, edges, rng.mixture(0.75, ROOT_COSINE, COSINE))
    rolloff = rng.mixture(0.75, rng.uniform(0.04, 0.55), rng.uniform(0.3, 1))
    softness = jnp.where(pulse == GAUSSIAN, rng.log_uniform(0.45, 2), rolloff)
    width = jnp.where(pulse == RECTANGLE, rng.log_uniform(1, 7), rng.log_uniform(1, 2.2))
    width = jnp.where(pulse >= GAUSSIAN, width, 1 + 0.7 * rolloff)
    return Stream(None, jnp.maximum(width / band, 1.3), pulse, softness, staggered)


def linear(rng: Sampler, band: Array, kind: Array) -> Stream:
    """PSK, QAM or PAM, by its place in `LINEAR_CLASSES`."""
    among = partial(is_among, LINEAR_CLASSES, kind)
    size = jnp.asarray(_SIZES)[kind]
    stream = pulse_shaped(rng, band, jnp.where(size == 2, 0.35, 0.28), among("OQPSK"))
    values = jnp.asarray(_POINTS)[kind, (64 * payload(rng, size, WINDOW / stream.period)).astype(jnp.int32)]
    # Variants: π/4-QPSK and π/2-BPSK, BPSK with a residual carrier, and PAM whose levels have one sign.
    turn = among("QPSK") * rng.mixture(0.2, 1 / 8) + among("BPSK") * rng.mixture(0.04, 1 / 4)
    carrier = among("BPSK") * rng.mixture(0.12, 1j * rng.uniform(0, 0.7))
    unipolar = among("4PAM", "8PAM") * rng.mixture(0.12, 1.5)
    return stream._replace(values=values * phasor(turn * INDEX) + carrier + unipolar, fewest=40 + 5 * size)


def frequency_keyed(rng: Sampler, band: Array, tones: Array) -> Stream:
    """Continuous-phase FSK, from MSK and C4FM to widely spaced tones."""
    index = rng.log_uniform(rng.mixture(0.4, 0.1, 0.22), 24 / (tones + 1))
    index = rng.mixture(0.08 * (tones == 2), rng.log_uniform(6, 30), index)
    index = rng.mixture(0.35, jnp.where(tones == 2, rng.pick((0.5, 0.5, 1)), rng.pick((0.27, 0.5, 1))), index)
    pulse = rng.pick((RECTANGLE,) * 3 + (GAUSSIAN,) * 4 + (ROOT_COSINE, ROOT_COSINE, COSINE))
    softness = jnp.where(
        pulse == GAUSSIAN, rng.log_uniform(rng.mixture(0.4, 0.1, 0.25), 1.6), rng.uniform(0.15, 0.7)
    )
    smoothing = jnp.where(pulse == GAUSSIAN, jnp.minimum(softness / 0.35, 1) ** 0.5, 1)
    period = jnp.maximum(smoothing * ((tones - 1) * index + rng.uniform(0.5, 1.3)) / band, 1.8)
    level = 2 * jnp.floor(tones * payload(rng, tones, WINDOW / period)) / (tones - 1) - 1
    bend, tilt = rng.mixture(0.3, rng.uniform(-0.2, 0.2)), rng.mixture(0.2, rng.uniform(-0.1, 0.1))
    level += 2 / tones * (bend * level + tilt) * (1 - level**2)
    level *= rng.mixture(0.08, rng.uniform(2, 12)) <= INDEX  # the bare carrier may come first
    return Stream(level, period, pulse, softness, deviation=index * (tones - 1) / 2, fewest=16 + 4 * tones)


def on_off(rng: Sampler, band: Array) -> Stream:
    """OOK and two-level ASK, plain or coded by the width of each pulse or gap."""
    stream = pulse_shaped(rng, band, 0.78)
    period = stream.period * rng.mixture(0.4, rng.log_uniform(0.6, 4), 1)
    period = jnp.maximum(period, 1.5)
    bits = payload(rng, 2, WINDOW / period).round()
    chips = rng.integer(3, 4)
    by_width = jnp.where(
        INDEX % chips == 0, 1, jnp.where(INDEX % chips == chips - 1, 0, bits[INDEX // chips])
    )
    starts = jnp.cumsum(rng.integer(2, 4) + rng.integer(1, 3) * bits.astype(jnp.int32))
    by_gap = jnp.zeros(WINDOW).at[starts - starts[0]].set(1, mode="drop", unique_indices=True)
    on = rng.mixture(0.3, by_width, rng.mixture(0.15, by_gap, bits))
    word = rng.log_uniform(60, 400)
    on *= INDEX % (word * rng.mixture(0.2, rng.uniform(1.1, 1.6), 1)) <= word
    # A keyed oscillator starts each pulse at a new phase.
    phase = rng.mixture(0.15, jnp.cumsum((1 - on) * rng.other_fractions))
    values = jnp.maximum(on, rng.mixture(0.3, rng.uniform(0, 0.4))) * phasor(phase)
    return stream._replace(values=values, period=period, fewest=20)
