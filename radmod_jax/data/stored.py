"""Labelled signals on disk: an index in memory, and a reader of the samples that it points to."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radmod_jax.data import splitting
from radmod_jax.data.source import Intake
from radmod_jax.errors import RadmodError, require
from radmod_jax.io import Recording
from radmod_jax.io import samples as stored_samples
from radmod_jax.io.disk import LazyArray
from radmod_jax.io.guards import parsing
from radmod_jax.parts import check_choice
from radmod_jax.waveforms import Signals

MAX_SAMPLES = 2**24
"""In one example that is read. Longer recordings are cut into windows."""
MAX_WINDOWS = 2**26

_ENTRY = np.dtype(
    [(name, "i8") for name in ("row", "start", "length", "group")]
    + [("label", "i4"), ("snr_db", "f4"), ("entry", "i4")]
)

Reader = Callable[[np.ndarray], Iterable[np.ndarray]]
"""Gives, for each entry of an index, the `length` finite samples from `start` on in row `row`."""


def make_index(
    label: ArrayLike,
    length: ArrayLike,
    snr_db: ArrayLike = math.nan,
    *,
    row: ArrayLike | None = None,
    start: ArrayLike = 0,
    group: ArrayLike | None = None,
) -> np.ndarray:
    """One entry for each example. By default each has a row of its own, and each row is a group."""
    index = np.zeros(np.size(label), _ENTRY)
    index["label"], index["length"], index["snr_db"], index["start"] = label, length, snr_db, start
    index["entry"] = np.arange(len(index))
    index["row"] = index["entry"] if row is None else row
    index["group"] = index["row"] if group is None else group
    return index


@dataclass(frozen=True, eq=False)
class StoredSource:
    """A `Source` of stored signals. Every selection is a new source over the same files."""

    name: str
    classes: tuple[str, ...]
    index: np.ndarray = field(repr=False)
    reader: Reader = field(repr=False)
    padded_to: int = 0  # the data's own frame, where that is longer than the longest signal
    split_rows: Mapping[str, range | np.ndarray] = field(default_factory=dict)
    recordings: Sequence[Recording] = field(default=(), repr=False)  # by row, if the rows are recordings
    bands: Sequence[tuple[float, float] | None] = field(default=(), repr=False)  # in hertz, by the same rows
    intake: Intake = "whole"
    listing: "StoredSource | None" = field(default=None, repr=False)  # all of the data, as it was opened
    made: Mapping[str, Any] = field(default_factory=dict, repr=False)  # how, if radmod generated it

    def __post_init__(self) -> None:
        require(
            len(self.index), f"{self.name}: holds no labelled signals; check the labels and the selection"
        )
        require(
            self.labels.min() >= 0 and self.labels.max() < len(self.classes),
            f"{self.name}: has labels outside its {len(self.classes)} classes; the data is damaged",
        )
        require(self.lengths[0] > 0, f"{self.name}: has a signal of no samples; remove it")

    @property
    def size(self) -> int:
        return len(self.index)

    @property
    def samples(self) -> int:
        return max(self.lengths[1], self.padded_to)

    @cached_property
    def lengths(self) -> tuple[int, int]:
        return int(self.index["length"].min()), int(self.index["length"].max())

    @property
    def labels(self) -> np.ndarray:
        """Each example's index into `classes`."""
        return self.index["label"]

    @property
    def snrs_db(self) -> np.ndarray:
        """Each example's SNR, NaN where unknown."""
        return self.index["snr_db"]

    @property
    def groups(self) -> np.ndarray:
        """A number for each example, shared by those cut from one recording."""
        return self.index["group"]

    @property
    def entries(self) -> np.ndarray:
        """A number for each example, shared by the windows and cut-outs of one label."""
        return self.index["entry"]

    @property
    def splits(self) -> dict[str, "StoredSource"]:
        """The data's own splits by name, such as "train" and "test". Most data has none."""
        inside = {name: np.isin(self.index["row"], rows) for name, rows in self.split_rows.items()}
        return {name: self.subset(mask) for name, mask in inside.items() if mask.any()}

    def fetch(self, indices: np.ndarray) -> Signals:
        entries = self.index[indices]
        self._check_length(self.samples)
        iq = np.zeros((len(entries), self.samples), np.complex64)
        for padded, signal in zip(iq, self.reader(entries), strict=True):
            padded[: len(signal)] = signal
        columns = [iq, entries["length"].astype(np.int32), entries["label"], entries["snr_db"]]
        return Signals(*map(np.ascontiguousarray, columns))  # type: ignore[arg-type]

    def signals(self, fetched: Signals) -> Signals:
        return fetched

    def example(self, position: int) -> np.ndarray:
        """One signal as complex64, without padding."""
        entries = self.index[[position]]
        self._check_length(entries["length"][0])
        (signal,) = self.reader(entries)
        return signal.astype(np.complex64)

    def origin(self, position: int) -> tuple[Recording, int, int] | None:
        """The recording that an example is cut from, with its start and stop. None for rows of a table."""
        row, start, length = self.index[["row", "start", "length"]][position].tolist()
        return (self.recordings[row], start, start + length) if self.recordings else None

    def fault(self, position: int, cause: str) -> RadmodError:
        """An error that says where an example is."""
        if origin := self.origin(position):
            return RadmodError(f"{origin[0].path}, samples {origin[1]} to {origin[2]}: {cause}")
        return RadmodError(f"{self.name}: signal {self.index['row'][position]} {cause}")

    def subset(self, indices: ArrayLike) -> "StoredSource":
        """The examples at `indices`, or where a mask is true."""
        return replace(self, index=self.index[np.asarray(indices)])

    def behind(self, other: "StoredSource") -> "StoredSource":
        """The examples that come from the same labels as those of `other`."""
        return self.subset(np.isin(self.entries, other.entries))

    def select(
        self, classes: Sequence[str] | None = None, snr_db: float | tuple[float, float] | None = None
    ) -> "StoredSource":
        """Only the named classes, renumbered in that order, and only SNRs from `low` to `high`."""
        source = self
        if classes is not None:
            for name in classes:
                check_choice(name, self.classes, f"class of {self.name}")
            require(len(set(classes)) == len(classes), f"classes = {classes} names a class twice; drop one")
            index = self.index.copy()
            renumbered = np.array([classes.index(name) if name in classes else -1 for name in self.classes])
            index["label"] = renumbered[self.labels]
            source = replace(self, classes=tuple(classes), index=index[index["label"] >= 0])
        if snr_db is not None:
            low, high = np.broadcast_to(np.asarray(snr_db, np.float32), 2)
            inside = (low <= source.snrs_db) & (source.snrs_db <= high)
            require(
                inside.any(), f"{self.name}: no signal has a known SNR from {low} to {high} dB; widen snr_db"
            )
            source = source.subset(inside)
        return source

    def sample(self, per_class: int, seed: int = 0) -> "StoredSource":
        """At most `per_class` examples of each class, drawn at random and left in their order."""
        require(per_class >= 1, f"per_class = {per_class} must be at least 1")
        require(seed >= 0, f"seed = {seed} must not be negative")
        order = np.random.default_rng(seed).permutation(self.size)
        labels = self.labels[order]
        chosen = [order[labels == label][:per_class] for label in range(len(self.classes))]
        return self.subset(np.sort(np.concatenate(chosen)))

    def windows(self, length: int) -> "StoredSource":
        """Longer examples cut into whole windows of `length` samples, end to end. Shorter ones stay whole."""
        require(1 <= length <= MAX_SAMPLES, f"window = {length} must be from 1 to {MAX_SAMPLES} samples")
        counts = np.maximum(self.index["length"] // length, 1)
        require(
            counts.sum() <= MAX_WINDOWS, f"window = {length} makes over {MAX_WINDOWS:,} examples; lengthen it"
        )
        index = np.repeat(self.index, counts)
        index["start"] += (np.arange(len(index)) - np.repeat(counts.cumsum() - counts, counts)) * length
        index["length"] = np.minimum(index["length"], length)
        is_kept = self.intake == "cut-outs" or (self.intake == "pulses" and length >= self.lengths[1])
        intake = self.intake if is_kept else "frames"
        return replace(self, index=index, padded_to=min(self.padded_to, length), intake=intake)

    def split(self, fractions: Sequence[float], seed: int = 0) -> tuple["StoredSource", ...]:
        """Parts of those sizes, alike in classes, SNRs and padding. A group goes to one part whole."""
        try:
            sides = splitting.assign(self.classes, self.labels, self.snrs_db, self.groups, fractions, seed)
        except RadmodError as error:
            raise RadmodError(f"{self.name}: {error}") from None
        return tuple(
            replace(self, index=self.index[sides == side], padded_to=self.samples, split_rows={})
            for side in range(len(fractions))
        )

    def _check_length(self, length: int) -> None:
        require(
            length <= MAX_SAMPLES,
            f"{self.name}: an example of {length:,} samples is over the limit, {MAX_SAMPLES:,}; set a window",
        )


def some_of(names: Sequence[str]) -> str:
    """For a message of one line."""
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")


def row_reader(name: str, take: Callable[[np.ndarray], Iterable[np.ndarray]]) -> Reader:
    """A reader of the complex rows that `take` gives by their numbers."""

    def read(entries: np.ndarray) -> Iterator[np.ndarray]:
        with parsing(name, "labelled data"):
            rows = list(take(entries["row"]))
        places = entries[["row", "start", "length"]].tolist()
        for row, (number, start, length) in zip(rows, places, strict=True):
            signal = row[start : start + length]
            peak = stored_samples.peak(signal)
            if not math.isfinite(peak):
                raise RadmodError(f"{name}: signal {number} has NaN or infinite samples; remove it")
            yield stored_samples.scaled(signal, stored_samples.exponent_for(peak))

    return read


def array_reader(name: str, array: LazyArray, pair_axis: int | None = None) -> Reader:
    """A reader of an array with one signal in each row. `pair_axis` holds I and Q."""
    return row_reader(name, lambda rows: stored_samples.decode(array.take(rows, 0), pair_axis))
