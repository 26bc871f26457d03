"""Sig1024's classes as other transmitters and channels deliver them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.checks import Range, check_classes, check_number, check_range
from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, unit_power
from radmod_jax.dsp.carrier import raised_cosine
from radmod_jax.dsp.resampling import cubic, interpolate
from radmod_jax.errors import require
from radmod_jax.waveforms.constellations import CONSTELLATIONS, HIGHER_ORDERS, TONES
from radmod_jax.waveforms.general.sampler import Sampler
from radmod_jax.waveforms.single_carrier import COMMS_CLASSES, Sig1024
from radmod_jax.xla.barriers import stored

_PAPER = Sig1024()
_SYMBOLS, _POINTS = 720, 6  # in the stream that a frame is read from, and in each of its symbols
_FREQUENCIES = np.fft.fftfreq(_SYMBOLS * _POINTS, 1 / _POINTS).astype(np.float32)  # in symbol rates
_HOLD = np.fft.fft(np.ones(_POINTS) / _POINTS, _SYMBOLS * _POINTS).astype(np.complex64)
_PERIODS = (1.5, 64.0)  # samples a symbol, of the few frames that lie past a set's own range
_LONGEST_DELAY = 14  # symbols
_COLUMNS = 768  # a multiple of every alphabet's size

_STRANGE_POINTS = [
    *HIGHER_ORDERS.values(),
    *(HIGHER_ORDERS[name] for name in ("16PSK", "128QAM", "256QAM", "256QAM")),  # the hardest, more often
    *(constant_phasor(np.arange(count) / count) for count in (1, 3, 6, 32)),
    *(np.arange(count) for count in (2, 4, 8)),  # on-off and amplitude keying
    np.arange(-15, 16, 2),
    np.add.outer([-3, -1, 1, 3], [-1j, 1j]).ravel(),
    np.outer([1, 1.37 + 1.37j], 1j ** np.arange(4)).ravel(),
    np.outer([1, 2], constant_phasor(np.arange(8) / 8)).ravel(),
]
_STRANGE_TONES = [np.arange(1 - count, count, 2) for count in (3, 6, 16, 16, 32)]


class Stream(NamedTuple):
    symbols: Array  # complex64[_SYMBOLS]
    tones: Array  # their span in steps of frequency, or 0 if they key amplitude and phase
    is_staggered: Array


class Link(NamedTuple):
    """What lies between the symbols and the frame. Frequencies are in cycles a sample."""

    period: Array  # samples a symbol
    carrier: Array
    fsk_index: Array
    pulse: Array  # its spectrum at `_FREQUENCIES`
    echoes: Array  # complex64[3]
    delays: Array  # in symbols


@dataclass(frozen=True)
class Sig1024Wide:
    """Frames at any rate and carrier, with other pulses, echoes and a receiver's faults, in its own noise."""

    noisy: ClassVar[bool] = True
    samples: ClassVar[int] = _PAPER.samples
    lengths: ClassVar[tuple[int, int]] = _PAPER.lengths

    classes: tuple[str, ...] = COMMS_CLASSES
    samples_per_symbol: Range = (1.9, 20.0)
    snr_db: Range = (-15.0, 45.0)  # likeliest in the middle
    plain: float = 0.3  # the share that is drawn as Sig1024 is, evenly over `plain_snr_db`
    plain_snr_db: Range = (-21.0, 31.0)

    def __post_init__(self) -> None:
        check_classes(self.classes, COMMS_CLASSES, "communications class")
        check_range("samples_per_symbol", self.samples_per_symbol, *_PERIODS)
        check_range("snr_db", self.snr_db, -100, 200)
        check_range("plain_snr_db", self.plain_snr_db, -100, 200)
        check_number("plain", self.plain, 0, 1)

    def synthesise(self, key: Array, label: Array) -> tuple[Array, Array, Array]:
        """A frame, its length, and its SNR to the nearest 2 dB."""
        rng = Sampler(key, self.samples)
        stream = Stream(
            symbols=_picked(rng, [(CONSTELLATIONS | TONES)[name] for name in self.classes], label),
            tones=jnp.array([len(TONES.get(name, ())) for name in self.classes])[label],
            is_staggered=jnp.array([name == "OQPSK" for name in self.classes])[label],
        )
        iq, snr_db = self.frame(rng, stream)
        return iq, jnp.asarray(self.samples), 2 * jnp.round(snr_db / 2)

    def frame(self, rng: Sampler, stream: Stream) -> tuple[Array, Array]:
        """A noisy frame of those symbols, and its SNR."""
        varies = ~rng.bernoulli(self.plain)
        stream, link = stored((stream, self._link(rng, stream.tones, varies)))
        iq = _received(rng, stream, link, varies)
        varied_db = (rng.uniform(*self.snr_db) + rng.uniform(*self.snr_db)) / 2
        snr_db = jnp.where(varies, varied_db, rng.uniform(*self.plain_snr_db))
        return unit_power(iq + rng.noise * 10 ** (-snr_db / 20), jnp.asarray(self.samples)), snr_db

    def _link(self, rng: Sampler, tones: Array, varies: Array) -> Link:
        """Each part departs from the paper's on its own, so single faults are as common as several."""
        period = rng.mixture(0.06, rng.log_uniform(*_PERIODS), rng.log_uniform(*self.samples_per_symbol))
        period = rng.mixture(0.15, jnp.round(period), period)  # whole numbers fold spectral lines together
        period = rng.mixture(0.1, 8 * (1 + 0.04 * rng.uniform(-1, 1) * rng.uniform()), period)
        period = rng.mixture(0.8 * varies, period, 8)
        index = rng.mixture(0.25, 1, rng.log_uniform(0.2, 5))
        index = jnp.minimum(index, jnp.maximum(0.9 * period / jnp.maximum(tones, 1), 0.5))  # inside the band
        carrier = rng.mixture(0.12, 0, rng.uniform(-0.5, 0.5))

        rolloff = rng.mixture(0.15 * varies, rng.uniform(0.05, 1), rng.uniform(*_PAPER.rolloff))
        cosine = jnp.maximum(raised_cosine(_FREQUENCIES, rolloff), 0)
        cosine = rng.mixture(0.3 * varies, jnp.sqrt(cosine), cosine)
        blur = rng.mixture(0.25 * varies, rng.uniform(0.05, 0.45))  # GMSK's is 0.44 symbols at a BT of 0.3
        held = _HOLD * jnp.exp(-2 * (np.pi * blur * _FREQUENCIES) ** 2)
        pulse = jnp.where((tones > 0) | rng.bernoulli(0.1 * varies), held, cosine)

        first = rng.mixture(0.12, rng.uniform(0.5, 1), 0.5 * rng.uniform() ** 0.5)
        gains = jnp.append(first, rng.bernoulli(0.2) * 0.35 * rng.many(2)) * rng.bernoulli(0.6 * varies)
        delays = rng.many(3) * rng.pick((1, 2, 2, 2, 4, 4, _LONGEST_DELAY))
        return Link(
            period=period,
            carrier=rng.mixture(0.6 * varies, carrier, rng.uniform(*_PAPER.carrier)),
            fsk_index=rng.mixture(0.4 * varies, index, 0.5),
            pulse=pulse,
            echoes=gains * phasor(rng.many(3)),
            delays=delays,
        )


