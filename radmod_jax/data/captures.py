"""What the labels on captures point to: whole recordings, or ranges in them."""

from collections import Counter
from collections.abc import Iterator

from radmod_jax.data.sigmf_sets import GENERATOR
from radmod_jax.data.stored import StoredSource
from radmod_jax.detection import Box
from radmod_jax.io import Recording

_SLACK = 0.05  # labels may miss this share of a recording, and still be said to cover it


def holds_captures(source: StoredSource) -> bool:
    """Whether its signals lie in recordings, rather than in a table or a set that radmod generated."""
    firsts = (recording.annotations[0] for recording in source.recordings if recording.annotations)
    return bool(source.recordings) and all(
        first.fields.get("core:generator") != GENERATOR for first in firsts
    )


def marks_signals(source: StoredSource) -> bool:
    """Whether its labels pick signals out of recordings that hold more, in time or in frequency."""
    if not holds_captures(source):
        return False
    labelled: Counter[Recording] = Counter()
    for row, length in source.index[["row", "length"]].tolist():
        labelled[source.recordings[row]] += length
    marked = [
        abs(samples / len(recording) - 1) > _SLACK or _has_narrow_label(recording)
        for recording, samples in labelled.items()
    ]
    return 2 * sum(marked) >= len(marked)


def _has_narrow_label(recording: Recording) -> bool:
    bands = filter(None, (annotation.band for annotation in recording.annotations if annotation.label))
    return any(high - low < (recording.sample_rate or 0) / 2 for low, high in bands)


def marked_ranges(source: StoredSource) -> Iterator[tuple[Recording, Box, bool]]:
    """Each label's recording, its span and band there, and whether it is on the whole recording."""
    for row, start, length in source.index[["row", "start", "length"]].tolist():
        recording = source.recordings[row]
        band = source.bands[row] if recording.sample_rate else None
        marked = Box(start, start + length, *recording.relative_band(band, start))
        yield recording, marked, band is None and length == len(recording)
