"""What the labels on captures point to: whole recordings, or ranges in them."""

from collections import Counter
from collections.abc import Iterator

from radmod_jax.data.sigmf_sets import GENERATOR
from radmod_jax.data.stored import StoredSource
from radmod_jax.detection import Box
from radmod_jax.io import Recording
from radmod_jax.io.sigmf_marks import could_be_cycles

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
    bands = (_usable(recording, recording.band_of(each)) for each in recording.annotations if each.label)
    return any(high - low < (recording.sample_rate or 1) / 2 for low, high in filter(None, bands))


def _usable(recording: Recording, band: tuple[float, float] | None) -> tuple[float, float] | None:
    """Hertz say nothing of a recording with no rate."""
    return band if band and (recording.sample_rate or could_be_cycles(band)) else None


def marked_ranges(source: StoredSource) -> Iterator[tuple[Recording, Box, bool]]:
    """Each label's recording, its span and band there, and whether it is on the whole recording."""
    for row, start, length in source.index[["row", "start", "length"]].tolist():
        recording = source.recordings[row]
        band = _usable(recording, source.bands[row])
        marked = Box(start, start + length, *recording.relative_band(band, start))
        yield recording, marked, band is None and length == len(recording)
