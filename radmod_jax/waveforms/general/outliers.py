"""Random signals of no class, which teach a model to answer "unknown"."""

import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import phasor
from radmod_jax.waveforms.general.keying import pulse_shaped
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import GAUSSIAN, RECTANGLE, Stream, choose
from radmod_jax.waveforms.general.window import INDEX


def outlier(rng: Sampler, band: Array) -> Stream:
    kinds = (_constellation, _stepped_frequency, _phase_code, _sparse_pulses, _gusts)
    return choose(rng.pick((0, 0, 0, 1, 1, 2, 3, 4)), *(kind(rng, band) for kind in kinds))


def _constellation(rng: Sampler, band: Array) -> Stream:
    """Points scattered at random, on up to three rings of random sizes, or anywhere in a plain shape."""
    point = (rng.fractions * rng.integer(3, 20)).astype(jnp.int32)
    scattered = rng.gaussian[point] / jnp.abs(rng.gaussian[point]) ** 0.4
    ring = jnp.floor(rng.integer(1, 3) * rng.fractions ** rng.uniform(0.5, 1))
    count = rng.pick((3, 5, 6, 7)) + ring * rng.integer(0, 7)
    rings = (1 + ring * rng.uniform(0.6, 2)) * phasor(jnp.floor(rng.other_fractions * count) / count)
    square = rng.fractions - 0.5 + 1j * (rng.other_fractions - 0.5)
    corner = jnp.minimum(jnp.abs(square.real), jnp.abs(square.imag)) > 1 / 3
    anywhere = choose(
        rng.pick((0, 1, 1, 2, 2)), square, jnp.where(corner, jnp.roll(square, 7), square), square.real
    )
    values = rng.mixture(0.4, anywhere, rng.mixture(0.5, scattered, rings))
    return pulse_shaped(rng, band, 0.15)._replace(values=values, fewest=200)


def _stepped_frequency(rng: Sampler, band: Array) -> Stream:
    """Hops to any frequency, or among a few unevenly spaced ones."""
    few = rng.other_fractions[(rng.fractions * rng.pick((5, 6, 7, 11))).astype(jnp.int32)]
    cycles = rng.mixture(0.15, rng.uniform(4, 10), rng.log_uniform(10, 60))
    values = 2 * rng.mixture(0.25, few, rng.fractions) - 1
    pulse = rng.pick((RECTANGLE, GAUSSIAN))
    return Stream(values, (cycles + 1) / band, pulse, softness=2.0, deviation=cycles / 2, fewest=30)


def _phase_code(rng: Sampler, band: Array) -> Stream:
    return pulse_shaped(rng, band, 0.5)._replace(values=phasor(rng.fractions), fewest=16)


def _sparse_pulses(rng: Sampler, band: Array) -> Stream:
    """Pulses at random times, too rare to be keying."""
    on = (rng.fractions < rng.log_uniform(0.02, 0.2)) | (INDEX == 5)
    values = on * rng.mixture(0.5, rng.gaussian, 1)
    return pulse_shaped(rng, band, 0.7)._replace(values=values, fewest=150)


def _gusts(rng: Sampler, band: Array) -> Stream:
    """Noise or a few tones, whose level swells and fades."""
    carrier = rng.wave(0.45 * INDEX, 4) + 1j * rng.wave(0.45 * INDEX, 4)
    level = jnp.exp(rng.uniform(0.8, 2) * rng.wave(INDEX / rng.log_uniform(15, 300)))
    values = level * rng.mixture(0.4, carrier, rng.gaussian)
    return Stream(values, jnp.maximum(1 / band, 1), softness=rng.uniform(0.05, 1), fewest=400)
