"""Impairments of the receiver, which act on the noise too."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import Range, check_range
from radmod_jax.dsp.arithmetic import phasor, power
from radmod_jax.waveforms.signals import uniform


@dataclass(frozen=True)
class IQImbalance:
    """A Q branch whose gain and phase are off, which leaves a mirror image in the spectrum."""

    after_noise: ClassVar[bool] = True
    gain_db: Range = (-1.0, 1.0)
    skew_degrees: Range = (-5.0, 5.0)

    def __post_init__(self) -> None:
        check_range("gain_db", self.gain_db, -40, 40)
        check_range("skew_degrees", self.skew_degrees, -90, 90)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        gain_key, skew_key = jax.random.split(key)
        skewed = iq * phasor(-uniform(skew_key, self.skew_degrees) / 360)
        return jax.lax.complex(iq.real, 10 ** (uniform(gain_key, self.gain_db) / 20) * skewed.imag)


@dataclass(frozen=True)
class DCOffset:
    """A constant of uniform phase."""

    after_noise: ClassVar[bool] = True
    level_db: Range = (-40.0, -15.0)  # its power over the received power

    def __post_init__(self) -> None:
        check_range("level_db", self.level_db, -100, 100)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        level_key, phase_key = jax.random.split(key)
        amplitude = _above_rms(iq, length, uniform(level_key, self.level_db))
        return iq + amplitude * phasor(jax.random.uniform(phase_key))


@dataclass(frozen=True)
class Quantisation:
    """A converter with automatic gain that rounds and clips I and Q."""

    after_noise: ClassVar[bool] = True
    bits: tuple[int, int] = (6, 12)
    headroom_db: Range = (6.0, 18.0)  # full scale over the received RMS amplitude

    def __post_init__(self) -> None:
        check_range("bits", self.bits, 1, 24)
        check_range("headroom_db", self.headroom_db, -40, 100)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        bits_key, headroom_key = jax.random.split(key)
        half = 1 << (jax.random.randint(bits_key, (), self.bits[0], self.bits[1] + 1) - 1)
        step = _above_rms(iq, length, uniform(headroom_key, self.headroom_db)) / half

        def convert(branch: Array) -> Array:
            return (jnp.clip(jnp.floor(branch / step), -half, half - 1) + 0.5) * step

        return jax.lax.complex(convert(iq.real), convert(iq.imag))


def _above_rms(iq: Array, length: Array, level_db: Array) -> Array:
    return jnp.sqrt(power(iq).sum() / length) * 10 ** (level_db / 20)
