"""The methods that a stored model's features were measured with."""

from typing import NamedTuple

from radmod_jax.dsp.band import BandMethod
from radmod_jax.dsp.carrier import CarrierMethod
from radmod_jax.dsp.clock import ClockMethod


class Estimators(NamedTuple):
    band: BandMethod
    carrier: CarrierMethod
    clock: ClockMethod
