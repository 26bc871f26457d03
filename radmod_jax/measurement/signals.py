"""Measures a signal in a recording, and cuts it out again if the model's cut-out shows nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import fft

from radmod_jax.detection import Box, Samples, baseband
from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.measurement import MOST_SAMPLES, codes, either, is_settled, measure, method_for

_MOST_PIECES = 2
_MOST_READ = 2**21  # samples of the recording
_SHARP = 4  # samples of the shortest pulse
_WIDER_LENGTH = 2**15


def measure_pieces(pieces: Sequence[Samples], label: str) -> Measures:
    """From the longest piece that shows anything, in the pieces' samples."""
    if not method_for(label)[0]:
        return NOTHING
    middle_first = [*pieces[len(pieces) // 2 :], *pieces[: len(pieces) // 2]]
    ordered = (piece[:MOST_SAMPLES] for piece in sorted(middle_first, key=lambda piece: -len(piece)))
    for iq, _ in zip(filter(np.any, ordered), range(_MOST_PIECES), strict=False):
        if (found := measure(iq, label)) != NOTHING:
            return found
    return NOTHING


def measure_signal(
    box: Box, pieces: Sequence[Samples], decimation: int, label: str, samples: Samples | None = None
) -> Measures:
    """In samples of the recording."""
    if box.is_line and label.endswith(("FSK", "OOK")):  # the keying lies outside such a cut-out
        return NOTHING
    if samples is None or not method_for(label)[0]:
        return measure_pieces(pieces, label).scaled(decimation)
    if label in codes.LABELS:
        return _of_whole_pulse(samples, box, decimation, label)
    found = measure_pieces(pieces, label).scaled(decimation)
    read = max(map(len, pieces)) * decimation
    for step, length in _other_cuts(box, pieces, decimation, label):
        is_blurred = min((found.pulse_widths or (np.inf,)) + (found.gap_widths or ())) < _SHARP * decimation
        is_done = is_settled(found, label, read) and not is_blurred
        # A looped message whose symbols are far faster than its band is wide shows only the loop's own rate.
        may_be_loop = label.endswith("FSK") and 12 * (found.symbol_rate or 1) < box.width
        if is_done and not may_be_loop:
            break
        read = min(length * step, _MOST_READ, box.duration)
        middle = box.during((box.duration - read) // 2, (box.duration + read) // 2)
        again = measure(baseband(samples, middle, step), label).scaled(step)
        if not is_done or (again.symbol_rate or 0) > box.width:
            found = either(again, found)
    return found


def _of_whole_pulse(samples: Samples, box: Box, decimation: int, label: str) -> Measures:
    """A box may miss a pulse's last chip, which a count cannot."""
    for start, stop in (box.pulses or [(box.start, box.stop)])[:_MOST_PIECES]:
        margin = (stop - start) // 5
        wider = replace(box, start=max(start - margin, 0), stop=min(stop + margin, len(samples)))
        if wider.duration <= min(_MOST_READ, MOST_SAMPLES * decimation):
            found = measure(baseband(samples, wider, decimation), label)
            if found.chips:
                return found
    return NOTHING


def _other_cuts(
    box: Box, pieces: Sequence[Samples], decimation: int, label: str
) -> Iterator[tuple[int, int]]:
    """Decimations and lengths."""
    # A piece may hold only a few slow symbols.
    if len(pieces) > 1 and not (label == "LFM" and box.pulses):
        yield decimation, MOST_SAMPLES
    if decimation > 1 and label.endswith(("FSK", "OOK")):  # the edges may lie far outside the band
        yield fft.prev_fast_len(max(1, decimation // (4 if label == "OOK" else 8))), _WIDER_LENGTH
