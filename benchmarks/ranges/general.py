"""Bursts in a longer file, scanned whole. A family counts as neither right nor wrong."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import signal

import radmod_jax as rm
from benchmarks.captures import strength
from benchmarks.general import white
from benchmarks.general_signals import KNOWN, Made, Maker, from_frequency, grid, ring, root_cosine
from benchmarks.general_systems import lora
from benchmarks.ranges.sweep import Answer, Case
from radmod_jax.inference.decision import FAMILIES, UNKNOWN

Fault = Callable[[np.ndarray, float, Generator], np.ndarray]

_COMMON = {name: KNOWN[name] for name in ("BPSK", "QPSK", "8PSK", "16QAM", "2FSK", "4FSK", "OOK", "LFM")}
_POINTS = {"BPSK": ring(2), "QPSK": ring(4), "8PSK": ring(8), "16QAM": grid(4)}


def answers(classifier: rm.Classifier, signals: Sequence[np.ndarray]) -> list[Answer]:
    rows = (max(rm.scan(iq, classifier), key=strength, default=None) for iq in signals)
    return [
        (row.label, row.confidence * (row.label not in FAMILIES)) if row else (UNKNOWN, 0) for row in rows
    ]


def _bursts(makers: dict[str, Maker] = _COMMON, snr_db: float = 20, fault: Fault | None = None) -> Case:
    def case(rng: Generator, number: int) -> tuple[np.ndarray, tuple[str, ...]]:
        name = list(makers)[number % len(makers)]
        iq, band = makers[name](rng)
        iq = np.pad(iq / np.sqrt(np.mean(np.abs(iq) ** 2)), 2000)
        iq = fault(iq, band, rng) if fault else iq
        iq = iq * from_frequency(np.full(len(iq), rng.uniform(-1, 1) * max(0.0, 0.4 - band)))
        return (iq + white(rng, len(iq)) * 10 ** (-snr_db / 20) / band**0.5).astype(np.complex64), (name,)

    return case


def _linear(symbols: int = 1000, period: int = 8, roll_off: float = 0.35) -> dict[str, Maker]:
    def make(points: np.ndarray, rng: Generator) -> Made:
        return root_cosine(rng.choice(points, symbols), period, roll_off), (1 + roll_off) / period

    return {name: partial(make, points) for name, points in _POINTS.items()}


def _wide_fsk(index: float) -> dict[str, Maker]:
    def make(rng: Generator) -> Made:
        period = int(6 * (index + 1))
        return from_frequency(np.repeat(rng.choice([-0.5, 0.5], 200), period) * index / period), 1 / 6

    return {"2FSK": make}


def _echo(gain: float, iq: np.ndarray, band: float, rng: Generator) -> np.ndarray:
    return iq + gain * np.exp(2j * np.pi * rng.random()) * np.roll(iq, int(rng.uniform(0.5, 3) / band))


def _drift(share: float, iq: np.ndarray, band: float, rng: Generator) -> np.ndarray:
    return iq * from_frequency(np.linspace(-0.5, 0.5, len(iq)) * share * band)


def _phase_noise(linewidth: float, iq: np.ndarray, band: float, rng: Generator) -> np.ndarray:
    return iq * from_frequency(rng.normal(size=len(iq)) * np.sqrt(linewidth * band / (2 * np.pi)))


def _filter(share: float, iq: np.ndarray, band: float, rng: Generator) -> np.ndarray:
    return signal.sosfiltfilt(signal.butter(6, min(share * band, 0.99), output="sos"), iq)


CASES: dict[str, Case] = {
    **{f"In-band SNR of {snr_db} dB": _bursts(snr_db=snr_db) for snr_db in (-3, 3, 20, 80)},
    **{f"{symbols} symbols": _bursts(_linear(symbols)) for symbols in (16, 100)},
    **{f"{period} samples a symbol": _bursts(_linear(300, period)) for period in (2, 400)},
    **{f"Roll-off {roll_off}": _bursts(_linear(roll_off=roll_off)) for roll_off in (0.02, 1)},
    **{f"2FSK of index {index}": _bursts(_wide_fsk(index)) for index in (0.05, 60)},
    **{f"LoRa, spreading factor {n}": _bursts({"CSS": partial(lora, spreading=n)}) for n in (5, 12)},
    **{f"Echo of {gain}": _bursts(fault=partial(_echo, gain)) for gain in (0.5, 0.9)},
    **{f"Drift by {share:.0%} of the band": _bursts(fault=partial(_drift, share)) for share in (0.01, 0.3)},
    **{f"Linewidth of {n:.0e} bands": _bursts(fault=partial(_phase_noise, n)) for n in (1e-4, 1e-2)},
    "Filtered to 60% of its band": _bursts(fault=partial(_filter, 0.6)),
}
