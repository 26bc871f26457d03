"""Single-carrier data signals. `band` is the share of the sampled band that a signal fills."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import phasor
from radmod_jax.waveforms.constellations import CONSTELLATIONS, HIGHER_ORDERS, OBLONGS
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import (
    COSINE,
    GAUSSIAN,
    HANN,
    RECTANGLE,
    ROOT_COSINE,
    Pull,
    Stream,
    is_among,
)
from radmod_jax.waveforms.general.window import INDEX, WINDOW

_ALPHABETS = CONSTELLATIONS | HIGHER_ORDERS
LINEAR_CLASSES = tuple(_ALPHABETS)
_COLUMNS = 256  # each alphabet fills them in order, so that a fraction from `payload` picks a point
_POINTS = np.array(
    [
        [np.repeat(each, _COLUMNS // len(each)) for each in (_ALPHABETS | forms).values()]
        for forms in ({}, OBLONGS)
    ],
    np.complex64,
)
_SIZES = np.array([len(points) for points in _ALPHABETS.values()])


def payload(rng: Sampler, size: ArrayLike, visible: Array) -> Array:
    """Data as fractions of an alphabet of `size`, with real traffic's habits in the `visible` symbols."""
    binary = jnp.equal(size, 2)
    repeat = rng.mixture(0.12, jnp.minimum(size, 40) * rng.log_uniform(6, 100), WINDOW).astype(jnp.int32)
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
    stream = pulse_shaped(rng, band, jnp.select([size == 2, size < 32], [0.35, 0.28], 0.22), among("OQPSK"))
    column = (_COLUMNS * payload(rng, size, WINDOW / stream.period)).astype(jnp.int32)
    oblong = among(*OBLONGS) & rng.bernoulli(0.25)
    values = jnp.asarray(_POINTS)[oblong.astype(jnp.int32), kind, column]
    values += 1j * values.imag * oblong * rng.mixture(0.4, 1.25)  # stretched to fill a square
    values *= jnp.abs(values) ** (among("16APSK", "32APSK") * rng.uniform(-0.15, 0.15))  # by the code rate
    # Variants: π/4-QPSK and π/2-BPSK, BPSK with a residual carrier, and PAM whose levels have one sign.
    turn = among("QPSK") * rng.mixture(0.2, 1 / 8) + among("BPSK") * rng.mixture(0.04, 1 / 4)
    carrier = among("BPSK") * rng.mixture(0.12, 1j * rng.uniform(0, 0.7))
    unipolar = among("4PAM", "8PAM") * rng.mixture(0.12, 1.5)
    values = values * phasor(turn * INDEX) + carrier + unipolar
    return stream._replace(values=values, fewest=40 + 5 * jnp.minimum(size, 80))


def frequency_keyed(rng: Sampler, band: Array, tones: Array) -> Stream:
    """Continuous-phase FSK, from MSK and C4FM to widely spaced tones."""
    index = rng.log_uniform(rng.mixture(0.4, 0.1, 0.22), jnp.maximum(24 / (tones + 1), 2))
    index = rng.mixture(0.08 * (tones == 2), rng.log_uniform(6, 30), index)
    index = rng.mixture(0.35, jnp.where(tones == 2, rng.pick((0.5, 0.5, 1)), rng.pick((0.27, 0.5, 1))), index)
    pulse = rng.pick((RECTANGLE,) * 3 + (GAUSSIAN,) * 4 + (ROOT_COSINE, ROOT_COSINE, COSINE, HANN, HANN))
    softness = jnp.where(
        pulse == GAUSSIAN, rng.log_uniform(rng.mixture(0.4, 0.1, 0.25), 1.6), rng.uniform(0.15, 0.7)
    )
    smoothing = jnp.where(
        pulse == GAUSSIAN, jnp.minimum(softness / 0.35, 1) ** 0.5, 1 + 0.5 * (pulse == HANN)
    )
    period = jnp.maximum(smoothing * ((tones - 1) * index + rng.uniform(0.5, 1.3)) / band, 1.8)
    level = 2 * jnp.floor(tones * payload(rng, tones, WINDOW / period)) / (tones - 1) - 1
    bend, tilt = rng.mixture(0.3, rng.uniform(-0.2, 0.2)), rng.mixture(0.2, rng.uniform(-0.1, 0.1))
    level += 2 / tones * (bend * level + tilt) * (1 - level**2)
    level *= rng.mixture(0.08, rng.uniform(2, 12)) <= INDEX  # the bare carrier may come first
    # A synthesiser's loop, like the capacitor in an audio path, lets a long tone droop.
    droop = rng.mixture(0.45 / tones, rng.log_uniform(1e-3, 0.12 / tones))
    deviation = index * (tones - 1) / 2
    return Stream(level, period, pulse, softness, deviation=deviation, fewest=16 + 4 * tones, droop=droop)


def on_off(rng: Sampler, band: Array) -> Stream:
    """OOK and two-level ASK, plain or coded by the width of each pulse or gap."""
    stream = pulse_shaped(rng, band, 0.78)
    # A cheap oscillator is pulled as it starts, by this many cycles a chip, and settles slowly.
    slide = rng.mixture(0.4, rng.log_uniform(0.3, 40))
    period = stream.period * rng.mixture(0.5, rng.log_uniform(0.6, 8), 1)
    period = jnp.clip(period + slide / band * rng.log_uniform(0.3, 1.2), 1.5, WINDOW / 16)
    pulse = rng.mixture(period > 4 / band, rng.pick((RECTANGLE, RECTANGLE, GAUSSIAN)), stream.pulse)
    softness = jnp.where(period > 4 / band, rng.log_uniform(0.6, 2), stream.softness)
    bits = payload(rng, 2, WINDOW / period).round()
    chips = rng.integer(3, 4)
    by_width = jnp.where(
        INDEX % chips == 0, 1, jnp.where(INDEX % chips == chips - 1, 0, bits[INDEX // chips])
    )
    gap = rng.log_uniform(2, 10).astype(jnp.int32)
    starts = jnp.cumsum(gap + rng.integer(1, gap) * bits.astype(jnp.int32))
    by_gap = jnp.zeros(WINDOW).at[starts - starts[0]].set(1, mode="drop", unique_indices=True)
    on = rng.mixture(0.3, by_width, rng.mixture(0.35, by_gap, bits))
    on = jnp.maximum(on, rng.mixture(0.15, rng.uniform(3, 12)) > INDEX)  # a long first pulse
    word = rng.log_uniform(60, 400)
    on *= INDEX % (word * rng.mixture(0.2, rng.uniform(1.1, 1.6), 1)) <= word
    # A keyed oscillator starts each pulse at a new phase.
    phase = rng.mixture(0.3, jnp.cumsum((1 - on) * rng.other_fractions))
    values = jnp.maximum(on, rng.mixture(0.25, rng.uniform(0, 0.4))) * phasor(phase)
    began = jax.lax.cummax(jnp.where(on > 0, 0, INDEX + 1))
    warms = rng.bernoulli(0.15)  # over the whole packet
    age, settling = (
        jnp.where(warms, INDEX, jnp.maximum(-began + INDEX, 0)),
        rng.log_uniform(0.15, 5) * (1 + 30 * warms),
    )
    pull = Pull(slide * rng.pick((-1, 1)), settling, age)
    return Stream(values, period, pulse, softness, fewest=20, pull=pull)
