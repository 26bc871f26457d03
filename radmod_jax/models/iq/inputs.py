"""Signals as sequences, `float32[batch, samples, 2]`, and the base of the encoders that read them."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import check_number
from radmod_jax.dsp.arithmetic import fast_angle, power
from radmod_jax.models.base import Encoder, Transform


class SequenceEncoder(Encoder):
    """Reads `float32[batch, samples, 2]`."""

    consumes: ClassVar[str] = "sequence"


class WithDropout(SequenceEncoder):
    dropout: float = 0.5

    def __post_init__(self) -> None:
        check_number("dropout", self.dropout, 0, 0.99)
        super().__post_init__()


class IQ(Transform):
    """I and Q. A short signal's padding comes first, so that a recurrent layer ends on the signal."""

    produces: ClassVar[str] = "sequence"

    def __call__(self, iq: Array, lengths: Array) -> Array:
        samples = iq.shape[-1]
        iq = jnp.take_along_axis(iq, (jnp.arange(samples) + lengths[:, None]) % samples, -1, mode="clip")
        return jnp.stack(self.channels(iq), -1)

    def channels(self, iq: Array) -> tuple[Array, Array]:
        return iq.real, iq.imag


class AmplitudePhase(IQ):
    """The amplitude, and the phase over π."""

    def channels(self, iq: Array) -> tuple[Array, Array]:
        silent = power(iq) < 1e-20
        iq = jnp.where(silent, 1, iq)
        return jnp.where(silent, 0, jnp.sqrt(power(iq))), fast_angle(iq.real, iq.imag) / jnp.pi
