"""OFDMSig: OFDM with 16 or 64 subcarriers of BPSK, QPSK or 64QAM."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_classes, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, unit_power
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.waveforms.constellations import draw_symbols
from radmod_jax.waveforms.signals import MAX_FRAME, between

LAYOUTS = {
    f"OFDM{subcarriers}-{alphabet}": (subcarriers, alphabet)
    for subcarriers in (16, 64)
    for alphabet in ("BPSK", "QPSK", "64QAM")
}
OFDM_CLASSES = tuple(LAYOUTS)
MAX_OVERSAMPLING = 64


class OFDMFrame(NamedTuple):
    """Everything that is drawn for one frame."""

    symbols: Array  # complex64; one OFDM symbol after another, each from its lowest subcarrier up
    timing: Array  # the fraction of the first OFDM symbol that is skipped, rounded down to a sample
    carrier: Array  # cycles a sample
    phase: Array  # cycles


@dataclass(frozen=True)
class OFDMSig:
    """The ranges that OFDM frames are drawn from. Frequencies are in cycles a sample."""

    classes: tuple[str, ...] = OFDM_CLASSES
    samples: int = 1024
    oversampling: int = 2  # the inverse FFT's size over the number of subcarriers
    prefix: float = 0.25  # of the inverse FFT's size
    timing: Range = (0.0, 0.0)  # in OFDM symbols
    carrier: Range = (0.0, 0.0)
    phase: Range = (0.0, 1.0)  # in cycles

    def __post_init__(self) -> None:
        check_classes(self.classes, OFDM_CLASSES, "OFDM class")
        check_number("samples", self.samples, 1, MAX_FRAME)
        check_number("oversampling", self.oversampling, 1, MAX_OVERSAMPLING)
        check_number("prefix", self.prefix, 0, 1)
        check_range("timing", self.timing, 0, 1)
        check_range("carrier", self.carrier, -0.5, 0.5)
        check_range("phase", self.phase, 0, 1)

    @property
    def lengths(self) -> tuple[int, int]:
        return (self.samples, self.samples)

    def draw_frame(self, key: Array, label: Array) -> OFDMFrame:
        """The symbols and parameters of one frame of class `label`."""
        symbol_key, parameter_key = jax.random.split(key)
        timing, carrier, phase = jax.random.uniform(parameter_key, (3,))
        widths, alphabets = zip(*(LAYOUTS[name] for name in self.classes), strict=True)
        count = max(width * self._blocks(width) for width in widths)
        return OFDMFrame(
            symbols=draw_symbols(symbol_key, alphabets, label, count),
            timing=between(self.timing, timing),
            carrier=between(self.carrier, carrier),
            phase=between(self.phase, phase),
        )

    def modulate(self, frame: OFDMFrame, label: Array) -> Array:
        """The noise-free samples of `frame` as class `label`."""
        widths, width_of_class = np.unique([LAYOUTS[name][0] for name in self.classes], return_inverse=True)
        candidates = [self._baseband(frame, int(width)) for width in widths]
        baseband = jax.lax.select_n(jnp.asarray(width_of_class)[label], *candidates)
        rotation = phasor(frame.phase + carrier_cycles(frame.carrier, self.samples))
        return unit_power(baseband, jnp.asarray(self.samples)) * rotation

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array]:
        return self.modulate(self.draw_frame(key, label), label), jnp.asarray(self.samples)

    def _period(self, subcarriers: int) -> int:
        size = subcarriers * self.oversampling
        return size + round(self.prefix * size)

    def _blocks(self, subcarriers: int) -> int:
        """The OFDM symbols that cover a frame at any timing."""
        return -(-self.samples // self._period(subcarriers)) + 1

    def _baseband(self, frame: OFDMFrame, subcarriers: int) -> Array:
        size, period = subcarriers * self.oversampling, self._period(subcarriers)
        grid = frame.symbols[: self._blocks(subcarriers) * subcarriers].reshape(-1, subcarriers)
        # Times before 0 are the cyclic prefix.
        cycles = np.outer(np.arange(subcarriers) - subcarriers // 2, np.arange(size - period, size)) / size
        inverse_dft = np.exp(2j * np.pi * cycles).astype(np.complex64)
        stream = jnp.matmul(grid, inverse_dft, precision=jax.lax.Precision.HIGHEST).ravel()
        return jax.lax.dynamic_slice_in_dim(stream, (frame.timing * period).astype(jnp.int32), self.samples)
