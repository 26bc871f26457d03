"""Impairments of the transmitter and the path, which act before the noise."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import Range, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, power, sinc
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.waveforms.signals import complex_normal, uniform
from radmod_jax.xla.barriers import stored_on_cpu

MAX_ECHOES = 64
MAX_DELAY = 2**20
_SINC_REACH = 12  # samples on each side; errors stay under −50 dB up to 0.35 cycles a sample


@dataclass(frozen=True)
class Multipath:
    """A direct path and Rayleigh-faded echoes, each with its own delay and Doppler shift."""

    after_noise: ClassVar[bool] = False
    echoes: int = 3
    delay: tuple[int, int] = (1, 8)  # samples
    echo_db: Range = (-15.0, -5.0)  # the mean power of all echoes over the direct path's
    doppler: Range = (0.0, 0.0)  # cycles a sample

    def __post_init__(self) -> None:
        check_number("echoes", self.echoes, 1, MAX_ECHOES)
        check_range("delay", self.delay, 0, MAX_DELAY)
        check_range("echo_db", self.echo_db, -100, 100)
        check_range("doppler", self.doppler, -0.5, 0.5)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        level_key, gain_key, echo_key = jax.random.split(key, 3)
        gains = complex_normal(gain_key, self.echoes, 10 ** (uniform(level_key, self.echo_db) / 10))
        padded = jnp.pad(iq, (self.delay[1], 0))

        def add_echo(total: Array, echo: tuple[Array, Array]) -> tuple[Array, None]:
            key, gain = echo
            delay_key, doppler_key = jax.random.split(key)
            delay = jax.random.randint(delay_key, (), self.delay[0], self.delay[1] + 1)
            delayed = jax.lax.dynamic_slice_in_dim(padded, self.delay[1] - delay, len(iq))
            shift = stored_on_cpu(phasor(carrier_cycles(uniform(doppler_key, self.doppler), len(iq))))
            return total + gain * delayed * shift, None

        echoes, _ = jax.lax.scan(
            add_echo, jnp.zeros_like(iq), (jax.random.split(echo_key, self.echoes), gains)
        )
        return iq + echoes / self.echoes**0.5


@dataclass(frozen=True)
class DopplerDrift:
    """A frequency that changes steadily, and is unchanged at the signal's middle."""

    after_noise: ClassVar[bool] = False
    drift: Range = (-1e-3, 1e-3)  # from the start to the end, in cycles a sample

    def __post_init__(self) -> None:
        check_range("drift", self.drift, -1, 1)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        from_middle = jnp.arange(len(iq)) - length / 2
        return iq * phasor(uniform(key, self.drift) * from_middle**2 / (2 * length))


@dataclass(frozen=True)
class ClockOffset:
    """A transmitter whose clock runs fast or slow, which scales time and every frequency."""

    after_noise: ClassVar[bool] = False
    ppm: Range = (-100.0, 100.0)

    def __post_init__(self) -> None:
        check_range("ppm", self.ppm, -1e5, 1e5)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        return time_scaled(iq, uniform(key, self.ppm) * 1e-6)


@dataclass(frozen=True)
class PhaseNoise:
    """A free-running oscillator, whose phase is a random walk."""

    after_noise: ClassVar[bool] = False
    linewidth: Range = (0.0, 1e-5)  # a carrier's full width at half power, in cycles a sample

    def __post_init__(self) -> None:
        check_range("linewidth", self.linewidth, 0, 1)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        width_key, step_key = jax.random.split(key)
        steps = complex_normal(step_key, len(iq), uniform(width_key, self.linewidth) / jnp.pi).real
        return iq * phasor(jnp.cumsum(steps))


@dataclass(frozen=True)
class Compression:
    """An amplifier that saturates, by Rapp's model."""

    after_noise: ClassVar[bool] = False
    backoff_db: Range = (3.0, 12.0)  # the saturation power over the input's mean power
    smoothness: float = 2.0  # larger is nearer to hard clipping

    def __post_init__(self) -> None:
        check_range("backoff_db", self.backoff_db, -30, 100)
        check_number("smoothness", self.smoothness, 0.5, 100)

    def __call__(self, key: Array, iq: Array, length: Array) -> Array:
        drive = power(iq) * 10 ** (-uniform(key, self.backoff_db) / 10)
        # (1 + drive^p)^(−1/2p), in logarithms because drive^p overflows.
        return iq * jnp.exp(-jax.nn.softplus(self.smoothness * jnp.log(drive)) / (2 * self.smoothness))


def time_scaled(iq: Array, excess_speed: Array) -> Array:
    """One signal played at `1 + excess_speed` times its speed, by windowed-sinc interpolation."""
    k = jnp.arange(len(iq))
    slip = k * excess_speed  # apart from k, so that its fraction survives float32
    whole = jnp.floor(slip)
    nearest, fraction, padded = k + whole.astype(jnp.int32), slip - whole, jnp.pad(iq, 1)

    def add_tap(total: Array, tap: Array) -> tuple[Array, None]:
        distance = tap - fraction
        weight = stored_on_cpu(sinc(distance) * phasor(distance / (4 * _SINC_REACH)).real ** 2)
        neighbour = padded.at[nearest + tap + 1].get(mode="clip", wrap_negative_indices=False)
        return total + weight * neighbour, None

    return jax.lax.scan(add_tap, jnp.zeros_like(iq), jnp.arange(1 - _SINC_REACH, _SINC_REACH + 1))[0]
