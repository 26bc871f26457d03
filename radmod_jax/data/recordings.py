"""Labelled stretches of recordings: from a folder for each class, or from SigMF annotations."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from radmod_jax import io
from radmod_jax.data.stored import StoredSource, make_index
from radmod_jax.errors import RadmodError, require
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, UNTELLING_EXTENSIONS, sigmf_sibling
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
    band: tuple[float, float] | None = None  # in hertz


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
        format = self.format if told is None or self.format == "real" else None
        return io.read_all(path, format=format, variable=variable, channel=self.channel)

    def gather(self, items: Iterable[T], stretches: Callable[[T], Iterable[Stretch]]) -> Iterator[Stretch]:
        """The stretches of every item. A bad item stops all, unless `on_error` takes its error."""
        for item in items:
            try:
                yield from list(stretches(item))
            except RadmodError as error:
                if self.on_error is None:
                    raise
                self.on_error(error)


def source_of(name: str, stretches: Iterable[Stretch], classes: Sequence[str] | None = None) -> StoredSource:
    """The stretches as a source, grouped by recording. The classes are in alphabetical order unless given."""
    groups: dict[io.Recording, int] = {}
    rows: dict[tuple[io.Recording, tuple[float, float] | None], int] = {}
    found = []
    for recording, start, stop, label, snr_db, _, band in stretches:
        group, row = groups.setdefault(recording, len(groups)), rows.setdefault((recording, band), len(rows))
        found.append((group, row, start, stop, label, snr_db))
    require(
        found, f"{name}: holds no labelled signals; give each a class folder, a core:label or a manifest row"
    )
    group_of, row_of, starts, stops, names, snrs_db = zip(*found, strict=True)
    if classes is None:
        names = tuple(unicodedata.normalize("NFC", label) for label in names)  # macOS splits off accents
        classes = sorted(set(names))
        _point_out_lookalikes(name, classes)
    for label in set(names) - set(classes):
        check_choice(label, classes, f"class in {name}")
    numbers = {label: number for number, label in enumerate(classes)}
    recordings, bands = zip(*rows, strict=True)

    def read(entries: np.ndarray) -> Iterator[np.ndarray]:
        for row, start, length in entries[["row", "start", "length"]].tolist():
            yield recordings[row][start : start + length]

    labels = [numbers[label] for label in names]
    index = make_index(labels, np.subtract(stops, starts), snrs_db, row=row_of, start=starts, group=group_of)
    return StoredSource(name, tuple(classes), index, read, recordings=recordings, bands=bands)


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
                stretch = Stretch(recording, start, stop, label, snr_db, is_guess(fields), annotation.band)
                yield checked(stretch, str(recording.path))


def annotated_bands(recording: io.Recording) -> dict[tuple[int, int, str], tuple[float, float] | None]:
    """By start, stop and label, for a folder or a manifest that labels the same signals again."""
    return {
        (each.start, each.stop, each.label.strip()): each.band for each in recording.annotations if each.label
    }


def open_annotated(name: str, paths: Iterable[Path], opener: Opener) -> StoredSource:
    """What `radmod classify` guessed never dilutes the user's own labels, in any of the files."""
    found = list(opener.gather(paths, lambda path: annotated(opener.read_all(path))))
    own = [each for each in found if not each.is_guess]
    if not own and found:
        announce(
            f"{name}: every label is a guess by radmod classify, so accuracy only shows agreement with it"
        )
    elif len(own) < len(found):
        announce(
            f"{name}: using your {len(own)} labels, not radmod classify's {len(found) - len(own)} guesses"
        )
    return source_of(name, own or found)


def open_class_folders(folder: Path, opener: Opener) -> StoredSource:
    """Each recording under a subfolder is one example of the class that the subfolder names."""

    def whole(path: Path) -> Iterator[Stretch]:
        label = path.relative_to(folder).parts[0]
        for recording in opener.read_all(path):
            band = annotated_bands(recording).get((0, len(recording), label))
            yield Stretch(recording, 0, len(recording), label, band=band)

    subfolders = sorted(path for path in folder.iterdir() if path.is_dir())
    paths = (path for subfolder in subfolders for path in recordings_among(subfolder.rglob("*"), folder))
    return source_of(str(folder), opener.gather(paths, whole))


def recordings_among(paths: Iterable[Path], root: Path) -> list[Path]:
    """The files that look like recordings, in order, without hidden ones, and with a SigMF pair once."""

    def is_recording(path: Path) -> bool:
        if any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(root).parts):
            return False
        if path.suffix.lower() == SIGMF_DATA:
            return not sigmf_sibling(path, SIGMF_META).exists()
        return not path.is_dir() and bool(io.format_of(path) or path.suffix.lower() in UNTELLING_EXTENSIONS)

    return sorted(filter(is_recording, paths))
