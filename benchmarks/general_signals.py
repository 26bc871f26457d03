"""Signals for testing the general model, made with NumPy and SciPy and none of its simulator's code.

Each is a function from a random generator to noise-free samples and their bandwidth in cycles a sample.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import signal

Made = tuple[np.ndarray, float]
Maker = Callable[[Generator], Made]

BARKER = ([1, 1, 1, -1, -1, 1, -1], [1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1])


def ring(points: int, radius: float = 1.0) -> np.ndarray:
    return radius * np.exp(2j * np.pi * (np.arange(points) + 0.5) / points)


def grid(side: int, reach: float = np.inf) -> np.ndarray:
    levels = np.arange(1 - side, side, 2)
    points = (levels[:, None] + 1j * levels).ravel()
    return points[np.abs(points) < reach]


def cross(side: int) -> np.ndarray:
    points = grid(side)
    return points[np.minimum(abs(points.real), abs(points.imag)) < 2 * side / 3]


def count(rng: Generator, low: float, high: float) -> int:
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def from_frequency(frequency: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * np.cumsum(frequency))


def root_cosine(symbols: np.ndarray, period: int, rolloff: float) -> np.ndarray:
    t = np.arange(-12 * period, 12 * period + 1) / period + 1e-7
    taps = np.sin(np.pi * t * (1 - rolloff)) + 4 * rolloff * t * np.cos(np.pi * t * (1 + rolloff))
    iq = signal.upfirdn(taps / (t * (1 - (4 * rolloff * t) ** 2)), symbols, period)
    return iq[12 * period : -12 * period]


def linear(points: np.ndarray, rng: Generator, offset: bool = False) -> Made:
    period, rolloff = 2 * int(rng.integers(2, 9)), rng.uniform(0.15, 0.5)
    iq = root_cosine(rng.choice(points, count(rng, 400, 4000)), period, rolloff)
    return iq.real + 1j * np.roll(iq.imag, offset * period // 2), (1 + rolloff) / period


def fsk(tones: int, rng: Generator) -> Made:
    index = rng.choice([0.5, 1, rng.uniform(0.3, 3)])
    period = int((tones * index + 1) * rng.uniform(3, 10))
    levels = np.repeat(rng.integers(tones, size=count(rng, 150, 1500)) - (tones - 1) / 2, period)
    if rng.random() < 0.5:
        taps = signal.windows.gaussian(4 * period, 0.1325 * period / rng.uniform(0.35, 1))
        levels = signal.fftconvolve(levels, taps / taps.sum(), "same")
    return from_frequency(levels * index / period), ((tones - 1) * index + 1) / period


def ofdm(rng: Generator) -> Made:
    used = int(rng.choice([52, 72, 200, 600]))
    size = 2 ** (used.bit_length() + int(rng.integers(0, 3)))
    cells = np.zeros((max(8, 30_000 // size), size), complex)
    cells[:, np.r_[-used // 2 : 0, 1 : used // 2 + 1]] = rng.choice(grid(4), (len(cells), used))
    symbols = np.fft.ifft(cells)
    return np.hstack([symbols[:, -size // rng.choice([4, 8, 14]) :], symbols]).ravel(), used / size


def sound(rng: Generator, top: float) -> np.ndarray:
    """Band-limited noise in syllables, with a peak of 1."""
    wave = signal.sosfilt(
        signal.butter(4, [top / 10, top], "band", fs=1, output="sos"), rng.normal(size=60_000)
    )
    wave *= np.interp(np.linspace(0, 20, len(wave)), np.arange(21), rng.uniform(0.1, 1, 21))
    return wave / np.abs(wave).max()


def am(rng: Generator) -> Made:
    top = rng.uniform(0.01, 0.08)
    return 1 + rng.uniform(0.8, 1.5) * sound(rng, top) + 0j, 2 * top


def fm(rng: Generator) -> Made:
    top, index = rng.uniform(0.005, 0.02), rng.uniform(1.5, 6)
    return from_frequency(index * top * sound(rng, top)), (index + 2) * top


def ssb(rng: Generator) -> Made:
    top = rng.uniform(0.02, 0.15)
    return signal.hilbert(sound(rng, top)), top


def ook(rng: Generator) -> Made:
    period = count(rng, 8, 200)
    return np.repeat(np.r_[1, rng.integers(2, size=count(rng, 60, 400)), 1], period) + 0j, 2 / period


def ppm(rng: Generator) -> Made:
    slots, period = rng.choice([4, 8, 16]), count(rng, 6, 30)
    return np.repeat(
        np.eye(slots)[rng.integers(slots, size=count(rng, 40, 200))].ravel(), period
    ) + 0j, 2 / period


def costas(rng: Generator) -> Made:
    prime, root = [(7, 3), (11, 2), (13, 2), (17, 3), (29, 2)][rng.integers(5)]
    hops = np.array([pow(root, n, prime) for n in range(prime - 1)]) - prime / 2  # Welch's construction
    period = int(prime / rng.uniform(0.05, 0.3))
    return from_frequency(np.repeat(hops / period, period)), prime / period


def sweep(law: Callable[[np.ndarray], np.ndarray], rng: Generator) -> Made:
    band = rng.uniform(0.05, 0.4)
    time = np.linspace(-1, 1, int(count(rng, 20, 10_000) / band))
    return from_frequency(rng.choice([-1, 1]) * band / 2 * law(time)), band


def coded(phases: Callable[[Generator], np.ndarray], rng: Generator) -> Made:
    period = count(rng, 5, 24)
    return np.repeat(np.exp(2j * np.pi * phases(rng)), period), 1 / period


def _frank(rng: Generator) -> np.ndarray:
    steps = np.arange(count(rng, 4, 40))
    return np.outer(steps, steps).ravel() / len(steps)


def _quadratic(start: int, rng: Generator) -> np.ndarray:
    chip = np.arange(count(rng, 16, 1600))
    return chip**2 / (2 * len(chip)) - start * chip / 2


def overlapping(rng: Generator) -> Made:
    names = rng.choice(["BPSK", "QPSK", "2FSK", "4FSK", "FM", "16QAM"], 2, replace=False)
    (first, band), (second, other) = (KNOWN[name](rng) for name in names)
    second = signal.resample(second, int(len(second) * other / band * rng.uniform(0.7, 1.4)))
    length = min(len(first), len(second))
    second = second[:length] * from_frequency(np.full(length, band * rng.uniform(-0.4, 0.4)))
    return first[:length] / first.std() + second / second.std() * rng.uniform(0.7, 1), 1.3 * band


KNOWN: dict[str, Maker] = {
    "BPSK": partial(linear, ring(2)),
    "QPSK": partial(linear, ring(4)),
    "8PSK": partial(linear, ring(8)),
    "16PSK": partial(linear, ring(16)),
    "OQPSK": partial(linear, ring(4), offset=True),
    **{f"{tones}FSK": partial(fsk, tones) for tones in (2, 4, 8, 16)},
    "16QAM": partial(linear, grid(4)),
    "32QAM": partial(linear, grid(6, 7)),
    "64QAM": partial(linear, grid(8)),
    "128QAM": partial(linear, cross(12)),
    "256QAM": partial(linear, grid(16)),
    "16APSK": partial(linear, np.r_[ring(4), ring(12, 2.85)]),
    "32APSK": partial(linear, np.r_[ring(4), ring(12, 2.84), ring(16, 5.27)]),
    **{f"{levels}PAM": partial(linear, np.linspace(-1, 1, levels) + 0j) for levels in (4, 8)},
    "OFDM": ofdm,
    "LFM": partial(sweep, lambda time: time),
    "NLFM": partial(sweep, lambda time: np.tan(1.3 * time) / np.tan(1.3)),
    "Barker": partial(coded, lambda rng: np.array(BARKER[rng.integers(2)]) / 4),
    "Frank": partial(coded, _frank),
    "P3": partial(coded, partial(_quadratic, 0)),
    "P4": partial(coded, partial(_quadratic, 1)),
    "OOK": ook,
    "CW": lambda rng: (np.ones(count(rng, 500, 30_000), complex), 0.05),
    "AM": am,
    "FM": fm,
    "SSB": ssb,
    "Costas": costas,
}

UNSEEN: dict[str, tuple[Maker, tuple[str, ...]]] = {
    "32PSK": (partial(linear, ring(32)), ("PSK",)),
    "64FSK": (partial(fsk, 64), ("FSK",)),
    "64APSK": (partial(linear, np.r_[ring(4), ring(12, 2.4), ring(20, 4.3), ring(28, 7)]), ("APSK",)),
    "PPM": (ppm, ()),
    "two signals": (overlapping, ()),
}
"""Families that the model never trained on, each with the names other than "unknown" that are true of it."""
