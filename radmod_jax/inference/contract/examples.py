"""Turns labelled data into the examples that a model learns from."""

import math
from collections.abc import Iterator

import numpy as np

from radmod_jax.data.captures import holds_captures, marked_ranges, marks_signals
from radmod_jax.data.stored import StoredSource
from radmod_jax.detection import Box, baseband, decimation_for, piece_boxes, transmissions
from radmod_jax.errors import blaming
from radmod_jax.inference.contract.segments import strongest_in
from radmod_jax.io import Recording

_MOST_A_CAPTURE = 8  # signals that one label on a whole capture gives


def examples_of(source: StoredSource, cut_out: bool | None = None, window: int | None = None) -> StoredSource:
    """The signals as they are or as cut-outs, in windows if a length is given. Its `intake` says which.

    Args:
      cut_out: by default, where the labels mark parts of recordings. Captures of one window are left whole.
    """
    can_cut = holds_captures(source) and source.lengths[1] > (window or 0)
    if can_cut and (marks_signals(source) if cut_out is None else cut_out):
        source = _cut_out_all(source, window)
    return source.windows(window) if window else source


def _cut_out_all(source: StoredSource, window: int | None) -> StoredSource:
    owners, pieces = [], []
    for owner, (recording, marked, is_whole) in enumerate(marked_ranges(source)):
        with blaming(recording.path):
            boxes = (_main_signals(recording) if is_whole else []) or [strongest_in(recording, marked)]
        for box in boxes:
            step = decimation_for(box, window or 1)
            # Windows of a long signal are all alike, so learning takes more of them than naming reads.
            for piece in [box] if window and not box.pulses else piece_boxes(box, step):
                owners.append(owner)
                pieces.append((recording, piece, step))
    index = source.index[owners]
    index["row"], index["start"] = np.arange(len(index)), 0
    index["length"] = [math.ceil(piece.duration / step) for _, piece, step in pieces]

    def read(entries: np.ndarray) -> Iterator[np.ndarray]:
        for row, start, length in entries[["row", "start", "length"]].tolist():
            recording, piece, step = pieces[row]
            yield baseband(recording, piece.during(start * step, (start + length) * step), step)

    return StoredSource(source.name, source.classes, index, read, intake="cut-outs")


def _main_signals(recording: Recording) -> list[Box]:
    """The strongest signal of a scan, and its repeats: those in its band with a tenth of its energy."""
    found = sorted(transmissions(recording), key=lambda box: -box.energy)
    repeats = [box for box in found if box.shared_band(found[0]) > 0 and box.energy > found[0].energy / 10]
    return repeats[:_MOST_A_CAPTURE]
