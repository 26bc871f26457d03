"""Prepared TFDS sets: reading any with IQ and label features, and writing ours. Local files only."""

import bisect
import json
import math
import os
import struct
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.data.source import Source, intake_from
from radmod_jax.data.stored import StoredSource, make_index, row_reader
from radmod_jax.errors import RadmodError, require
from radmod_jax.io import arrays, guards, samples
from radmod_jax.waveforms import Signals

try:
    import array_record  # noqa: F401  TFDS would miss it only halfway through
    import tensorflow_datasets as tfds
except ImportError as error:
    raise RadmodError(f"TFDS data needs the package {error.name}; run: pip install 'radmod[tfds]'") from None

_FEATURE_NAMES = {
    "iq": ("iq", "signal", "samples", "x"),
    "label": ("label", "modulation", "class", "y"),
    "snr_db": ("snr_db", "snr"),
    "length": ("length",),
}
_SHARD_BYTES = 256 << 20


def features(source: Source) -> Any:
    """The features of the sets that radmod writes."""
    return tfds.features.FeaturesDict(
        {
            "iq": tfds.features.Tensor(shape=(source.samples,), dtype=np.complex64, encoding="bytes"),
            "length": np.int32,
            "label": tfds.features.ClassLabel(names=source.classes),
            "snr_db": np.float32,
        }
    )


def examples(batch: Signals) -> list[dict[str, Any]]:
    """A batch of NumPy arrays as examples of `features`."""
    return [dict(zip(Signals._fields, row, strict=True)) for row in zip(*batch, strict=True)]


def write(folder: Path, source: Source, batches: Iterable[Signals], split: str, description: str) -> None:
    """Fills `folder` with a prepared set of one split, in order."""
    identity = tfds.core.DatasetIdentity("radmod", tfds.core.Version("1.0.0"), str(folder), __name__)
    info = tfds.core.DatasetInfo(
        builder=identity,
        description=description,
        features=features(source),
        supervised_keys=("iq", "label"),
        disable_shuffling=True,
    )
    writer = tfds.core.SequentialWriter(
        info, _SHARD_BYTES // (8 * source.samples), file_format="array_record"
    )
    writer.initialize_splits([split])
    for batch in batches:
        writer.add_examples({split: examples(batch)})
    writer.close_all()


def open_prepared(folder: Path) -> StoredSource:
    """All splits of the set in `folder`. Indexing its labels reads it once through."""
    for name in ("features.json", "dataset_info.json"):
        if (folder / name).exists():
            size = (folder / name).stat().st_size
            guards.check_size(folder, f"{name} is", size, guards.MAX_METADATA_BYTES, "prepare the set again")
            _check_feature_classes(folder, json.loads((folder / name).read_bytes()))
    builder = tfds.builder_from_directory(folder.absolute())
    names = _feature_names(folder, builder.info.features)
    records = _Records(builder)

    def signal(example: Mapping[str, Any]) -> np.ndarray:
        stored = np.squeeze(example[names["iq"]])
        axes = arrays.find_axes(stored)
        if axes is None or axes.record is not None:
            raise RadmodError(
                f"{folder}: feature {names['iq']!r} is {stored.dtype}{list(stored.shape)}, not one signal; "
                "store complex samples, or real ones with an axis of two"
            )
        return samples.decode(stored, axes.pair)

    labels, lengths, snrs_db, longest = [], [], [], 0
    for example in records.take(range(len(records))):
        frame = len(signal(example))
        longest = max(longest, frame)
        labels.append(np.asarray(example[names["label"]]).item())
        lengths.append(min(int(example[names["length"]]), frame) if "length" in names else frame)
        snrs_db.append(np.asarray(example[names["snr_db"]]).item() if "snr_db" in names else math.nan)

    classes, numbers = _classes(builder.info.features[names["label"]], labels)
    index = make_index(numbers, lengths, snrs_db)
    reader = row_reader(str(folder), lambda rows: map(signal, records.take(rows.tolist())))
    labelled = index[index["label"] >= 0]  # TFDS marks a withheld label with -1
    intake = intake_from(builder.name == "radmod_radar", False)
    return StoredSource(str(folder), classes, labelled, reader, longest, records.split_rows, intake=intake)


def _check_feature_classes(folder: Path, value: Any, key: str = "") -> None:
    """Refuses custom features, since TFDS would import whichever module the metadata names for them."""
    if isinstance(value, dict):
        for name, item in value.items():
            _check_feature_classes(folder, item, name)
    elif isinstance(value, list):
        for item in value:
            _check_feature_classes(folder, item, key)
    elif key == "json" and isinstance(value, str):
        _check_feature_classes(folder, json.loads(value))
    elif key in ("pythonClassName", "python_class_name", "type") and isinstance(value, str):
        require(
            "." not in value or value.startswith("tensorflow_datasets.core.features."),
            f"{folder}: loading its custom feature {value!r} would run code; use TFDS's own feature types",
        )


def _feature_names(folder: Path, stored: Any) -> dict[str, str]:
    """The set's own name for each feature that we use."""
    present = {name.lower(): name for name in getattr(stored, "keys", tuple)()}
    names = {}
    for role, candidates in _FEATURE_NAMES.items():
        if match := next((present[name] for name in candidates if name in present), None):
            names[role] = match
        require(
            match or role in ("snr_db", "length"),
            f"{folder}: has no {role} feature among {', '.join(present)}; name it {' or '.join(candidates)}",
        )
    return names


def _classes(feature: Any, labels: list[Any]) -> tuple[tuple[str, ...], Sequence[int]]:
    if isinstance(feature, tfds.features.ClassLabel):
        return tuple(feature.names), labels
    numbers = {label: number for number, label in enumerate(sorted(set(labels)))}
    names = tuple(label.decode() if isinstance(label, bytes) else str(label) for label in numbers)
    return names, [numbers[label] for label in labels]


class _Records:
    """The examples of all splits, end to end."""

    def __init__(self, builder: Any) -> None:
        self._features = builder.info.features
        self._splits: list[Any] = []
        self.split_rows: dict[str, range] = {}
        self._ends = [0]
        self._lock = threading.Lock()  # a prefetch thread and an evaluation may share one ArrayRecord reader
        for name, split in builder.info.splits.items():
            if builder.info.file_format in (None, tfds.core.FileFormat.TFRECORD):
                self._splits.append(_TFRecords([Path(path) for path in split.filepaths]))
            else:
                raw = tfds.decode.DeserializeMethod.RAW_BYTES
                self._splits.append(builder.as_data_source(name, deserialize_method=raw))
            self._ends.append(self._ends[-1] + len(self._splits[-1]))
            self.split_rows[name] = range(*self._ends[-2:])

    def __len__(self) -> int:
        return self._ends[-1]

    def take(self, rows: Iterable[int]) -> Iterator[Mapping[str, Any]]:
        for row in rows:
            split = bisect.bisect_right(self._ends, row) - 1
            with self._lock:
                record = self._splits[split][row - self._ends[split]]
            yield self._features.deserialize_example_np(record)


class _TFRecords:
    """Random access to TFDS's default file format, which TFDS itself reads only through TensorFlow.

    A record is its 8-byte size, a 4-byte checksum, the content, and another checksum.
    """

    def __init__(self, paths: list[Path]) -> None:
        self._places = []
        for path in paths:
            with path.open("rb") as file:
                while header := file.read(12):
                    (size,) = struct.unpack("<Q4x", header)
                    self._places.append((path, file.tell(), size))
                    file.seek(size + 4, os.SEEK_CUR)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, row: int) -> bytes:
        path, offset, size = self._places[row]
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(size)
