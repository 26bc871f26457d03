"""Finds the signals among a file's named arrays, and the records in one array."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

import numpy as np

from radmod_jax.errors import RadmodError, require
from radmod_jax.io import names, samples
from radmod_jax.io.disk import LazyArray
from radmod_jax.io.recording import Choices, Recording

_FEWEST_SAMPLES = 16  # a shorter axis counts channels or settings, not time


class Axes(NamedTuple):
    """The meaning of an array's axes. All others have length 1."""

    time: int
    pair: int | None  # holds I and Q
    record: int | None


def find_axes(array: LazyArray, *, real: bool = False, transposed: bool = False) -> Axes | None:
    """How `array` holds signals, if it can. `real` takes real numbers as a real signal, not as I and Q."""
    axes = [axis for axis, size in enumerate(array.shape) if size != 1][:: -1 if transposed else 1]
    pair = None
    if not samples.is_complex(array.dtype):
        if array.dtype.kind not in "iuf":
            return None
        if not real:
            pair = next((axis for axis in reversed(axes) if array.shape[axis] == 2), None)
            if pair is None:
                return None
            axes.remove(pair)
    if len(axes) == 1:
        return Axes(axes[0], pair, None)
    if len(axes) != 2:
        return None
    record, time = axes
    if array.shape[time] < _FEWEST_SAMPLES <= array.shape[record]:
        record, time = time, record
    return Axes(time, pair, record)


def read_named(
    path: Path,
    arrays: Mapping[str, LazyArray],
    choices: Choices,
    *,
    attributes: Mapping[str, LazyArray] | None = None,
    transposed: bool = False,
    lengths: np.ndarray | None = None,
) -> Sequence[Recording]:
    """The recordings in a file of named arrays. `attributes` may hold the sample rate, but no signal."""
    found = {**arrays, **pairs(arrays, choices)}
    name = _choose(path, found, choices)
    rate, centre = _tuning_beside(name, {**arrays, **(attributes or {})})
    choices = replace(choices, sample_rate=choices.sample_rate or rate)
    return records(path, found[name], choices, transposed=transposed, lengths=lengths, centre=centre)


def _tuning_beside(signal: str, arrays: Mapping[str, LazyArray]) -> tuple[float | None, float | None]:
    """The rate and the centre stored nearest to that signal: on it, in its group, or in one around that."""
    settings: dict[PurePosixPath, list[tuple[str, float]]] = {}
    for name, array in arrays.items():
        key = PurePosixPath(key_of(name))
        is_number = array.dtype.kind in "iuf" and math.prod(array.shape) == 1
        if is_number and names.states_tuning(key.name):
            settings.setdefault(key.parent, []).append((key.name, float(array[...].item())))
    place = PurePosixPath(key_of(signal.split(",")[0]))
    return names.stated_tuning(*(settings.get(group, []) for group in (place, *place.parents)))


def pairs(arrays: Mapping[str, LazyArray], choices: Choices) -> dict[str, LazyArray]:
    """Each two real arrays that `choices.variable` or their own names make one signal, named "I,Q"."""
    by_key = {key_of(name).lower(): name for name in arrays}
    candidates = {}
    if not choices.real and not _signals(arrays, real=False):  # names alone never outrank a complex array
        for key, name in by_key.items():
            for first, second in samples.COMPOUND_FIELDS:
                partner = by_key.get(key.removesuffix(first) + second)
                if partner and key.rpartition("/")[2] == first:
                    candidates[f"{name},{partner}"] = arrays[name], arrays[partner]
    match [by_key.get(key_of(name.strip()).lower()) for name in (choices.variable or "").split(",")]:
        case [str(in_phase), str(quadrature)]:
            candidates[str(choices.variable)] = arrays[in_phase], arrays[quadrature]
    return {
        name: _Pair(i, q)
        for name, (i, q) in candidates.items()
        if i.shape == q.shape and i.dtype.kind in "iuf" and q.dtype.kind in "iuf"
    }


@dataclass(frozen=True, eq=False)
class _Pair:
    """I and Q in arrays of their own, as one complex array."""

    i: LazyArray
    q: LazyArray
    dtype = np.dtype(complex)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.i.shape

    def __getitem__(self, index: Any) -> np.ndarray:
        return samples.decode(self.i[index]) + 1j * samples.decode(self.q[index])

    def take(self, indices: np.ndarray, axis: Literal[0]) -> np.ndarray:
        return samples.decode(self.i.take(indices, axis)) + 1j * samples.decode(self.q.take(indices, axis))


def key_of(name: str) -> str:
    """MATLAB's fields and HDF5's groups may be written either way."""
    return name.replace(".", "/").strip("/")


