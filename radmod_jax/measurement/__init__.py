"""Measures what a decoder needs of a signal whose modulation is known. Everything runs on NumPy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.measurement import chirps, codes, fsk, linear, ofdm, ook
from radmod_jax.measurement.spectrum import normalised

LINEAR = ("PSK", "QAM", "PAM")  # how their labels end
MOST_SAMPLES = 2**18
_FEWEST_SAMPLES = 48
_ENOUGH_SYMBOLS = 64
_GROWTH = 4  # of the stretch that is read, while it shows nothing

Method = Callable[[np.ndarray], Measures]


def measure(iq: np.ndarray, label: str) -> Measures:
    """Of a cut-out near zero frequency, in its own samples. Most need only a short stretch of it."""
    method, length = method_for(label)
    if method is None or len(iq) < _FEWEST_SAMPLES:
        return NOTHING
    iq, found = iq[:MOST_SAMPLES], NOTHING
    while True:
        is_last = 1.5 * length >= len(iq)
        part = iq if is_last else _loudest(iq, length)
        if part.any():  # a rate that neither the tones nor more samples bear out is dropped
            is_doubtful = label.endswith("FSK") and not found.tone_spacing
            found = either(method(normalised(part)), NOTHING if is_doubtful else found)
        if is_last or is_settled(found, label, len(part)):
            return found
        length *= _GROWTH


def is_settled(found: Measures, label: str, samples: int) -> bool:
    """Whether more samples than these would add little."""
    if label.endswith("FSK") and found.symbol_rate:
        return found.symbol_rate * samples > (_ENOUGH_SYMBOLS if found.tone_spacing else 4 * _ENOUGH_SYMBOLS)
    return bool(found.symbol_rate) if label == "CSS" else found != NOTHING


def either(better: Measures, other: Measures) -> Measures:
    return other if better == NOTHING else better


def method_for(label: str) -> tuple[Method | None, int]:
    """With the number of samples to try first."""
    if label.endswith("FSK"):
        return partial(fsk.measure, order=int(label[:-3]) if label[:-3].isdecimal() else None), 2**12
    if label == "OQPSK":
        return linear.measure_offset, 2**12
    if label.endswith(LINEAR):
        return partial(linear.measure, may_be_offset=label == "PSK"), 2**13
    if label in codes.LABELS:
        return partial(codes.measure, label=label), MOST_SAMPLES
    return {
        "OOK": (ook.measure, 2**14),
        "OFDM": (ofdm.measure, 2**14),
        "LFM": (chirps.measure_sweep, 2**13),
        "CSS": (chirps.measure_symbols, 2**14),
    }.get(label, (None, 0))


def _loudest(iq: np.ndarray, length: int) -> np.ndarray:
    """Of a few stretches from the middle outwards, as a packet starts with a preamble or with noise."""
    starts = (np.array([0.5, 0.75, 0.25, 1, 0]) * (len(iq) - length)).astype(int)
    levels = np.array([np.abs(iq[start : start + length : 8]).mean() for start in starts])
    return iq[starts[np.argmax(levels >= 0.8 * levels.max())] :][:length]
