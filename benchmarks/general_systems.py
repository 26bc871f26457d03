"""Common radio systems, built from their published air interfaces with none of the simulator's code."""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.general_signals import Made, Maker, count, from_frequency, grid, ring, root_cosine, sound


def _bits(rng: Generator, low: int, high: int) -> np.ndarray:
    return rng.integers(2, size=count(rng, low, high))


def _packet(rng: Generator, preamble: int, low: int, high: int) -> np.ndarray:
    """Levels of ±1: alternating, then random."""
    return 2.0 * np.r_[np.arange(preamble) % 2, _bits(rng, low, high)] - 1


def _keyed(levels: np.ndarray, index: float, bt: float, rng: Generator) -> Made:
    """FSK whose levels are odd whole numbers."""
    cycles = index * np.abs(levels).max() + 1
    period = int(cycles * rng.uniform(3, 10))
    taps = signal.windows.gaussian(4 * period + 1, 0.1325 * period / bt)
    frequency = signal.fftconvolve(np.repeat(levels, period), taps / taps.sum(), "same")
    return from_frequency(frequency * index / 2 / period), cycles / period


def _shaped(symbols: np.ndarray, rolloff: float, rng: Generator) -> Made:
    period = int(rng.integers(2, 12))
    return root_cosine(symbols, period, rolloff), (1 + rolloff) / period


def _held(chips: np.ndarray, rng: Generator) -> Made:
    period = count(rng, 8, 120)
    return np.repeat(chips, period) + 0j, 2 / period


def _tones(tones: int, symbols: int, bt: float, rng: Generator) -> Made:
    return _keyed(2.0 * rng.integers(tones, size=symbols) - tones + 1, 1, bt, rng)


def c4fm(rng: Generator) -> Made:
    levels = root_cosine(rng.choice([-3.0, -1, 1, 3], count(rng, 400, 4000)), 20, 0.2).real
    return from_frequency(levels / levels.std() * 5**0.5 * 600 / 96_000), 8 / 96


def afsk(rng: Generator) -> Made:
    """Tones of 1,200 and 2,200 Hz on an FM carrier."""
    tone = np.repeat(np.where(_bits(rng, 400, 1500), 1200, 2200), 40)
    return from_frequency(rng.uniform(2000, 3500) / 48_000 * from_frequency(tone / 48_000).real), 10 / 48


def broadcast_fm(rng: Generator) -> Made:
    """Stereo with its pilot, at 1 MS/s."""
    pilot = 2 * np.pi * 0.019 * np.arange(60_000)
    both, difference = (sound(rng, rng.uniform(0.002, 0.012)) for _ in range(2))
    audio = np.tanh(rng.uniform(0.5, 4) * both) * 0.7 + 0.3 * difference * np.sin(2 * pilot)
    return from_frequency(0.075 * (audio + 0.09 * np.sin(pilot))), 0.18


def voice(rng: Generator) -> np.ndarray:
    """Voiced syllables and pauses at 24 kS/s, with a peak of 1."""
    syllables = []
    for _ in range(10):
        length = int(rng.integers(3000, 7000))
        pitch = np.linspace(*rng.uniform(90, 220, 2), length) / 24_000
        wave = np.diff(np.floor(np.cumsum(pitch)), prepend=0)
        for low, high in ((300, 800), (900, 2400)):
            wave = signal.lfilter(*signal.iirpeak(rng.uniform(low, high), 4, 24_000), wave)
        syllables += [wave / np.abs(wave).max() * np.hanning(length), np.zeros(rng.integers(3000))]
    band = signal.butter(4, [300, 3000], "band", fs=24_000, output="sos")
    speech = signal.sosfilt(band, np.concatenate(syllables))
    return speech / np.abs(speech).max()


def voice_fm(rng: Generator) -> Made:
    speech = voice(rng)
    squelch_tone = rng.choice([0, 400]) * np.sin(2 * np.pi * 100 / 24_000 * np.arange(len(speech)))
    return from_frequency((rng.uniform(2000, 4500) * speech + squelch_tone) / 24_000), 0.3


def remote_control(rng: Generator) -> Made:
    """A pulse-width word, sent several times."""
    word = np.r_[np.where(_bits(rng, 24, 40)[:, None], [1, 1, 1, 0], [1, 0, 0, 0]).ravel(), 1, np.zeros(31)]
    return _held(np.tile(word, rng.integers(1, 6)), rng)


def weather_sensor(rng: Generator) -> Made:
    """Short pulses, with a bit in each gap's length."""
    return _held(np.concatenate([np.eye(5 + 4 * bit)[0] for bit in _bits(rng, 36, 120)]), rng)


def manchester(rng: Generator) -> Made:
    return _held(np.where(_bits(rng, 60, 200)[:, None], [1, 0], [0, 1]).ravel(), rng)


