"""MATLAB files of every version."""

import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
import scipy.io

from radmod_jax.io import arrays, guards, hdf5
from radmod_jax.io.recording import Choices, Recording

_HEADER_BYTES = 128
_COMPRESSED = 15  # the format's miCOMPRESSED


def read_all(path: Path, choices: Choices) -> Sequence[Recording]:
    if h5py.is_hdf5(path):
        return hdf5.read_all(path, choices, transposed=True)
    check_fits_in_memory(path)
    with path.open("rb") as file:
        fixed_point = _fixed_point(file)
        variables = scipy.io.loadmat(file)
    leaves = (leaf for name, value in variables.items() if name[:2] != "__" for leaf in _leaves(name, value))
    # MATLAB stores whole doubles in the smallest integer type that fits, which says nothing of their zero.
    found = {
        name: array if name in fixed_point else array.astype(np.result_type(array, np.float32), copy=False)
        for name, array in leaves
    }
    return arrays.read_named(path, found, choices)


def check_fits_in_memory(path: Path) -> None:
    """For versions before 7.3, which are loaded whole."""
    remedy = "save it with -v7.3, which is read in place"
    guards.check_size(path, "unpacks to", _unpacked_size(path), guards.MAX_UNPACKED_BYTES, remedy)


def _fixed_point(file: IO[bytes]) -> set[str]:
    """The names of the variables and fields whose class is an integer's."""
    classes = {name: kind for name, _, kind in scipy.io.whosmat(file)}
    structures = [name for name, kind in classes.items() if kind == "struct"]
    # mat_dtype gives each field its class, but drops imaginary parts, so the samples are read apart.
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        typed = scipy.io.loadmat(file, mat_dtype=True, variable_names=structures)
    fields = (leaf for name in structures for leaf in _leaves(name, typed[name]))
    return {name for name, kind in classes.items() if "int" in kind} | {
        name for name, array in fields if array.dtype.kind in "iu"
    }


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays in a variable, those in a structure's fields included."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind in "iufc":
        yield name, value
    elif value.size == 1:
        for field in value.dtype.names or ():
            yield from _leaves(f"{name}.{field}", value[field].item())


def _unpacked_size(path: Path) -> int:
    """The file's size plus what its compressed variables declare, without unpacking them."""
    total = path.stat().st_size
    with path.open("rb") as file:
        byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_BYTES)[-2:])  # v4 has no such mark
        while byte_order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{byte_order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(file.read(min(size, 4096)), 8)
                total += struct.unpack(f"{byte_order}II", inner_tag)[1] - size
            file.seek(end)
    return total
