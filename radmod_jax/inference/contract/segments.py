"""Picks the signals out of a recording, in the form that a model takes them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from radmod_jax.data.captures import holds_captures, marked_ranges
from radmod_jax.data.source import Relabelled, Source, unpadded
from radmod_jax.data.stored import StoredSource
from radmod_jax.detection import FEWEST_SAMPLES, Box, Samples, Stretch, cut_out, find_pulses, strongest_signal
from radmod_jax.errors import blaming, require
from radmod_jax.inference.contract.description import InputContract, Pieces
from radmod_jax.io import Recording

_MOST_SEARCHED = 2**25  # samples, for pulses


class Segment(NamedTuple):
    box: Box
    pieces: Pieces
    decimation: int | None = None  # of a cut-out


def segment(contract: InputContract, samples: Samples, box: Box) -> Segment:
    if not contract.scans:
        return Segment(box, [Stretch(samples, box.start, box.stop)])
    pieces, decimation = cut_out(samples, box, contract.least_cut_out)
    return Segment(box, pieces, decimation)


def boxes_in(contract: InputContract, samples: Samples, marked: Box, is_one_signal: bool = True) -> list[Box]:
    """The signals in a range, without a scan: its strongest, its pulses, or all of it."""
    if contract.scans:
        return [strongest_in(samples, marked)]
    if contract.intake != "pulses":
        return [Box(marked.start, marked.stop)]
    require(
        marked.duration <= _MOST_SEARCHED,
        f"{marked.duration} samples are more than this model searches for pulses ({_MOST_SEARCHED}); "
        "pick a stretch with --start and --stop, or use the general model",
    )
    pulses = find_pulses(samples[marked.start : marked.stop])
    require(pulses, "every sample is zero; record it again")
    spans = [(pulses[0][0], pulses[-1][1])] if is_one_signal else pulses
    return [Box(*span).shifted(marked.start) for span in spans]


def strongest_in(samples: Samples, marked: Box) -> Box:
    check_length(marked.duration)
    box = strongest_signal(samples, marked.start, marked.stop, (marked.low, marked.high))
    require(box.power, f"every sample from {marked.start} to {marked.stop} is the same; pick another stretch")
    return box


def check_length(length: int) -> None:
    require(length >= FEWEST_SAMPLES, f"{length} samples are too few to name; give {FEWEST_SAMPLES} or more")


def names_in(contract: InputContract, source: Source, classes: tuple[str, ...], refuses: bool) -> list[str]:
    """The source's classes in a model's words. It may lack some if it scans, or `refuses` stored signals."""
    if not (contract.scans or (refuses and isinstance(source, StoredSource))):
        Relabelled(source, classes)
    is_radar = source.intake == "pulses" and "Barker" in classes  # in the radar set, BPSK is a Barker code
    return ["Barker" if is_radar and name == "BPSK" else name for name in source.classes]


def labelled_segments(
    contract: InputContract, source: Source, scan: Callable[[Recording], Iterable[Box]]
) -> Iterator[tuple[Segment, int, float]]:
    """Each labelled signal as `classify` would pick it, with its label and SNR.

    A label on a whole capture means the strongest signal that `scan` finds there.
    """
    as_given = source.intake == contract.intake or contract.intake in ("frames", "whole")
    if isinstance(source, StoredSource) and holds_captures(source):
        for (recording, marked, is_whole), label, snr_db in zip(
            marked_ranges(source), source.labels, source.snrs_db, strict=True
        ):
            found = list(scan(recording)) if is_whole and contract.scans else []
            with blaming(recording.path):
                boxes = found or boxes_in(contract, recording, marked, not is_whole)
            yield (
                segment(contract, recording, max(boxes, key=lambda box: _energy(recording, box))),
                label,
                snr_db,
            )
        return
    for iq, label, snr_db in unpadded(source):
        box = Box(0, len(iq))
        yield (
            Segment(box, [iq]) if as_given else segment(contract, iq, *boxes_in(contract, iq, box)),
            label,
            snr_db,
        )


def _energy(samples: Samples, box: Box) -> float:
    """Only a scan measures power. Pulses are short, and otherwise there is one box."""
    return box.energy or float(np.linalg.norm(samples[box.start : min(box.stop, box.start + 2**20)])) ** 2
