"""AM, SSB and FM of speech-like sound, noise and tones."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import phasor, power
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.general.stream import Stream, choose
from radmod_jax.waveforms.general.window import FREQUENCY, INDEX

_FREQUENCY = np.abs(FREQUENCY)


def voice(rng: Sampler, voiced: ArrayLike) -> Array:
    """`complex64[WINDOW]`, analytic and of unit power, with nothing above about 0.4 cycles a sample."""
    pitch = rng.log_uniform(0.012, 0.045) * (1 + 0.12 * rng.wave(INDEX / 1500, 2))
    glottis = jnp.diff(jnp.floor(jnp.cumsum(pitch)), prepend=0)
    source = rng.mixture(voiced, glottis + rng.log_uniform(0.01, 0.2) * rng.gaussian.real, rng.gaussian.real)
    formants = jnp.exp(rng.mixture(0.7, rng.uniform(0, 1.8)) * rng.wave(_FREQUENCY * 10))
    slope = 1 / (1 + (_FREQUENCY / rng.log_uniform(0.015, 1)) ** 2)
    lowest = rng.mixture(0.75, rng.log_uniform(0.001, 0.04))
    passed = (lowest < FREQUENCY) & (rng.uniform(0.3, 0.5) > FREQUENCY)
    sound = jnp.fft.ifft(jnp.fft.fft(source) * rng.mixture(0.8, formants * slope, 1) * passed)
    return sound * jax.lax.rsqrt(power(sound).mean() + 1e-12)


def _syllables(rng: Sampler) -> Array:
    return jnp.clip(0.7 + rng.wave(INDEX / rng.log_uniform(300, 2500)), rng.log_uniform(0.02, 0.6), 1.5)


def audio(rng: Sampler, speech: Array) -> Array:
    """`float32[WINDOW]` of unit RMS before its pauses: the `speech`, or tones."""
    tone = rng.log_uniform(0.03, 0.35)
    tones = phasor(tone * INDEX).real + rng.mixture(0.6, rng.uniform(0.2, 1) * rng.wave(0.4 * INDEX, 2))
    bits = rng.fractions[(INDEX * tone * rng.uniform(0.3, 1)).astype(jnp.int32)].round()
    keyed_tone = phasor(jnp.cumsum(tone * (1 - bits * rng.uniform(0.15, 0.45)))).real
    wave = choose(rng.pick((0,) * 7 + (1, 1, 2)), speech.real, tones, keyed_tone)
    wave /= jnp.sqrt(jnp.mean(wave**2) + 1e-12)
    return wave * rng.mixture(0.5, _syllables(rng), 1)


def single_sideband(rng: Sampler, band: Array, speech: Array) -> Stream:
    """Speech alone, since a tone or a modem on one sideband is that signal itself."""
    centre = jnp.angle(jnp.vdot(speech[:-1], speech[1:])) / (2 * jnp.pi)
    words = jnp.clip(rng.uniform(2, 12) * (rng.wave(INDEX / rng.log_uniform(200, 2000)) + 0.4), 0.01, 1)
    values = (
        speech * phasor(-centre * INDEX) * _syllables(rng) ** rng.uniform(0.6, 2) * rng.mixture(0.6, words, 1)
    )
    values = rng.mixture(0.5, values.conj(), values)
    return Stream(values, jnp.maximum(rng.log_uniform(0.1, 0.5) / band, 0.6), fewest=1000)


def amplitude_modulated(rng: Sampler, band: Array, sound: Array) -> Stream:
    """Both sidebands, with a carrier that is whole, reduced or suppressed."""
    whole = jnp.maximum(1 + rng.log_uniform(0.08, 0.7) * sound, 0)
    values = rng.mixture(0.3, sound + rng.mixture(0.65, rng.log_uniform(0.2, 2)), whole)
    return Stream(values, jnp.maximum(rng.log_uniform(0.3, 1.3) / band, 1), fewest=400)


def frequency_modulated(rng: Sampler, band: Array, sound: Array) -> Stream:
    """Sound, at times with a stereo pilot above it or a squelch tone below it."""
    deviation = rng.log_uniform(0.04, 6)
    width = rng.uniform(3, 5) * deviation + rng.uniform(0.2, 0.7)
    limited = rng.mixture(0.3, 2 * jnp.tanh(sound / 2), sound)
    place = rng.mixture(0.6, rng.uniform(0.15, 0.45), rng.log_uniform(0.008, 0.04))
    limited += rng.mixture(0.3, rng.log_uniform(0.08, 0.6)) * phasor(place * INDEX).real
    return Stream(limited, jnp.maximum(width / band, 1), deviation=deviation, fewest=150)
