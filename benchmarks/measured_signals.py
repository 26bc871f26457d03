"""Signals with known parameters, made with NumPy and SciPy. Rates are per sample, and times in samples."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from benchmarks.general_signals import BARKER, count, from_frequency, grid, ring, root_cosine


class Known(NamedTuple):
    label: str
    iq: np.ndarray
    band: float  # in which the SNR is counted
    truth: dict[str, Any]


CONSTELLATIONS = {
    **{name: ring(points) for name, points in {"BPSK": 2, "QPSK": 4, "8PSK": 8, "16PSK": 16}.items()},
    **{f"{side**2}QAM": grid(side) for side in (4, 8, 16)},
    "32QAM": grid(6, 7),
    "16APSK": np.r_[ring(4), ring(12, 2.7)],
    "32APSK": np.r_[ring(4), ring(12, 2.8), ring(16, 5.3)],
    **{f"{levels}PAM": np.linspace(-1, 1, levels) + 0j for levels in (4, 8)},
}


def held(values: np.ndarray, period: float) -> np.ndarray:
    """Each value for `period` samples. A sample that an edge falls in is the mean of both sides."""
    times = np.arange(int(len(values) * period) + 1) / period
    return np.diff(np.interp(times, np.arange(len(values) + 1), np.r_[0, np.cumsum(values)])) * period


def linear(rng: Generator, offset: bool = False, square: bool = False) -> Known:
    label = "OQPSK" if offset else str(rng.choice(list(CONSTELLATIONS)))
    symbols = rng.choice(CONSTELLATIONS.get(label, ring(4)), count(rng, 400, 6000))
    period, excess = 2 * int(rng.integers(2, 9)), rng.uniform(0.1, 0.5 if rng.random() < 0.8 else 1)
    iq = np.repeat(symbols, period) if square else root_cosine(symbols, period, excess)
    iq = iq.real + 1j * np.roll(iq.imag, offset * period // 2)
    truth = {"symbol_rate": 1 / period, "roll_off": None if square else excess}
    return Known(label, iq, (2 if square else 1 + excess) / period, truth)


def keyed(levels: np.ndarray, tones: int, index: float, period: float, bt: float | None = None) -> Known:
    course = held(levels - (tones - 1) / 2, period)
    if bt:
        course = ndimage.gaussian_filter1d(course, 0.1325 * period / bt)
    spacing = index / period
    truth = {"symbol_rate": 1 / period, "tone_spacing": spacing, "deviation": spacing * (tones - 1) / 2}
    return Known(f"{tones}FSK", from_frequency(course * spacing), (tones - 1) * spacing + 1 / period, truth)


def manchester(bits: np.ndarray) -> np.ndarray:
    return np.c_[bits, 1 - bits].ravel()


def fsk(
    rng: Generator,
    indices: tuple[float, float],
    orders: tuple[int, ...] = (2,),
    code: str = "",
    bt: float = 0,
) -> Known:
    tones, index = int(rng.choice(orders)), np.exp(rng.uniform(*np.log(indices)))
    period = ((tones - 1) * index + 1) * rng.uniform(3, 10)
    levels = rng.integers(tones, size=max(100, min(count(rng, 200, 3000), int(2e5 / period))))
    if code == "Manchester":
        levels = manchester(levels[::2])
    elif code == "repeated":
        levels = np.resize(np.r_[[0, 1] * 4, [0] * 12, levels[: count(rng, 24, 100)]], 2 * len(levels))
    return keyed(levels, tones, index, period, bt or (rng.uniform(0.3, 1) if rng.random() < 0.5 else None))


def rtty(rng: Generator) -> Known:
    """A start bit, five of data and one and a half stop bits, with 170 to 850 Hz at 45 to 75 Bd."""
    index = rng.choice([170 / 45.45, 450 / 50, 850 / 75, 170 / 75])
    halves = [np.r_[0, 0, np.repeat(rng.integers(2, size=5), 2), 1, 1, 1] for _ in range(count(rng, 25, 150))]
    half = keyed(np.concatenate(halves), 2, index / 2, (index + 1) * rng.uniform(2, 5))
    rate = half.truth["symbol_rate"] / 2
    return half._replace(band=half.band - rate, truth=half.truth | {"symbol_rate": rate})


def ook(rng: Generator, code: str = "") -> Known:
    bits, period = rng.integers(2, size=count(rng, 60, 500)), rng.uniform(8, 60)
    chips, widths = {
        "": (np.r_[1, bits, bits[::-1], 1], None),
        "Manchester": (manchester(bits), ((1, 2), (1, 2))),
        "width": (np.c_[bits * 0 + 1, bits, bits, bits * 0].ravel(), ((1, 3), (1, 3))),
        "position": (np.concatenate([[1] + [0] * (2 + 2 * bit) for bit in bits]), ((1,), (2, 4))),
    }[code]
    truth: dict[str, Any] = {"symbol_rate": 1 / period}
    for name, each in zip(("pulse_widths", "gap_widths"), widths or (), strict=False):
        truth[name] = tuple(period * np.array(each))
    return Known("OOK", held(chips, period) + 0j, 2 / period, truth)


def ofdm(rng: Generator) -> Known:
    used = int(rng.choice([52, 72, 200, 600]))
    size = 2 ** (used.bit_length() + int(rng.integers(0, 3)))
    prefix = size // int(rng.choice([4, 8, 14]))
    cells = np.zeros((count(rng, 12, 60), size), complex)
    cells[:, np.r_[-used // 2 : 0, 1 : used // 2 + 1]] = rng.choice(grid(4), (len(cells), used))
    symbols = np.fft.ifft(cells)
    truth = {"symbol_rate": 1 / (size + prefix), "subcarrier_spacing": 1 / size, "prefix_length": prefix}
    return Known("OFDM", np.hstack([symbols[:, -prefix:], symbols]).ravel(), used / size, truth)


def lfm(rng: Generator) -> Known:
    band = rng.uniform(0.05, 0.4)
    length, sign = int(count(rng, 30, 5000) / band), rng.choice([-1, 1])
    course = np.tile(sign * band * (np.arange(length) / length - 0.5), rng.choice([1, 1, 5]))
    return Known("LFM", from_frequency(course), band, {"chirp_rate": sign * band / length})


def css(rng: Generator) -> Known:
    """LoRa's frame: eight plain sweeps, two and a quarter down, and the data."""
    chips, period = 2 ** int(rng.integers(6, 12)), int(rng.choice([2, 4, 8]))
    time = np.arange(chips * period) / (chips * period)
    shifts = np.r_[[0] * 8, 8, 16, rng.integers(chips, size=count(rng, 12, 40))] / chips
    course = ((time + shifts[:, None]) % 1 - 0.5).ravel()
    course = np.insert(course, 10 * len(time), np.resize(0.5 - time, 9 * len(time) // 4))
    truth = {"symbol_rate": 1 / len(time), "chirp_rate": 1 / period / len(time), "chips": chips}
    return Known("CSS", from_frequency(course / period), 1 / period, truth)


def coded(rng: Generator, label: str) -> Known:
    side, chip = 2 * int(rng.integers(2, 7)), np.arange(count(rng, 16, 200))
    j, i = np.divmod(np.arange(side**2), side)
    cycles = {
        "Barker": np.array(BARKER[rng.integers(2)]) / 4,
        "Frank": i * j / side,
        "P1": -(side - 2 * j - 1) * (j * side + i) / (2 * side),
        "P2": -(2 * i + 1 - side) * (2 * j + 1 - side) / (4 * side),
        "P3": chip**2 / (2 * len(chip)),
        "P4": chip * (chip - len(chip)) / (2 * len(chip)),
    }[label]
    period = rng.uniform(5, 24)
    return Known(label, held(np.exp(2j * np.pi * cycles), period), 1 / period, {"chips": len(cycles)})


def polyphase(rng: Generator) -> Known:
    return coded(rng, str(rng.choice(["Frank", "P1", "P2", "P3", "P4"])))


def costas(rng: Generator) -> Known:
    prime, root = [(7, 3), (11, 2), (13, 2), (17, 3), (29, 2)][rng.integers(5)]
    hops = np.array([pow(root, n, prime) for n in range(prime - 1)]) - prime / 2  # Welch's construction
    index = rng.choice([1, 1, 3])
    period = index * prime / rng.uniform(0.05, 0.3)
    iq = from_frequency(held(hops * index / period, period))
    return Known("Costas", iq, index * prime / period, {"chips": len(hops)})


KINDS: dict[str, Callable[[Generator], Known]] = {
    "PSK, QAM, APSK, PAM": linear,
    "square pulses": partial(linear, square=True),
    "OQPSK": partial(linear, offset=True),
    "2FSK, index 0.1 to 0.4": partial(fsk, indices=(0.1, 0.4)),
    "2FSK, index 0.4 to 3": partial(fsk, indices=(0.4, 3)),
    "2FSK, index 3 to 30": partial(fsk, indices=(3, 30)),
    "GMSK, BT 0.3": partial(fsk, indices=(0.5, 0.5), bt=0.3),
    "4 to 16FSK, index 0.25 to 1": partial(fsk, indices=(0.25, 1), orders=(4, 8, 16)),
    "4 to 16FSK, index 1 to 10": partial(fsk, indices=(1, 10), orders=(4, 8, 16)),
    "Manchester FSK": partial(fsk, indices=(0.5, 8), code="Manchester"),
    "repeated FSK": partial(fsk, indices=(0.5, 8), orders=(2, 2, 4), code="repeated"),
    "RTTY": rtty,
    "OOK": ook,
    **{f"OOK, {code} code": partial(ook, code=code) for code in ("Manchester", "width", "position")},
    "OFDM": ofdm,
    "LFM": lfm,
    "CSS": css,
    "Barker": partial(coded, label="Barker"),
    "Frank, P1 to P4": polyphase,
    "Costas": costas,
}


def received(known: Known, rng: Generator, snr_db: float, echo: bool = False) -> np.ndarray:
    """Off centre, with noise before and after. An echo is 6 to 14 dB down and up to 2 / band late."""
    iq = np.pad(known.iq / np.sqrt(np.mean(np.abs(known.iq) ** 2)), max(2000, len(known.iq) // 4))
    if echo:
        gain = rng.uniform(0.2, 0.5) * np.exp(2j * np.pi * rng.random())
        iq = iq + gain * np.roll(iq, max(1, round(rng.uniform(0.2, 2) / known.band)))
    iq = iq * np.exp(
        2j * np.pi * (rng.uniform(-0.4, 0.4) * (1 - known.band) * np.arange(len(iq)) + rng.random())
    )
    noise = rng.normal(size=(len(iq), 2)) @ [1, 1j] / np.sqrt(2 * known.band * 10 ** (snr_db / 10))
    return (iq + noise).astype(np.complex64)


def is_right(name: str, found: Any, truth: Any) -> bool:
    if truth is None or np.shape(found) != np.shape(truth):
        return False
    if name == "roll_off":
        return abs(found - truth) <= 0.05
    share = {"chips": 0, "symbol_rate": 0.01, "subcarrier_spacing": 0.01, "chirp_rate": 0.02}
    return bool(np.allclose(found, truth, rtol=share.get(name, 0.1), atol=0))