def _choose(path: Path, arrays: Mapping[str, LazyArray], choices: Choices) -> str:
    """The name of the array that was asked for, or of the only one that could be a signal."""
    signals = _signals(arrays, choices.real)
    candidates = _listed(signals or _signals(arrays, real=True))
    if choices.variable is not None:
        by_path = {key_of(name): name for name in arrays}
        wanted = key_of(choices.variable)
        require(wanted in by_path, f"{path}: has no array {choices.variable!r}; its signals are {candidates}")
        return by_path[wanted]
    require(len(signals) < 2, f"{path}: holds several signals, {candidates}; pick one with --variable")
    require(
        signals or len(arrays) == 1,
        f"{path}: holds no I/Q vector of {_FEWEST_SAMPLES} samples or more; pick an array with --variable, "
        f"or two as I,Q (real signals: {candidates})",
    )
    return (signals or list(arrays))[0]


def _signals(arrays: Mapping[str, LazyArray], real: bool) -> list[str]:
    return [
        name
        for name, array in sorted(arrays.items())
        if (axes := find_axes(array, real=real)) and array.shape[axes.time] >= _FEWEST_SAMPLES
    ]


def records(
    path: Path,
    array: LazyArray,
    choices: Choices,
    *,
    transposed: bool = False,
    lengths: np.ndarray | None = None,
    centre: float | None = None,
) -> Sequence[Recording]:
    """The recordings in `array`, or the one that `choices.channel` picks. `lengths` trims their padding."""
    size = math.prod(array.shape)
    require(size > 1, f"{path}: an array of shape {array.shape} has too few samples; save a vector")
    # An unnamed real vector could be interleaved I and Q, so only a named one is taken as a real signal.
    is_named_vector = choices.variable is not None and size == max(array.shape)
    axes = find_axes(array, real=choices.real or is_named_vector, transposed=transposed)
    if axes is None:
        raise RadmodError(
            f"{path}: an array of {array.dtype} with shape {array.shape} is not I/Q; save complex samples or "
            "real ones with an axis of two, or give --format real for a real signal"
        )
    axes = _oriented(path, array, axes, choices, transposed)
    count = 1 if axes.record is None else array.shape[axes.record]
    if lengths is None or lengths.shape != (count,) or lengths.max() > array.shape[axes.time]:
        lengths = np.broadcast_to(array.shape[axes.time], count)
    batch = _Batch(path, array, axes, lengths, choices.sample_rate, centre)
    return batch if choices.channel is None else [batch[choices.pick_channel(path, count)]]


def _oriented(path: Path, array: LazyArray, axes: Axes, choices: Choices, transposed: bool) -> Axes:
    """Settles which axis of a batch is time. NumPy's users keep records in rows, and MATLAB's in either."""
    if axes.record is None:
        return axes
    first, last = sorted((axes.record, axes.time), reverse=transposed)
    rows, columns = Axes(last, axes.pair, first), Axes(first, axes.pair, last)
    if choices.records:
        return rows if choices.records == "rows" else columns
    height, width = array.shape[first], array.shape[last]
    if choices.format != "mat" or min(height, width) < _FEWEST_SAMPLES:
        return axes
    if len(array.shape) == 4 and array.shape[-1 if transposed else 0] <= 2:  # as its networks take frames
        return columns
    longer = rows if width > height else columns
    require(
        _is_time(array, longer),
        f"{path}: could hold {height} records of {width} samples, or {width} of {height}; "
        "give --format rows for the first, or --format columns",
    )
    return longer


def _is_time(array: LazyArray, axes: Axes) -> bool:
    """Whether neighbours are correlated along `axes.time`, as a signal's samples are, and not across it."""
    corner = array[tuple(slice(256) if axis in axes else 0 for axis in range(len(array.shape)))]
    kept = [axis for axis in axes if axis is not None]
    corner = corner.transpose([sorted(kept).index(axis) for axis in kept])
    block = samples.decode(corner, None if axes.pair is None else 1).astype(complex)
    block -= block.mean()
    along, across = abs(np.vdot(block[1:], block[:-1])), abs(np.vdot(block[:, 1:], block[:, :-1]))
    return bool(along > max(4 * across, 0.2 * np.vdot(block, block).real))


@dataclass(frozen=True, eq=False)
class _Batch(Sequence[Recording]):
    """Makes each recording when asked, as there may be millions."""

    path: Path
    array: LazyArray
    axes: Axes
    lengths: np.ndarray
    sample_rate: float | None
    centre: float | None

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        record = range(len(self))[index]
        if isinstance(record, range):
            return [self[each] for each in record]
        is_real = self.axes.pair is None and not samples.is_complex(self.array.dtype)
        decode = functools.partial(self._decode, record)
        centre = None if is_real else self.centre
        return Recording(self.path, int(self.lengths[record]), decode, self.sample_rate, centre, is_real)

    def _decode(self, record: int, start: int, stop: int) -> np.ndarray:
        time, pair, _ = self.axes
        picks = {time: slice(start, stop), pair: slice(None), self.axes.record: record}
        stored = self.array[tuple(picks.get(axis, 0) for axis in range(len(self.array.shape)))]
        return samples.decode(stored, None if pair is None else int(pair > time))


def _listed(keys: Sequence[str]) -> str:
    return ", ".join(map(repr, keys[:12])) + (", ..." if len(keys) > 12 else "") or "none"
