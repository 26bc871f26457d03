"""Compares an export with the JAX model, on signals that need no data set."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from radmod_jax.dsp.arithmetic import constant_phasor
from radmod_jax.dsp.coverage import outside_band
from radmod_jax.export.subject import Subject
from radmod_jax.parts import build
from radmod_jax.waveforms import SETS, draw

TOLERANCE = 1e-4
_SIGNALS, _BATCH = 64, 8
_SNRS_DB = (-10.0, 20.0)


class Agreement(NamedTuple):
    signals: int
    close: int  # with every probability within `TOLERANCE`
    same_label: int
    median_gap: float
    largest_gap: float

    @classmethod
    def between(cls, probabilities: np.ndarray, expected: np.ndarray) -> "Agreement":
        gaps = np.abs(probabilities - expected).max(-1)
        close, same = gaps <= TOLERANCE, probabilities.argmax(-1) == expected.argmax(-1)
        return cls(len(gaps), int(close.sum()), int(same.sum()), float(np.median(gaps)), float(gaps.max()))


def compare(subject: Subject, run: Callable[[np.ndarray, np.ndarray], Any]) -> Agreement:
    iq, lengths = fitting_signals(subject, _SIGNALS)
    batches = np.arange(len(iq) // _BATCH * _BATCH).reshape(-1, _BATCH)
    expected = subject.classifier.predict(iq[: batches.size], lengths[: batches.size]).probabilities
    return Agreement.between(np.concatenate([run(iq[rows], lengths[rows]) for rows in batches]), expected)


def fitting_signals(subject: Subject, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` signals of the built-in set that the model trained on, or else `probe_signals`.

    Far from its own signals, a model's scores can be so large that rounding alone exceeds the tolerance.
    """
    classifier = subject.classifier
    data = classifier.notes.get("config", {}).get("data", {})
    if data.get("path") or data.get("signals", {}).get("name") not in SETS:
        return probe_signals(subject, count)
    signal_set = build(SETS, data["signals"], "signals")
    shortest, longest = subject.lengths
    if signal_set.samples != subject.samples or not shortest <= signal_set.lengths[0] <= longest:
        return probe_signals(subject, count)
    batch = jax.device_get(draw(signal_set, jax.random.key(0), count, _SNRS_DB))
    inside = ~outside_band(batch.iq, batch.length, classifier.contract.band)
    return batch.iq[inside], batch.length[inside]


def probe_signals(subject: Subject, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` noisy signals inside the model's band: keyed in phase, keyed in frequency, or swept."""
    rng = np.random.default_rng(0)
    low, high = band = subject.classifier.contract.band
    shortest, longest = subject.lengths
    lengths = rng.integers(max(shortest, longest // 4), longest + 1, count, np.int32)
    iq = np.zeros((count, longest), np.complex64)
    for index, length in enumerate(lengths):
        time, order = np.arange(length), 2 ** rng.integers(1, 4)
        symbols = rng.integers(order, size=length)[time // rng.integers(4, 32)] / order
        keyed, hopped, swept = np.eye(3)[index % 3]
        swing = rng.uniform(0.05, 0.4) * (hopped * (symbols - 0.5) + swept * (time / length - 0.5))
        frequency = (low + high) / 2 + (high - low) * (rng.uniform(-0.02, 0.02) + swing)
        noise = rng.normal(size=(length, 2)) @ [1, 1j] * 10 ** rng.uniform(-1.2, 0.2)
        iq[index, :length] = constant_phasor(np.cumsum(frequency) + keyed * symbols) + noise
    inside = ~outside_band(iq, lengths, band)
    return iq[inside], lengths[inside]
