"""Sig1024 and Sig1024_2: twelve single-carrier modulations."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.checks import Range, check_classes, check_counts, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, unit_power
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.waveforms.constellations import TONES, draw_symbols
from radmod_jax.waveforms.linear import shape_pulses
from radmod_jax.waveforms.signals import MAX_FRAME, between

COMMS_CLASSES = (
    *("BPSK", "QPSK", "8PSK", "OQPSK", "2FSK", "4FSK", "8FSK"),
    *("16QAM", "32QAM", "64QAM", "4PAM", "8PAM"),
)
MAX_SAMPLES_PER_SYMBOL = 1024
MAX_SPAN = 32


class Frame(NamedTuple):
    """Everything that is drawn for one frame."""

    symbols: Array  # complex64; sample 0 lies `timing` after the peak, or FSK's start, of symbols[span]
    rate: Array  # an index into samples_per_symbol
    timing: Array  # symbols
    rolloff: Array
    fsk_index: Array
    carrier: Array  # cycles a sample
    phase: Array  # cycles


@dataclass(frozen=True)
class Sig1024:
    """The ranges that single-carrier frames are drawn from. Frequencies are in cycles a sample."""

    classes: tuple[str, ...] = COMMS_CLASSES
    samples: int = 1024
    samples_per_symbol: tuple[int, ...] = (8,)  # each is equally likely
    timing: Range = (0.0, 1.0)  # in symbols
    carrier: Range = (-0.1, 0.1)
    phase: Range = (0.0, 1.0)  # in cycles
    rolloff: Range = (0.2, 0.7)
    span: int = 6  # symbols on each side of a pulse's peak
    fsk_index: Range = (0.5, 0.5)

    def __post_init__(self) -> None:
        check_classes(self.classes, COMMS_CLASSES, "communications class")
        check_number("samples", self.samples, 1, MAX_FRAME)
        check_counts("samples_per_symbol", self.samples_per_symbol, MAX_SAMPLES_PER_SYMBOL)
        check_number("span", self.span, 1, MAX_SPAN)
        check_range("timing", self.timing, 0, 1)
        check_range("carrier", self.carrier, -0.5, 0.5)
        check_range("phase", self.phase, 0, 1)
        check_range("rolloff", self.rolloff, 0, 1)
        check_range("fsk_index", self.fsk_index, 0, 16)

    @property
    def lengths(self) -> tuple[int, int]:
        return (self.samples, self.samples)

    def draw_frame(self, key: Array, label: Array) -> Frame:
        """The symbols and parameters of one frame of class `label`."""
        symbol_key, parameter_key = jax.random.split(key)
        rate, timing, rolloff, index, carrier, phase = jax.random.uniform(parameter_key, (6,))
        count = self._blocks(min(self.samples_per_symbol)) + 2 * self.span + 1
        return Frame(
            symbols=draw_symbols(symbol_key, self.classes, label, count),
            rate=(rate * len(self.samples_per_symbol)).astype(jnp.int32),
            timing=between(self.timing, timing),
            rolloff=between(self.rolloff, rolloff),
            fsk_index=between(self.fsk_index, index),
            carrier=between(self.carrier, carrier),
            phase=between(self.phase, phase),
        )

    def modulate(self, frame: Frame, label: Array) -> Array:
        """The noise-free samples of `frame` as class `label`."""
        by_rate = [self._baseband(frame, label, rate) for rate in self.samples_per_symbol]
        real, imag, cycles = (jax.lax.select_n(frame.rate, *part) for part in zip(*by_rate, strict=True))
        envelope = unit_power(jax.lax.complex(real, imag), jnp.asarray(self.samples))
        return envelope * phasor(cycles + frame.phase + carrier_cycles(frame.carrier, self.samples))

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array]:
        return self.modulate(self.draw_frame(key, label), label), jnp.asarray(self.samples)

    def _blocks(self, samples_per_symbol: int) -> int:
        return -(-self.samples // samples_per_symbol)

    def _baseband(self, frame: Frame, label: Array, samples_per_symbol: int) -> Array:
        """`float32[3, samples]`: I and Q of the envelope, which is 1 for FSK, and FSK's phase in cycles."""
        is_fsk = jnp.array([name in TONES for name in self.classes])[label]
        q_delay = jnp.array([0.5 * (name == "OQPSK") for name in self.classes])[label]
        blocks = self._blocks(samples_per_symbol)
        symbols = frame.symbols[: blocks + 2 * self.span + 1]
        offsets = frame.timing + jnp.arange(samples_per_symbol) / samples_per_symbol
        real = shape_pulses(symbols.real, offsets, frame.rolloff, self.span)
        imag = shape_pulses(symbols.imag, offsets - q_delay, frame.rolloff, self.span)
        cycles = fsk_cycles(symbols.real[self.span : self.span + blocks + 1], offsets, frame.fsk_index)
        parts = [jnp.where(is_fsk, 1, real), jnp.where(is_fsk, 0, imag), jnp.where(is_fsk, cycles, 0)]
        return jnp.stack(parts).reshape(3, -1)[:, : self.samples]


@dataclass(frozen=True)
class Sig1024_2(Sig1024):
    """Sig1024 with half of its frames at 4 samples a symbol."""

    samples_per_symbol: tuple[int, ...] = (8, 4)


def fsk_cycles(tones: Array, offsets: Array, index: Array) -> Array:
    """The phase in cycles of continuous-phase FSK with rectangular frequency pulses.

    Args:
      tones: `float32[blocks + 1]`, odd integers.
      offsets: `float32[phases]`, in symbols, each within [0, 2).
      index: the spacing of adjacent tones over the symbol rate.

    Returns:
      `float32[blocks, phases]`, where `[b, p]` lies `offsets[p]` after the start of `tones[b]`.
    """
    this, following = tones[:-1, None], tones[1:, None]
    before = jnp.cumsum(this, axis=0) - this
    return index / 2 * (before + this * jnp.minimum(offsets, 1) + following * jnp.maximum(offsets - 1, 0))
