"""Labelled stretches of recordings: from folders, manifests and SigMF annotations."""

import itertools
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from radmod_jax import io
from radmod_jax.data.fingerprints import of_originals
from radmod_jax.data.stored import StoredSource, make_index
from radmod_jax.errors import RadmodError, require
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, is_hint, sigmf_sibling
from radmod_jax.io.sigmf_marks import is_guess
from radmod_jax.parts import check_choice
from radmod_jax.progress import announce

SNR_FIELD = "radmod:snr_db"

T = TypeVar("T")


class Stretch(NamedTuple):
    """One labelled example in a recording."""

    recording: io.Recording
    start: int
    stop: int
    label: str
    snr_db: float = math.nan
    is_guess: bool = False
    band: tuple[float, float] | None = None  # in hertz, if the recording has a rate
    split: str | None = None


@dataclass(frozen=True)
class Opener:
    """Opens each of many files with the same choices."""

    format: str | None = None
    variable: str | None = None
    channel: int | None = None
    on_error: Callable[[RadmodError], None] | None = None

    def read_all(self, path: Path, variable: str | None = None) -> Sequence[io.Recording]:
        """`format` is for files whose names tell none, and `variable` for those that have variables."""
        told = io.format_of(path)
        variable = variable or (self.variable if told in ("npz", "mat", "hdf5", "csv") else None)
        format = self.format if told is None or is_hint(self.format) else None
        return io.read_all(path, format=format, variable=variable, channel=self.channel)

    def gather(self, items: Iterable[T], stretches: Callable[[T], Iterable[Stretch]]) -> Iterator[Stretch]:
        """The stretches of every item. A bad item stops all, unless `on_error` takes its error."""
        for item in items:
            try:
                yield from list(stretches(item))
            except RadmodError as error:
                self.refuse(error)

    def refuse(self, error: RadmodError) -> None:
        if self.on_error is None:
            raise error
        self.on_error(error)


def source_of(name: str, stretches: Iterable[Stretch], classes: Sequence[str] | None = None) -> StoredSource:
    """The stretches as a source, with a group for each recording and its copies.

    The classes are in alphabetical order unless given.
    """
    found = list(stretches)
    require(
        found, f"{name}: holds no labelled signals; give each a class folder, a core:label or a manifest row"
    )
    read_from, starts, stops, names, snrs_db, _, banded, splits = zip(*found, strict=True)
    marks = of_originals(dict.fromkeys(read_from))
    group_of, _ = numbered(marks[recording] for recording in read_from)
    row_of, rows = numbered(zip(read_from, banded, splits, strict=True))
    _check_splits(name, found, group_of)
    if classes is None:
        names = tuple(unicodedata.normalize("NFC", label) for label in names)  # macOS splits off accents
        classes = sorted(set(names))
        _point_out_lookalikes(name, classes)
    for label in set(names) - set(classes):
        check_choice(label, classes, f"class in {name}")
    numbers = {label: number for number, label in enumerate(classes)}
    recordings, bands, splits = zip(*rows, strict=True)
    split_rows = {
        split: np.flatnonzero(np.array(splits) == split) for split in dict.fromkeys(splits) if split
    }

    def read(entries: np.ndarray) -> Iterator[np.ndarray]:
        for row, start, length in entries[["row", "start", "length"]].tolist():
            yield recordings[row][start : start + length]

    labels = [numbers[label] for label in names]
    index = make_index(labels, np.subtract(stops, starts), snrs_db, row=row_of, start=starts, group=group_of)
    return StoredSource(name, tuple(classes), index, read, 0, split_rows, recordings, bands)


def numbered(values: Iterable[T]) -> tuple[list[int], list[T]]:
    """Each value's number, and the distinct values, in the order in which they first appear."""
    numbers: dict[T, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values], list(numbers)


def _check_splits(name: str, found: list[Stretch], groups: list[int]) -> None:
    """Only separate ranges of one file may lie in two of the user's splits, as that cannot be a slip."""
    ordered = sorted(zip(groups, found, strict=True), key=lambda pair: (pair[0], pair[1].start))
    for _, members in itertools.groupby(ordered, lambda pair: pair[0]):
        furthest: dict[str | None, Stretch] = {}
        for _, each in members:
            for other in (other for split, other in furthest.items() if split != each.split):
                require(
                    other.recording is each.recording and other.stop <= each.start,
                    f"{name}: {other.recording.path} in {other.split} and {each.recording.path} in "
                    f"{each.split} hold the same samples; remove one",
                )
            furthest[each.split] = max(furthest.get(each.split, each), each, key=lambda stretch: stretch.stop)


def _point_out_lookalikes(name: str, classes: Sequence[str]) -> None:
    """Labels such as "QPSK" and "qpsk" stay two classes, but are seldom meant to."""
    spellings: dict[str, str] = {}
    for label in classes:
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            announce(
                f'{name}: "{first}" and "{label}" count as two classes; if they are one, spell it one way'
            )


def checked(stretch: Stretch, where: str) -> Stretch:
    """Refuses a stretch that its recording does not hold."""
    require(
        0 <= stretch.start < stretch.stop <= len(stretch.recording),
        f"{where}: samples {stretch.start} to {stretch.stop} are not within the {len(stretch.recording)} of "
        f"{stretch.recording.path.name}; correct the range",
    )
    return stretch


def annotated(recordings: Iterable[io.Recording], generator: str | None = None) -> Iterator[Stretch]:
    """The annotations that have a label and some length, or only those of one `core:generator`."""
    for recording in recordings:
        for annotation in recording.annotations:
            start, stop, _, fields = annotation
            label = (annotation.label or "").strip()
            if label and start != stop and generator in (None, fields.get("core:generator")):
                snr_db = fields.get(SNR_FIELD)
                snr_db = snr_db if isinstance(snr_db, int | float) else math.nan
                band = recording.band_of(annotation)
                stretch = Stretch(recording, start, stop, label, snr_db, is_guess(fields), band)
                yield checked(stretch, str(recording.path))


def annotated_bands(recording: io.Recording) -> dict[tuple[int, int, str], tuple[float, float] | None]:
    """By start, stop and label, for a folder or a manifest that labels the same signals again."""
    return {
        (each.start, each.stop, each.label.strip()): recording.band_of(each)
        for each in recording.annotations
        if each.label
    }


def own_labels(name: str, found: list[Stretch]) -> list[Stretch]:
    """What `radmod classify` guessed never dilutes the user's own labels, in any of the files."""
    own = [each for each in found if not each.is_guess]
    if not own and found:
        announce(
            f"{name}: every label is a guess by radmod classify, so accuracy only shows agreement with it"
        )
    elif len(own) < len(found):
        announce(
            f"{name}: using your {len(own)} labels, not radmod classify's {len(found) - len(own)} guesses"
        )
    return own or found


def recordings_among(paths: Iterable[Path], root: Path) -> list[Path]:
    """Those that may be or hold recordings, in order: no hidden ones, and a SigMF pair once."""

    def counts(path: Path) -> bool:
        if any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(root).parts):
            return False
        return path.suffix.lower() != SIGMF_DATA or not sigmf_sibling(path, SIGMF_META).exists()

    return sorted(filter(counts, paths))
