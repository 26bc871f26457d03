"""RadioML 2018 and RadChar, streamed from their HDF5 files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from radmod_jax.data.stored import StoredSource, array_reader, make_index
from radmod_jax.errors import RadmodError, blaming, require
from radmod_jax.io import samples
from radmod_jax.io.disk import LazyArray
from radmod_jax.waveforms.radioml_style import RADIOML_2018_CLASSES

RADCHAR_CLASSES = ("pulse train", "Barker", "polyphase Barker", "Frank", "LFM")

_LABEL_ROWS = 1 << 16  # read at once; the whole one-hot array would take 0.5 GB


def open_known(path: Path, arrays: Mapping[str, LazyArray]) -> StoredSource | None:
    """The set whose layout the arrays have, if any."""
    if {"X", "Y", "Z"} <= set(arrays) and arrays["Y"].shape[1:] == (len(RADIOML_2018_CLASSES),):
        return _radioml_2018(path, arrays)
    if {"iq", "labels"} <= set(arrays) and arrays["labels"].dtype.names:
        return _radchar(path, arrays)
    return None


def hot_columns(one_hot: LazyArray, name: str) -> np.ndarray:
    labels = np.empty(one_hot.shape[0], np.int32)
    for start in range(0, len(labels), _LABEL_ROWS):
        hot = one_hot[start : start + _LABEL_ROWS] != 0
        for row in np.flatnonzero(hot.sum(1) != 1):
            raise RadmodError(f"row {start + row} of {name} is not one-hot; give each signal one class")
        labels[start : start + _LABEL_ROWS] = hot.argmax(1)
    return labels


def _radioml_2018(path: Path, arrays: Mapping[str, LazyArray]) -> StoredSource:
    frames, one_hot, snr_db = arrays["X"], arrays["Y"], arrays["Z"]
    count, width = frames.shape[0], len(RADIOML_2018_CLASSES)
    require(
        frames.shape[2:] == (2,)
        and one_hot.shape == (count, width)
        and snr_db.shape in ((count, 1), (count,)),
        f"{path}: X, Y and Z have shapes {frames.shape}, {one_hot.shape} and {snr_db.shape}; "
        f"RadioML 2018 has [n, samples, 2], [n, {width}] and [n, 1]",
    )
    with blaming(path):
        index = make_index(hot_columns(one_hot, "Y"), frames.shape[1], snr_db[:].ravel())
    return StoredSource(str(path), RADIOML_2018_CLASSES, index, array_reader(str(path), frames, -1))


def _radchar(path: Path, arrays: Mapping[str, LazyArray]) -> StoredSource:
    iq, labels = arrays["iq"], arrays["labels"]
    require(
        samples.is_complex(iq.dtype)
        and len(iq.shape) == 2
        and labels.shape == iq.shape[:1]
        and {"signal_type", "signal_to_noise_ratio"} <= set(labels.dtype.names or ()),
        f"{path}: is not RadChar, which has complex iq[n, samples], and labels[n] with the fields "
        "signal_type and signal_to_noise_ratio",
    )
    table = labels[:]
    index = make_index(table["signal_type"], iq.shape[1], table["signal_to_noise_ratio"])
    return StoredSource(str(path), RADCHAR_CLASSES, index, array_reader(str(path), iq))
