"""HDF5 files, which MATLAB's v7.3 files are too."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np

from radmod_jax.io import arrays, names
from radmod_jax.io.disk import DiskArray, LazyArray
from radmod_jax.io.recording import Choices, Recording

_NOT_NUMBERS = (b"char", b"logical", b"missing")  # MATLAB stores these as integers


@dataclass(frozen=True)
class _ChunkedArray:
    """A data set that only HDF5 itself can read, such as a compressed one."""

    path: Path
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]

    def __getitem__(self, index: Any) -> np.ndarray:
        with _open(self.path) as file:
            return file[self.name][index]

    def take(self, indices: np.ndarray, axis: Literal[0]) -> np.ndarray:
        # Indexing with a list costs HDF5 time in proportion to the whole data set.
        rows = np.empty((len(indices), *self.shape[1:]), self.dtype)
        with _open(self.path) as file:
            dataset = file[self.name]
            for position in np.argsort(indices):
                rows[position] = dataset[int(indices[position])]
        return rows


def open_arrays(path: Path) -> dict[str, LazyArray]:
    """Every data set in the file, by its path."""
    found: dict[str, LazyArray] = {}

    def visit(name: str, node: h5py.HLObject) -> None:
        is_array = isinstance(node, h5py.Dataset) and node.shape is not None and not node.dtype.hasobject
        if is_array and not name.startswith("#") and node.attrs.get("MATLAB_class") not in _NOT_NUMBERS:
            found[name] = _lazy(path, node)

    with _open(path) as file:
        file.visititems(visit)
    return found


def _lazy(path: Path, dataset: h5py.Dataset) -> LazyArray:
    is_plain = (
        dataset.id.get_create_plist().get_layout() == h5py.h5d.CONTIGUOUS
        and not dataset.external
        and dataset.id.get_storage_size() == dataset.nbytes > 0
        and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    )
    if is_plain:
        return DiskArray(path, dataset.dtype, dataset.shape, dataset.id.get_offset())
    return _ChunkedArray(path.absolute(), dataset.name, dataset.dtype, dataset.shape)


def _open(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking=False)  # locks fail on read-only and network file systems


def read_all(path: Path, choices: Choices, *, transposed: bool = False) -> Sequence[Recording]:
    found = open_arrays(path)
    return arrays.read_named(path, found, choices, attributes=_tuning_attributes(path), transposed=transposed)


def _tuning_attributes(path: Path) -> dict[str, LazyArray]:
    """The attributes that name a sample rate or a centre frequency, by their paths."""
    found: dict[str, LazyArray] = {}

    def visit(name: str, node: h5py.HLObject) -> None:
        for key in filter(names.states_tuning, node.attrs):
            found[f"{name}/{key}"] = np.asarray(node.attrs[key])

    with _open(path) as file:
        visit("", file)
        file.visititems(visit)
    return found
