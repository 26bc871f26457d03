"""The radar set: twelve intra-pulse modulations."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_classes, check_counts, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, within
from radmod_jax.errors import require
from radmod_jax.waveforms.radar_codes import BARKER_CODES, CODES, Pulse
from radmod_jax.waveforms.signals import between
from radmod_jax.xla.barriers import stored_on_cpu

RADAR_CLASSES = tuple(CODES)
MAX_SAMPLES = 2**16
MAX_CHIPS = 2**14  # with MAX_SAMPLES, keeps chip arithmetic inside int32
MAX_ORDER = 2**7  # of a square code
MAX_SEGMENTS = MAX_STATES = 64


@dataclass(frozen=True)
class RadarSet:
    """The ranges that radar pulses are drawn from. Frequencies are in cycles a sample."""

    pulsed: ClassVar[bool] = True

    classes: tuple[str, ...] = RADAR_CLASSES
    samples: int = 512
    lengths: tuple[int, int] = (250, 500)
    carrier: Range = (0.15, 0.2)
    bandwidth: Range = (0.05, 0.1)
    log_bandwidth: bool = False  # whether each octave of bandwidth is equally likely
    barker_lengths: tuple[int, ...] = (7, 11, 13)
    orders: tuple[int, ...] = (4, 5, 6)  # M of Frank and P1
    p2_orders: tuple[int, ...] = (4, 6)
    chips: tuple[int, ...] = (16, 25, 36)  # C of P3 and P4
    segments: tuple[int, ...] = (4, 5, 6)  # m of T1 and T2
    states: tuple[int, ...] = (2,)  # n of T1 to T4

    def __post_init__(self) -> None:
        check_classes(self.classes, RADAR_CLASSES, "radar class")
        check_number("samples", self.samples, 1, MAX_SAMPLES)
        check_range("lengths", self.lengths, 1, self.samples)
        check_range("carrier", self.carrier, -0.5, 0.5)
        check_range("bandwidth", self.bandwidth, 1e-6, 1)
        require(
            self.barker_lengths and set(self.barker_lengths) <= set(BARKER_CODES),
            f"barker_lengths = {self.barker_lengths} must be among {tuple(BARKER_CODES)}",
        )
        check_counts("orders", self.orders, MAX_ORDER)
        check_counts("p2_orders", self.p2_orders, MAX_ORDER)
        check_counts("chips", self.chips, MAX_CHIPS)
        check_counts("segments", self.segments, MAX_SEGMENTS)
        check_counts("states", self.states, MAX_STATES)

    def orders_of(self, name: str) -> tuple[int, ...]:
        """The values that `Pulse.order` takes in a class."""
        by_class = {
            "BPSK": self.barker_lengths,
            "Frank": self.orders,
            "P1": self.orders,
            "P2": self.p2_orders,
            "P3": self.chips,
            "P4": self.chips,
            "T1": self.segments,
            "T2": self.segments,
        }
        return by_class.get(name, (1,))

    def draw_pulse(self, key: Array, label: Array) -> Pulse:
        """The parameters of one pulse of class `label`."""
        length, carrier, phase, bandwidth, direction, order, states = jax.random.uniform(key, (7,))
        orders = jnp.stack([_pick(self.orders_of(name), order) for name in self.classes])
        low, high = self.bandwidth
        width = low * (high / low) ** bandwidth if self.log_bandwidth else between(self.bandwidth, bandwidth)
        return Pulse(
            length=_pick(tuple(range(self.lengths[0], self.lengths[1] + 1)), length),
            carrier=between(self.carrier, carrier),
            phase=phase,
            bandwidth=width,
            direction=_pick((-1, 1), direction),
            order=orders[label],
            states=_pick(self.states, states),
        )

    def modulate(self, pulse: Pulse, label: Array) -> Array:
        """The noise-free samples of `pulse` as class `label`."""
        k, pulse = jnp.arange(self.samples), stored_on_cpu(pulse)
        code = stored_on_cpu(jax.lax.select_n(label, *(CODES[name](k, pulse) for name in self.classes)))
        return jnp.where(
            within(self.samples, pulse.length), phasor(pulse.carrier * k + pulse.phase + code), 0
        )

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array]:
        pulse = self.draw_pulse(key, label)
        return self.modulate(pulse, label), pulse.length


def _pick(choices: tuple[int, ...], fraction: Array) -> Array:
    return jnp.asarray(np.array(choices, np.int32))[(fraction * len(choices)).astype(jnp.int32)]
