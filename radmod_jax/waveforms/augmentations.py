"""Random changes to a received signal that keep its class. Conjugation and reversal would not."""

from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import Range, check_range
from radmod_jax.dsp.arithmetic import phasor, unit_power
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.parts import Table
from radmod_jax.waveforms.channel import time_scaled
from radmod_jax.waveforms.signals import Signals, add_noise, uniform
from radmod_jax.waveforms.single_carrier_wide import Strangers


class Augmentation(Protocol):
    """A frozen dataclass that maps one signal of unit power and its length to another."""

    def __call__(self, key: Array, iq: Array, length: Array) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class FrequencyShift:
    """Another carrier and carrier phase."""

    shift: Range = (-0.015, 0.015)  # cycles a sample

    def __post_init__(self) -> None:
        check_range("shift", self.shift, -0.5, 0.5)

    def __call__(self, key: Array, iq: Array, length: Array) -> tuple[Array, Array]:
        shift_key, phase_key = jax.random.split(key)
        cycles = carrier_cycles(uniform(shift_key, self.shift), len(iq)) + uniform(phase_key, (0, 1))
        return iq * phasor(cycles), length


@dataclass(frozen=True)
class TimeScale:
    """The signal played faster or slower, about the frequency `centre`. It never outgrows its array."""

    speed: Range = (0.8, 1.25)
    centre: float = 0.0

    def __post_init__(self) -> None:
        check_range("speed", self.speed, 0.5, 2)

    def __call__(self, key: Array, iq: Array, length: Array) -> tuple[Array, Array]:
        speed = jnp.maximum(uniform(key, self.speed), length / len(iq))
        carrier = phasor(carrier_cycles(jnp.float32(self.centre), len(iq)))
        new_length = jnp.clip(jnp.round(length / speed), 1, len(iq)).astype(length.dtype)
        return time_scaled(iq * carrier.conj(), speed - 1) * carrier, new_length


@dataclass(frozen=True)
class MoreNoise:
    """White noise, at an SNR that counts the noise already there as signal."""

    snr_db: Range = (3.0, 20.0)

    def __post_init__(self) -> None:
        check_range("snr_db", self.snr_db, -100, 200)

    def __call__(self, key: Array, iq: Array, length: Array) -> tuple[Array, Array]:
        level_key, noise_key = jax.random.split(key)
        return add_noise(noise_key, iq, length, uniform(level_key, self.snr_db)), length


AUGMENTATIONS: Table = {
    "frequency_shift": FrequencyShift,
    "time_scale": TimeScale,
    "noise": MoreNoise,
    "strangers": Strangers,
}


def augment(key: Array, batch: Signals, augmentations: tuple[Augmentation, ...], views: int = 1) -> Signals:
    """`views` adjacent copies of each signal, each through all the augmentations on its own draws."""
    batch = Signals(*(jnp.repeat(field, views, axis=0) for field in batch))
    for position, augmentation in enumerate(augmentations):
        keys = jax.random.split(jax.random.fold_in(key, position), len(batch.iq))
        iq, length = jax.vmap(augmentation)(keys, unit_power(batch.iq, batch.length), batch.length)
        batch = batch._replace(iq=iq, length=length)
    return batch
