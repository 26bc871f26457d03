"""Draws each case's signals and counts a model's answers."""

import zlib
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.random import Generator

import radmod_jax as rm
from radmod_jax.inference.decision import UNKNOWN
from radmod_jax.inference.inputs import SignalError

Case = Callable[[Generator, int], tuple[np.ndarray, Collection[str]]]
"""From a generator and a running number, by which classes take turns, to a signal and its true names.

A signal of none of the model's classes has no true name.
"""

Answer = tuple[str, float] | None
"""A label and its confidence, or None if the model refused the signal with an error."""

HEADER = ("Signals", "Right", "`unknown`", "Refused", "Wrong above 0.9")


def in_noise(iq: np.ndarray, snr_db: float, rng: Generator) -> np.ndarray:
    """At unit power, in white noise over the whole sampled band."""
    noise = rng.normal(size=(len(iq), 2)) @ [1, 1j] * np.sqrt(0.5 * 10 ** (-snr_db / 10))
    return (iq / np.sqrt(np.mean(np.abs(iq) ** 2)) + noise).astype(np.complex64)


def answers(classifier: rm.Classifier, signals: Sequence[np.ndarray]) -> list[Answer]:
    """Those of `predict`. One refusal fails a whole batch, so then each signal goes alone."""
    try:
        prediction = classifier.predict(signals)
    except SignalError:
        return [None] if len(signals) == 1 else [answers(classifier, [iq])[0] for iq in signals]
    return list(zip(prediction.labels, prediction.confidence.tolist(), strict=True))


def shares(given: Sequence[Answer], truths: Sequence[Collection[str]]) -> list[float]:
    """Of right answers, `unknown`, refusals and confident wrong answers. The rest are doubtful wrong ones."""

    def outcome(answer: Answer, true: Collection[str]) -> tuple[bool, ...]:
        if answer is None:
            return False, False, True, False
        label, confidence = answer
        is_named = label != UNKNOWN
        return (
            is_named and label in true,
            not is_named,
            False,
            is_named and label not in true and confidence > 0.9,
        )

    return np.mean([outcome(*pair) for pair in zip(given, truths, strict=True)], 0).tolist()


def row(
    name: str, case: Case, answer: Callable[[Sequence[np.ndarray]], list[Answer]], count: int, seed: int
) -> list[str]:
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])  # so that no row depends on another
    signals, truths = zip(*(case(rng, number) for number in range(count)), strict=True)
    right, *others = (f"{share:.1%}" for share in shares(answer(signals), truths))
    return [name, right if any(truths) else "", *others]
