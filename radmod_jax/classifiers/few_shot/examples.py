"""Reads the examples of `fit`, and refuses those past its limits."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from radmod_jax.data import Source, StoredSource, SyntheticSource, open_labelled
from radmod_jax.data.captures import holds_captures, marks_signals
from radmod_jax.data.source import Intake, View, unpadded
from radmod_jax.data.stored import make_index
from radmod_jax.data.synthetic import WithNoise
from radmod_jax.errors import RadmodError, require
from radmod_jax.inference.contract import ANY_LENGTH
from radmod_jax.inference.contract.examples import examples_of
from radmod_jax.inference.inputs import SignalError, as_rows, length_fault
from radmod_jax.parts import check_choice
from radmod_jax.progress import announce

MIN_PER_CLASS = 2
MAX_CLASSES = 100
MAX_EXAMPLES = 5000
MAX_SAMPLES = 2**28  # over all signals


class Examples(NamedTuple):
    rows: list[np.ndarray]
    classes: tuple[str, ...]
    labels: np.ndarray
    recordings: np.ndarray
    intake: Intake


def opened(
    iq: Any, names: Sequence[Any] | None, lengths: Any, groups: Sequence[Any] | None, intake: Intake
) -> Source:
    """The arguments of `fit` as labelled data."""
    if isinstance(iq, str | os.PathLike | StoredSource | SyntheticSource | View):
        require(
            all(each is None for each in (names, lengths, groups)),
            "labelled data takes no names, lengths or groups",
        )
        source = open_labelled(iq) if isinstance(iq, str | os.PathLike) else iq
        if not isinstance(source, StoredSource):
            return source
        train = source.splits.get("train", source)
        if train.size < source.size:
            announce(f"{source.name}: using its train split, {train.size} of {source.size} signals")
        return train
    check_choice(intake, get_args(Intake), "intake")
    rows = as_rows(iq, lengths)
    classes, labels = _numbered(names, len(rows), "names")
    require(rows, f"names must hold 2 to {MAX_CLASSES} classes, not 0")

    def read(entries: np.ndarray) -> Iterator[np.ndarray]:
        return (
            rows[row][start : start + length]
            for row, start, length in entries[["row", "start", "length"]].tolist()
        )

    recordings = None if groups is None else _numbered(groups, len(rows), "groups")[1]
    index = make_index(labels, list(map(len, rows)), group=recordings)
    return StoredSource("iq", classes, index, read, intake=intake)


def prepared(
    source: StoredSource, cut_out: bool | None, window: int | None, per_class: int | None, seed: int
) -> StoredSource:
    """The examples to learn from. Cutting out is slow, so labels are drawn and counted before it."""
    require(
        holds_captures(source) or not cut_out,
        f"{source.name}: its signals are not in recordings; drop --cut-out",
    )
    listing = source.listing or source
    cut_out = marks_signals(source) if cut_out is None else cut_out
    if cut_out:
        source = source.sample(per_class, seed) if per_class else source
        _check_count(source.size)
    source = replace(examples_of(source, cut_out, window), listing=listing)
    return source.sample(per_class, seed) if per_class else source


def _check_count(size: int | None) -> None:
    if size is None or size > MAX_EXAMPLES:
        raise RadmodError(
            f"fit takes {MAX_EXAMPLES} signals at most, not {size or 'endless ones'}: "
            "add --per-class 50, or in a config set data.train_per_class"
        )


def gathered(source: Source, sort: bool) -> Examples:
    """With `sort`, the classes are put in alphabetical order."""
    _check_count(source.size)
    if isinstance(source, StoredSource):
        for index, length in enumerate(source.index["length"].tolist()):
            if fault := length_fault(length, ANY_LENGTH, "fit"):
                remedy = "; add --cut-out to pick out its strongest signal, or --window N"
                raise SignalError(index, fault + remedy * (length > ANY_LENGTH[1]))
        total = source.index["length"].sum()
        require(
            total <= MAX_SAMPLES, f"fit takes {MAX_SAMPLES} samples in all, not {total}: shorten the signals"
        )
        rows, labels = list(source.reader(source.index)), source.labels
    else:
        rows, labels, _ = map(list, zip(*unpadded(source), strict=True))  # type: ignore[assignment]
    present, labels = np.unique(np.take(source.classes, labels) if sort else labels, return_inverse=True)
    classes = tuple(present.tolist()) if sort else source.classes
    require(
        2 <= len(classes) <= MAX_CLASSES, f"names must hold 2 to {MAX_CLASSES} classes, not {len(classes)}"
    )
    for name, size in zip(classes, np.bincount(labels), strict=True):
        require(
            size >= MIN_PER_CLASS,
            f"class {name!r} has {size} example: give each class {MIN_PER_CLASS} at least, or better 5",
        )
    return Examples(rows, classes, labels, np.unique(_origins(source), return_inverse=True)[1], source.intake)


def _numbered(values: Sequence[Any] | None, count: int, field: str) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct values as text, and the index of each value among them."""
    array = np.asarray(values)
    require(
        array.shape == (count,),
        f"{field} must have one entry for each of the {count} signals, not {array.shape}",
    )
    distinct, indices = np.unique(
        array.astype(str) if array.dtype.kind in "OS" else array, return_inverse=True
    )
    return tuple(str(value) for value in distinct), indices


def _origins(source: Source) -> np.ndarray:
    """A number for each signal, shared by the windows of one recording and by their noisy copies."""
    if isinstance(source, WithNoise):
        return _origins(source.source).repeat(len(source.snrs_db))
    return source.groups if isinstance(source, StoredSource) else np.arange(source.size or 0)