@dataclass(frozen=True)
class Strangers:
    """Puts frames of other modulations in place of a share of the signals, which keep their labels.

    Those labels then say nothing, so a model learns to favour no class for such frames.
    """

    share: float = 0.25

    def __post_init__(self) -> None:
        check_number("share", self.share, 0, 1)

    def __call__(self, key: Array, iq: Array, length: Array) -> tuple[Array, Array]:
        require(len(iq) == _PAPER.samples, f"strangers have {_PAPER.samples} samples, not {len(iq)}")
        rng = Sampler(key, len(iq))
        # A weak stranger looks like any weak signal, so it would teach nothing.
        strange = Sig1024Wide(COMMS_CLASSES, (1.9, 32), (-5, 40), 0.2, (0, 35)).frame(rng, _stranger(rng))[0]
        is_replaced = rng.bernoulli(self.share)
        return jnp.where(is_replaced, strange, iq), jnp.where(is_replaced, len(iq), length)


def _picked(rng: Sampler, alphabets: list[np.ndarray], which: Array) -> Array:
    table = np.stack([np.resize(points, _COLUMNS) for points in alphabets]).astype(np.complex64)
    return jnp.asarray(table)[which, (rng.fractions[:_SYMBOLS] * _COLUMNS).astype(jnp.int32)]


