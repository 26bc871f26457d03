"""A wideband receiver that misbehaves as real ones do."""

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, power
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.dsp.resampling import interpolate
from radmod_jax.waveforms.channel import PhaseNoise
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.receiver import DCOffset, IQImbalance
from radmod_jax.waveforms.signals import complex_normal

_GAIN_BLOCK = 256  # samples that automatic gain control averages


def received(key: Array, iq: Array, chance: Array) -> tuple[Array, Array]:
    """`iq`, in noise of unit power, with each fault by that `chance`; and the spur's frequency, or NaN."""
    key, oscillator_key, filter_key, mixer_key, offset_key = jax.random.split(key, 5)
    rng, samples = Sampler(key), len(iq)
    time, length = jnp.arange(samples) / samples, jnp.asarray(samples)
    iq = rng.mixture(chance, PhaseNoise(linewidth=(0.0, 1e-6))(oscillator_key, iq, length), iq)

    heard = power(iq).reshape(-1, _GAIN_BLOCK).mean(-1)
    ducked = jax.lax.rsqrt(1 + heard / heard.max() * rng.log_uniform(1, 15))
    iq *= rng.mixture(chance, interpolate(ducked / ducked.max(), time * len(heard) - 0.5), 1)
    iq *= 10 ** (rng.mixture(chance, rng.uniform(-12, 12)) * (time > rng.uniform()) / 20)

    frequency = jnp.abs(jnp.fft.fftfreq(samples))
    response = jax.lax.rsqrt(1 + (frequency / rng.uniform(0.36, 0.48)) ** rng.uniform(8, 40))
    filtered = jnp.fft.ifft(jnp.fft.fft(iq) * response) + complex_normal(filter_key, samples, 0.003)
    iq = rng.mixture(chance, filtered, iq)
    spur, has_spur = rng.uniform(-0.45, 0.45), rng.bernoulli(chance)
    iq += has_spur * rng.log_uniform(0.02, 0.5) * phasor(carrier_cycles(spur, samples))
    iq = rng.mixture(chance, IQImbalance()(mixer_key, iq, length), iq)
    iq = rng.mixture(chance, DCOffset((-50.0, -20.0))(offset_key, iq, length), iq)

    parts, overloaded = jnp.stack([iq.real, iq.imag]), rng.bernoulli(chance)
    step = jnp.abs(parts).max() / 127 * jnp.where(overloaded, rng.uniform(0.3, 0.9), rng.uniform(1, 2))
    codes = jnp.floor(parts / step)
    codes = rng.mixture(0.25, (codes + 128) % 256 - 128, jnp.clip(codes, -128, 127))
    iq = jnp.where(overloaded | rng.bernoulli(chance), jax.lax.complex(*(codes + 0.5) * step), iq)
    lost = jnp.abs(time - rng.uniform()) < rng.mixture(chance, rng.log_uniform(5e-4, 0.01))
    return jnp.where(lost, 0, iq), jnp.where(has_spur, spur, jnp.nan)
