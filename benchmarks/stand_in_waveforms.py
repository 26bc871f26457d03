"""Waveform families from outside the library, in NumPy, for measuring `fit` as a general learner.

A waveform is a function from a random generator to noise-free samples. `DEVELOPMENT` shaped the learner's
design; `HELD_OUT` was only ever used to measure it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.general_signals import grid, ring

Shape = Callable[[Generator, int], np.ndarray]
"""Draws that many noise-free baseband samples."""


class Family(NamedTuple):
    shapes: dict[str, Shape]
    lengths: tuple[int, int]
    carrier: tuple[float, float]
    snrs_db: tuple[float, ...]
    record: int = 0  # if set, each signal lies at a random delay in a noisy record of this length
    real: bool = False  # only the in-phase part is sampled, so the SNR is that of real signal to real noise
    hardware: bool = False  # a transmitter's and a receiver's faults are added


def draw(family: Family, seed: int, per_class: int, snr_db: float) -> tuple[list[np.ndarray], list[str]]:
    """`per_class` noisy signals of each class, and their names."""
    rng = np.random.default_rng(seed)
    names = list(family.shapes) * per_class
    signals = []
    for name in names:
        length = int(rng.integers(*family.lengths, endpoint=True))
        iq = family.shapes[name](rng, length).astype(complex)
        iq = _through_hardware(rng, iq) if family.hardware else iq
        length = len(iq)
        iq *= _turns(rng.uniform(*family.carrier) * np.arange(length) + rng.uniform())
        iq /= np.sqrt(np.mean(np.abs(iq) ** 2))
        if family.record:
            delay = rng.integers(family.record - length)
            iq = np.pad(iq, (delay, family.record - length - delay))
        noise = rng.normal(size=(len(iq), 2)) @ [1, 1j] * np.sqrt(0.5 * 10 ** (-snr_db / 10))
        noisy = (iq + noise).astype(np.complex64)
        signals.append(noisy.real if family.real else noisy)
    return signals, names


def _through_hardware(rng: Generator, iq: np.ndarray) -> np.ndarray:
    """Loose edges, a filter, an echo, a drifting carrier and phase noise."""
    iq = np.pad(iq, rng.integers(len(iq) // 12, size=2))
    iq = signal.lfilter(*signal.butter(4, rng.uniform(0.08, 0.2), fs=1), iq)
    iq += rng.uniform(0, 0.4) * _turns(rng.uniform(size=1)) * np.roll(iq, rng.integers(1, 12))
    drift = rng.normal(0, 0.2) * np.linspace(-1, 1, len(iq)) ** 2
    return iq * _turns(drift + np.cumsum(rng.normal(0, 0.001, len(iq))))


def _turns(cycles: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * cycles)


def _stretch(values: Sequence, length: int) -> np.ndarray:
    return np.asarray(values)[np.arange(length) * len(values) // length]


def sweep(law: Callable[[np.ndarray], np.ndarray], bandwidth: tuple[float, float]) -> Shape:
    """A pulse whose frequency is `law` (from 0 to 1) of the time (from 0 to 1), times a drawn bandwidth."""
    return lambda rng, n: _turns(np.cumsum((law(np.arange(n) / n) - 0.5) * rng.uniform(*bandwidth)))


def hops(order: Sequence[int], bandwidth: tuple[float, float]) -> Shape:
    return sweep(lambda u: _stretch(order, len(u)) / max(order), bandwidth)


def code(*variants: Sequence[float]) -> Shape:
    """A pulse filled by one of these phase codes, in cycles."""
    return lambda rng, n: _turns(_stretch(variants[rng.integers(len(variants))], n))


def _zadoff_chu(root: int, chips: int) -> np.ndarray:
    return root * np.arange(chips) * np.arange(1, chips + 1) / (2 * chips)


def _random_code(seed: int, chips: int, phases: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(phases, size=chips) / phases


def _root_raised_cosine(symbols: np.ndarray, rng: Generator, n: int, period: float) -> np.ndarray:
    """Shapes the symbols in frequency, which allows a fractional period and timing."""
    roll_off = rng.uniform(0.2, 0.5)
    harmonics = np.fft.fftfreq(round(len(symbols) * period), 1 / round(len(symbols) * period)).round()
    rate = harmonics / len(symbols)
    gain = np.cos(np.pi / 2 * np.clip((np.abs(rate) - (1 - roll_off) / 2) / roll_off, 0, 1))
    spectrum = np.fft.fft(symbols)[harmonics.astype(int) % len(symbols)]
    return np.fft.ifft(spectrum * gain * _turns(rate * rng.uniform()))[:n]


def linear(points: np.ndarray, period: tuple[float, float], twist: float = 0) -> Shape:
    """Random symbols from `points`, each turned `twist` cycles further than the last."""

    def shape(rng: Generator, n: int) -> np.ndarray:
        samples = rng.uniform(*period)
        count = int(n / samples) + 8
        symbols = rng.choice(points, count) * _turns(twist * np.arange(count))
        return _root_raised_cosine(symbols, rng, n, samples)

    return shape


def rings(*layout: tuple[int, float]) -> np.ndarray:
    """A constellation from `(points, radius)` pairs."""
    return np.concatenate([ring(count, radius) for count, radius in layout])


def fsk(tones: int, index: float, period: tuple[float, float], gaussian_bt: float = 0) -> Shape:
    def shape(rng: Generator, n: int) -> np.ndarray:
        samples = rng.uniform(*period)
        symbols = rng.integers(tones, size=int(n / samples) + 2) - (tones - 1) / 2
        frequency = symbols[(np.arange(n) / samples + rng.uniform()).astype(int)] * index / samples
        if gaussian_bt:
            window = signal.windows.gaussian(65, samples * np.sqrt(np.log(2)) / (2 * np.pi * gaussian_bt))
            frequency = signal.convolve(frequency, window / window.sum(), "same")
        return _turns(np.cumsum(frequency))

    return shape


def analogue(modulate: Callable[[np.ndarray], np.ndarray]) -> Shape:
    """`modulate` applied to low-pass noise of unit power."""

    def shape(rng: Generator, n: int) -> np.ndarray:
        taps = signal.firwin(101, rng.uniform(0.02, 0.06), fs=1)
        message = signal.convolve(rng.normal(size=n + 100), taps, "valid")
        return modulate(message / message.std())

    return shape


def ofdm(size: int, used: int, prefix: int) -> Shape:
    def shape(rng: Generator, n: int) -> np.ndarray:
        cells = np.zeros((n // size + 2, size), complex)
        cells[:, np.arange(used) - used // 2] = rng.choice(grid(2), (len(cells), used))
        stream = np.pad(np.fft.ifft(cells), ((0, 0), (prefix, 0)), "wrap").ravel()
        return stream[rng.integers(size) :][:n]

    return shape


_WIDE, _NARROW = (0.08, 0.16), (0.04, 0.09)
_PULSES = {
    "costas7a": hops((3, 6, 0, 5, 4, 1, 2), _WIDE),
    "costas7b": hops((2, 1, 5, 3, 4, 0, 6), _WIDE),
    "stepped": hops(range(6), _WIDE),
    "chirp": sweep(lambda u: u, _WIDE),
    "triangle": sweep(lambda u: 1 - np.abs(2 * u - 1), _WIDE),
    "sine": sweep(lambda u: 0.5 + 0.5 * np.sin(4 * np.pi * u), _WIDE),
    "zadoff-chu": code(_zadoff_chu(3, 31), _zadoff_chu(3, 23)),
    "binary31": code(_random_code(1, 31, 2)),
    "binary31b": code(_random_code(2, 31, 2)),
    "quadriphase": code(_random_code(3, 20, 4), _random_code(4, 28, 4)),
}
_OTHER_PULSES = {
    "costas10": hops((1, 3, 7, 4, 9, 8, 6, 2, 5, 0), _NARROW),
    "costas6": hops((2, 1, 5, 3, 4, 0), _NARROW),
    "down-steps": hops(range(7, -1, -1), _NARROW),
    "hyperbolic": sweep(lambda u: 2 / (1 + u) - 1, _NARROW),
    "tangent": sweep(lambda u: 0.5 + np.tan(2.4 * (u - 0.5)) / 5.2, _NARROW),
    "sawtooth": sweep(lambda u: 2 * u % 1, _NARROW),
    "binary63": code(_random_code(5, 63, 2)),
    "three-phase": code(*(_random_code(6, chips, 3) for chips in (13, 19, 26))),
    "zadoff-chu": code(_zadoff_chu(5, 37), _zadoff_chu(2, 17)),
    "tone": code([0]),
}


def _square_codes(phase: Callable[[np.ndarray, np.ndarray, int], np.ndarray], orders=(6, 7, 8)) -> Shape:
    """Codes of M² chips, whose `phase` in cycles depends on the step, the place within it, and M."""
    return code(*(phase(*np.divmod(np.arange(order**2), order), order) for order in orders))


def _polytime(phase: Callable[[Generator, np.ndarray], np.ndarray]) -> Shape:
    """A `phase` in cycles, of the time from 0 to 1, rounded down to two states."""
    return lambda rng, n: _turns(np.floor(2 * phase(rng, np.arange(n) / n)) / 2)


def _segments(slope: Callable[[np.ndarray, int], np.ndarray]) -> Shape:
    def phase(rng: Generator, u: np.ndarray) -> np.ndarray:
        count = rng.integers(4, 7)
        return (count * u % 1) * slope(np.floor(count * u), count)

    return _polytime(phase)


def _either_way(shape: Shape) -> Shape:
    return lambda rng, n: shape(rng, n) ** rng.choice([1, -1])


_BARKER = ("+++--+-", "+++---+--+-", "+++++--++-+-+")
_LPI_BAND = (0.05, 0.1)
_LPI = {
    "LFM": _either_way(sweep(lambda u: u, _LPI_BAND)),
    "NLFM": _either_way(sweep(lambda u: (2 * u - 1) ** 2, _LPI_BAND)),
    "Barker": code(*([(sign == "-") / 2 for sign in signs] for signs in _BARKER)),
    "Frank": _square_codes(lambda j, i, m: i * j / m),
    "P1": _square_codes(lambda j, i, m: (2 * j + 1 - m) * (j * m + i) / (2 * m)),
    "P2": _square_codes(lambda j, i, m: -(2 * i + 1 - m) * (2 * j + 1 - m) / (4 * m), (6, 8)),
    "P3": _square_codes(lambda j, i, m: (j * m + i) ** 2 / (2 * m**2)),
    "P4": _square_codes(lambda j, i, m: (j * m + i) * ((j * m + i) / m**2 - 1) / 2),
    "T1": _segments(lambda segment, count: segment),
    "T2": _segments(lambda segment, count: segment - (count - 1) / 2),
    "T3": _polytime(lambda rng, u: rng.uniform(*_LPI_BAND) * len(u) * u**2 / 2),
    "T4": _polytime(lambda rng, u: rng.uniform(*_LPI_BAND) * len(u) * (u**2 - u) / 2),
}
_FAST, _SLOW = (4, 6), (7, 12)

DEVELOPMENT = {
    "pulses": Family(_PULSES, (300, 700), (-0.3, 0.3), (-5, 5)),
    "real-pulses": Family(_LPI, (512, 1024), (0.1, 0.35), (-4,), real=True),
    "hardware-pulses": Family(_LPI, (512, 1024), (-0.2, 0.2), (-4,), hardware=True),
    "delayed-pulses": Family(_PULSES, (300, 600), (-0.3, 0.3), (-5, 5), record=1024),
    "streams": Family(
        {
            "OOK": linear(np.arange(2), _FAST),
            "4ASK": linear(np.arange(4), _FAST),
            "BPSK": linear(ring(2), _FAST),
            "QPSK": linear(ring(4), _FAST),
            "8PSK": linear(ring(8), _FAST),
            "16APSK": linear(rings((4, 1), (12, 2.6)), _FAST),
            "16QAM": linear(grid(4), _FAST),
            "GMSK": fsk(2, 0.5, _FAST, 0.3),
            "2FSK": fsk(2, 1, _FAST),
            "AM": analogue(lambda message: 1 + 0.4 * message),
            "FM": analogue(lambda message: _turns(0.04 * np.cumsum(message))),
            "OFDM": ofdm(64, 16, 16),
        },
        (1024, 1024),
        (-0.1, 0.1),
        (0, 10),
    ),
}
HELD_OUT = {
    "other-pulses": Family(_OTHER_PULSES, (600, 1500), (0.05, 0.4), (-8, 0)),
    "other-delayed": Family(_OTHER_PULSES, (700, 1000), (-0.2, 0.2), (-5, 5), record=1500),
    "other-streams": Family(
        {
            "pi/2-BPSK": linear(ring(2), _SLOW, twist=1 / 4),
            "pi/4-QPSK": linear(ring(4), _SLOW, twist=1 / 8),
            "16PSK": linear(ring(16), _SLOW),
            "star-8QAM": linear(rings((4, 1), (4, 2.4)), _SLOW),
            "32APSK": linear(rings((4, 1), (12, 2.8), (16, 5.3)), _SLOW),
            "MSK": fsk(2, 0.5, _SLOW),
            "GFSK": fsk(2, 0.32, _SLOW, 0.5),
            "4GFSK": fsk(4, 0.5, _SLOW, 0.5),
            "DSB": analogue(lambda message: message),
            "SSB": analogue(signal.hilbert),
            "OFDM128": ofdm(128, 20, 32),
            "OFDM256": ofdm(256, 40, 32),
        },
        (1500, 3000),
        (-0.2, 0.2),
        (0, 10),
    ),
}