def _stranger(rng: Sampler) -> Stream:
    """Another alphabet, or symbols that stand for an analogue signal, OFDM, a sweep or a code."""
    k, gaussian = jnp.arange(_SYMBOLS, dtype=jnp.float32), rng.gaussian[:_SYMBOLS]
    alphabets = _STRANGE_POINTS + _STRANGE_TONES
    which = rng.integer(0, len(alphabets) - 1)
    tones = jnp.array([0] * len(_STRANGE_POINTS) + [len(each) for each in _STRANGE_TONES])[which]
    swing, slowly = rng.log_uniform(1, 8), k / rng.log_uniform(20, 1000)
    syllables = 1 + rng.mixture(0.5, rng.wave(slowly))
    held = rng.other_fractions[(k / rng.log_uniform(1, 30)).astype(jnp.int32)]  # hops, pulses and chips
    others = [
        (gaussian, 0),
        (gaussian * syllables, 0),
        (gaussian.real * syllables * rng.uniform(0.1, 0.7) + rng.bernoulli(0.8), 0),
        (phasor(k * slowly / 2), 0),
        (phasor(k / 8 + jnp.floor(4 * rng.fractions[:_SYMBOLS]) / 4), 0),  # π/4-QPSK
        (gaussian.real * syllables * swing, 8),
        (swing * (2 * held - 1), 8),
        (rng.mixture(0.5, held < rng.uniform(0.05, 0.5), phasor(held)), 0),
        (swing * rng.mixture(0.6, 2 * ((slowly + rng.uniform()) % 1) - 1, rng.wave(slowly)), 8),
    ]
    other, is_keyed = rng.integer(0, len(others) - 1), rng.bernoulli(0.65)
    symbols = jnp.stack([symbols for symbols, _ in others])[other]
    return Stream(
        jnp.where(is_keyed, _picked(rng, alphabets, which), symbols),
        jnp.where(is_keyed, tones, jnp.array([span for _, span in others])[other]),
        is_keyed & (tones == 0) & rng.bernoulli(0.05),
    )


def _received(rng: Sampler, stream: Stream, link: Link, varies: Array) -> Array:
    """One frame of unit power, before the noise."""
    wave = jnp.fft.ifft(jnp.tile(jnp.fft.fft(stream.symbols), _POINTS) * link.pulse) * _POINTS
    wave = jnp.where(stream.is_staggered, wave.real + 1j * jnp.roll(wave.imag, _POINTS // 2), wave)
    k = jnp.arange(_PAPER.samples, dtype=jnp.float32)
    paths = (k / link.period + _LONGEST_DELAY + rng.uniform() - jnp.append(0, link.delays)[:, None]) * _POINTS
    cycles = interpolate(jnp.cumsum(wave.real), paths) * link.fsk_index / (2 * _POINTS)
    arrivals = stored(jnp.where(stream.tones > 0, phasor(stored(cycles)), cubic(stored(wave), paths)))
    iq = (arrivals * jnp.append(1, link.echoes)[:, None]).sum(0)

    time, length = k / len(k), jnp.asarray(len(k))
    drift = rng.mixture(0.1 * varies, rng.log_uniform(1e-4, 5e-3) * rng.pick((-1, 1)))
    linewidth = rng.mixture(0.12 * varies, rng.log_uniform(1e-6, 3e-4))
    wander = jnp.cumsum(rng.gaussian[::-1].real) * jnp.sqrt(linewidth / np.pi)
    iq *= phasor(stored(rng.uniform() + (link.carrier + drift * (time - 1) / 2) * k + wander))
    is_sending = jnp.abs(time - rng.uniform()) < rng.mixture(0.03 * varies, rng.uniform(0.3, 0.8), 1)
    iq = unit_power(iq * is_sending, length)
    drive = power(iq) * rng.mixture(0.06 * varies, rng.log_uniform(0.1, 1.5))
    iq *= jax.lax.rsqrt(jnp.sqrt(1 + drive**2))  # Rapp's amplifier
    image, offset = (
        rng.mixture(0.07 * varies, rng.uniform(0, most)) * phasor(rng.uniform()) for most in (0.15, 0.5)
    )
    return unit_power(iq + image * iq.conj() + offset, length)