def morse(rng: Generator) -> Made:
    marks = ([1, 0], [1, 1, 1, 0], [1, 0, 0, 0], [1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 0])
    return _held(np.concatenate([marks[mark] for mark in rng.integers(5, size=count(rng, 20, 100))]), rng)


def lora(rng: Generator, spreading: int | None = None) -> Made:
    """Eight plain chirps, two and a quarter reversed, then chirps that start anywhere."""
    chips, period = 2 ** (spreading or int(rng.integers(7, 11))), int(rng.integers(2, 9))
    ramp = np.linspace(-0.5, 0.5, chips * period, endpoint=False) / period
    data = [np.roll(ramp, period * shift) for shift in rng.integers(chips, size=rng.integers(15, 40))]
    return from_frequency(
        np.concatenate([*[ramp] * 8, -ramp, -ramp, -ramp[: len(ramp) // 4], *data])
    ), 1 / period


def tetra(rng: Generator) -> Made:
    return _shaped(np.cumprod(rng.choice(ring(4), count(rng, 255, 4000))), 0.35, rng)


def psk31(rng: Generator) -> Made:
    period = int(rng.integers(8, 40))
    return signal.upfirdn(np.hanning(2 * period + 1), _packet(rng, 32, 150, 600), period) + 0j, 1.5 / period


def multicarrier(size: int, used: int, prefix: int, load: float, rng: Generator) -> Made:
    """OFDM with QPSK cells. Blocks of 12 carriers are idle but for pilots, except a share `load`."""
    cells = rng.choice(ring(4), (max(6, 60_000 // size), used))
    busy = (rng.random((len(cells) // 14 + 1, used // 12 + 1)) < load).repeat(14, 0).repeat(12, 1)
    pilots = np.isin(np.arange(len(cells)) % 7, (0, 4))[:, None] & (np.arange(used) % 6 == 0)
    symbols = np.fft.ifft(cells * (busy[: len(cells), :used] | pilots), size)
    symbols *= np.exp(-2j * np.pi * (used // 2) / size * np.arange(size))
    return np.hstack([symbols[:, -prefix:], symbols]).ravel(), used / size


SYSTEMS: dict[str, tuple[Maker, tuple[str, ...]]] = {
    "POCSAG": (
        lambda rng: _keyed(_packet(rng, 576, 544, 1700), rng.choice([3.75, 7.5, 17.6]), 1.5, rng),
        ("2FSK",),
    ),
    "ISM FSK": (lambda rng: _keyed(_packet(rng, 32, 60, 200), count(rng, 2, 30), 4, rng), ("2FSK",)),
    "AIS": (lambda rng: _keyed(_packet(rng, 24, 220, 230), 0.5, 0.4, rng), ("2FSK",)),
    "Bluetooth": (lambda rng: _keyed(_packet(rng, 4, 120, 2800), 0.32, 0.5, rng), ("2FSK",)),
    "GSM": (lambda rng: _keyed(_packet(rng, 0, 148, 149), 0.5, 0.3, rng), ("2FSK",)),
    "RTTY": (lambda rng: _keyed(_packet(rng, 0, 100, 600), rng.choice([3.74, 9]), 3, rng), ("2FSK",)),
    "P25": (c4fm, ("4FSK",)),
    "WSPR": (partial(_tones, 4, 162, 10), ("4FSK",)),
    "FT8": (partial(_tones, 8, 79, 2), ("8FSK",)),
    "APRS": (afsk, ("FM", "2FSK")),
    "broadcast FM": (broadcast_fm, ("FM",)),
    "voice FM": (voice_fm, ("FM",)),
    "voice AM": (lambda rng: (1 + 0.9 * voice(rng) + 0j, 0.25), ("AM",)),
    "remote control": (remote_control, ("OOK",)),
    "weather sensor": (weather_sensor, ("OOK",)),
    "Manchester": (manchester, ("OOK",)),
    "Morse": (morse, ("OOK", "CW")),
    "LoRa": (lora, ("CSS",)),
    "TETRA": (tetra, ("QPSK",)),
    "PSK31": (psk31, ("BPSK",)),
    "DVB-S": (lambda rng: _shaped(rng.choice(ring(4), 10_000), 0.35, rng), ("QPSK",)),
    "cable QAM": (lambda rng: _shaped(rng.choice(grid(8), 10_000), 0.15, rng), ("64QAM",)),
    "LTE": (lambda rng: multicarrier(1024, 600, 72, rng.uniform(0.1, 1), rng), ("OFDM",)),
    "DAB": (partial(multicarrier, 2048, 1536, 504, 1), ("OFDM",)),
    "DVB-T 8K": (partial(multicarrier, 8192, 6817, 1024, 1), ("OFDM",)),
}
"""Each system, with the names that are true of it."""
