"""Sets with RadioML's classes, sizes and kind of channel. They are not RadioML, nor made by its code."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_classes, check_number, check_range
from radmod_jax.dsp.arithmetic import phasor, unit_power
from radmod_jax.dsp.mixers import carrier_cycles
from radmod_jax.errors import require
from radmod_jax.waveforms.channel import time_scaled
from radmod_jax.waveforms.constellations import CONSTELLATIONS, HIGHER_ORDERS, RADIOML_ONLY
from radmod_jax.waveforms.random_bits import uniform_pairs
from radmod_jax.waveforms.signals import MAX_FRAME, between, complex_normal

RADIOML_2016_CLASSES = (
    "8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM",
)  # fmt: skip
# The order of the one-hot columns. The classes.txt shipped with the set has another, wrong one.
RADIOML_2018_CLASSES = (
    "OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK", "128APSK",
    "16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC",
    "FM", "GMSK", "OQPSK",
)  # fmt: skip

_PULSES = ("root raised cosine", "rectangle", "Gaussian")
_GAUSSIAN_BT = 0.35
_MARGIN = 32  # samples on each side, which hold the channel's transients
_UNSEEN = 384  # samples by which the message's period outlasts a frame


class _Scheme(NamedTuple):
    """How a class turns its message into a signal."""

    alphabet: str | None = None
    pulse: int = 0  # an index into _PULSES
    stagger: float = 0.0  # Q's delay, in symbols
    fsk_index: float = 0.0
    analogue: bool = False
    one_sideband: bool = False
    carrier: float = 0.0  # its amplitude, beside a message whose full scale is 1
    deviation: float = 0.0  # of FM at full scale, in cycles a sample


_AM, _SSB = _Scheme(analogue=True), _Scheme(analogue=True, one_sideband=True)
_ALPHABETS = CONSTELLATIONS | HIGHER_ORDERS | RADIOML_ONLY
_SCHEMES = {name: _Scheme(name) for name in RADIOML_2018_CLASSES if name in _ALPHABETS} | {
    "PAM4": _Scheme("4PAM"),
    "QAM16": _Scheme("16QAM"),
    "QAM64": _Scheme("64QAM"),
    "OQPSK": _Scheme("QPSK", stagger=0.5),
    "CPFSK": _Scheme(pulse=1, fsk_index=0.5),
    "GFSK": _Scheme(pulse=2, fsk_index=0.25),
    "GMSK": _Scheme(pulse=2, fsk_index=0.5),
    "AM-DSB-SC": _AM,
    "AM-SSB-WC": _SSB._replace(carrier=1.0),
    **dict.fromkeys(("AM-DSB", "AM-DSB-WC"), _AM._replace(carrier=1.0)),
    **dict.fromkeys(("AM-SSB", "AM-SSB-SC"), _SSB),
    **dict.fromkeys(("WBFM", "FM"), _AM._replace(deviation=0.34)),
}


@dataclass(frozen=True)
class RadioMLStyle:
    """In the style of RadioML 2016.10a. Frequencies are in cycles a sample."""

    classes: tuple[str, ...] = RADIOML_2016_CLASSES
    samples: int = 128
    samples_per_symbol: int = 8
    rolloff: Range = (0.35, 0.35)
    loudness_db: Range = (-40.0, -10.0)  # the sound's RMS, over full scale
    audio_band: Range = (0.004, 0.02)  # where the sound's spectrum starts to fall
    carrier: Range = (-2.5e-3, 2.5e-3)
    carrier_walk: float = 5e-8  # the standard deviation of the carrier's step at each sample
    clock_ppm: Range = (-250.0, 250.0)
    path_delays: tuple[float, ...] = (0.0, 0.9, 1.7)  # in samples
    path_gains: tuple[float, ...] = (1.0, 0.8, 0.3)  # RMS amplitudes
    rician_k: float = 4.0  # each path's steady power over its scattered power

    def __post_init__(self) -> None:
        check_classes(self.classes, list(_SCHEMES), "RadioML class")
        check_number("samples", self.samples, 1, MAX_FRAME)
        check_number("samples_per_symbol", self.samples_per_symbol, 2, 64)
        check_range("rolloff", self.rolloff, 0.01, 1)
        check_range("loudness_db", self.loudness_db, -100, 0)
        check_range("audio_band", self.audio_band, 1e-3, 0.5)
        check_range("carrier", self.carrier, -0.5, 0.5)
        check_number("carrier_walk", self.carrier_walk, 0, 0.1)
        most_ppm = min(1e6 * _MARGIN / 4 / self.samples, 1e4)  # so that the slip stays within the margin
        check_range("clock_ppm", self.clock_ppm, -most_ppm, most_ppm)
        check_number("rician_k", self.rician_k, 0, 1e9)
        require(
            0 < len(self.path_delays) == len(self.path_gains) and min(self.path_gains) > 0,
            "path_delays and path_gains must have one entry a path, and the gains must be positive",
        )
        for delay in self.path_delays:
            check_number("path_delays", delay, 0, _MARGIN // 2)

    @property
    def lengths(self) -> tuple[int, int]:
        return (self.samples, self.samples)

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array]:
        message_key, channel_key = jax.random.split(key)
        length = jnp.asarray(self.samples)
        return unit_power(self._received(channel_key, self._sent(message_key, label)), length), length

    def _sent(self, key: Array, label: Array) -> Array:
        """A frame and its margins. Messages are periodic, so that each filter is a product of spectra."""
        schemes, rate = [_SCHEMES[name] for name in self.classes], self.samples_per_symbol
        numbers = (each._replace(alphabet=None) for each in schemes)
        scheme = jax.tree.map(lambda *values: jnp.asarray(np.array(values))[label], *numbers)
        count = -(-(self.samples + _UNSEEN) // rate)
        frequency = np.fft.fftfreq(count * rate).astype(np.float32)
        draw_key, sound_key = jax.random.split(key)
        picks, fractions = uniform_pairs(draw_key, count)
        timing, rolloff, loudness, band = fractions[:4]

        alphabets = [_ALPHABETS[each.alphabet or "BPSK"] for each in schemes]
        table = np.stack([np.resize(each, 256) for each in alphabets]).astype(np.complex64)
        size = jnp.asarray([len(each) for each in alphabets])[label]
        symbols = jnp.asarray(table)[label, (picks * size).astype(jnp.int32) % size]
        i, q = jnp.tile(jnp.fft.fft(jnp.stack([symbols.real, symbols.imag])), rate)
        per_symbol = frequency * rate
        keyed = (i + 1j * q * phasor(-scheme.stagger * per_symbol)) * phasor(-timing * per_symbol)
        keyed *= rate * _pulse_spectra(per_symbol, between(self.rolloff, rolloff))[scheme.pulse]

        corner = between(self.audio_band, band)
        response = (frequency > 0) * jax.lax.rsqrt(1 + (frequency / corner) ** 6)
        level = 10 ** (between(self.loudness_db, loudness) / 20) * len(frequency)
        sound = complex_normal(sound_key, len(frequency), 2 * level**2 / (response**2).sum()) * response

        message = jnp.fft.ifft(jnp.where(scheme.analogue, sound, keyed))[: self.samples + 2 * _MARGIN]
        message = jnp.where(scheme.analogue & ~scheme.one_sideband, message.real, message)
        deviation = scheme.deviation + scheme.fsk_index / (2 * rate)
        return jnp.where(
            deviation > 0, phasor(deviation * jnp.cumsum(message.real)), message + scheme.carrier
        )

    def _received(self, key: Array, iq: Array) -> Array:
        """The fading is steady within a frame, as it is at RadioML's Doppler shift of 1 Hz."""
        draw_key, normal_key = jax.random.split(key)
        paths = len(self.path_gains)
        draws = uniform_pairs(draw_key, 2 + paths)[0]
        carrier, clock = draws[:2]
        scattered, steps = jnp.split(complex_normal(normal_key, paths + self.samples), [paths])
        gains = jnp.asarray(self.path_gains) * (self.rician_k**0.5 * phasor(draws[2:]) + scattered)
        delays = np.exp(-2j * np.pi * np.outer(self.path_delays, np.fft.fftfreq(len(iq))))
        faded = jnp.fft.ifft(jnp.fft.fft(iq) * (gains[:, None] * delays.astype(np.complex64)).sum(0))
        frame = time_scaled(faded, between(self.clock_ppm, clock) * 1e-6)[_MARGIN:-_MARGIN]
        walk = jnp.cumsum(jnp.cumsum(steps.real * 2**0.5 * self.carrier_walk))
        return frame * phasor(carrier_cycles(between(self.carrier, carrier), self.samples) + walk)


@dataclass(frozen=True)
class RadioMLStyle1024(RadioMLStyle):
    """In the style of RadioML 2018.01a."""

    classes: tuple[str, ...] = RADIOML_2018_CLASSES
    samples: int = 1024
    rolloff: Range = (0.1, 0.4)
    carrier: Range = (-2.5e-4, 2.5e-4)


def _pulse_spectra(frequency: np.ndarray, rolloff: Array) -> Array:
    """Those of `_PULSES`, at frequencies in cycles a symbol."""
    into_skirt = jnp.clip((np.abs(frequency) - 0.5) / rolloff + 0.5, 0, 1)
    rectangle = np.sinc(frequency)
    gaussian = rectangle * 0.5 ** ((frequency / _GAUSSIAN_BT) ** 2 / 2)
    return jnp.stack([phasor(into_skirt / 4).real, rectangle, gaussian])
