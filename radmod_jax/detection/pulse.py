"""Finds the pulses in a record, at its own rate and across its whole band."""

import numpy as np

from radmod_jax.detection.spans import Span, loud_spans, without_clicks, without_tails


def find_pulses(iq: np.ndarray) -> list[Span]:
    """The start and stop of each pulse: all of `iq` if no part is quieter, and nothing if it is all zeros."""
    magnitude = np.abs(iq)
    sounding = magnitude > 0
    if not sounding.any():
        return []
    # Exact zeros at the ends are padding, not a noise floor.
    first, last = int(sounding.argmax()), len(iq) - int(sounding[::-1].argmax())
    power = ((magnitude[first:last] / magnitude.max()) ** 2).astype(np.float32)
    spans = without_clicks(power, without_tails(power, loud_spans(power)))
    return [(first + start, first + stop) for start, stop in spans]
