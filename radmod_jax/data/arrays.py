"""An array of signals beside an array of their labels, in a NumPy, MATLAB or HDF5 file."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from flax.traverse_util import flatten_dict

from radmod_jax.data import fingerprints, public
from radmod_jax.data.recordings import Opener
from radmod_jax.data.splitting import split_named
from radmod_jax.data.stored import StoredSource, make_index, row_reader, some_of
from radmod_jax.errors import blaming, require
from radmod_jax.io import hdf5, matlab, npy, samples
from radmod_jax.io.archives import zip_members
from radmod_jax.io.arrays import key_of, pairs
from radmod_jax.io.disk import LazyArray
from radmod_jax.io.recording import Choices

_NAMES = {
    "labels": ("label", "labels", "y", "class", "modulation"),
    "classes": ("classes", "class_names"),
    "snr_db": ("snr_db", "snr", "snrs"),
    "length": ("length", "lengths"),
    "split": ("split",),
}


def open_arrays(path: Path, format: str, opener: Opener, labels: str | None) -> StoredSource:
    names = _NAMES | ({"labels": (key_of(labels).lower(),)} if labels else {})
    arrays = _variables(path, format, {name for each in names.values() for name in each})
    if not (opener.variable or labels) and (known := public.open_known(path, arrays)):
        return known
    found = {role: [name for name in arrays if key_of(name).lower() in each] for role, each in names.items()}
    if format == "npz" and not found["labels"]:
        for name in (member.removesuffix(".npy") for member in zip_members(path.absolute())):
            require(
                name.lower() not in names["labels"],
                f"{path}: {name} holds pickled objects, which are never loaded; save it with .astype(str)",
            )
    if labels in arrays:
        found["labels"] = [str(labels)]
    require(
        len(found["labels"]) == 1,
        f"{path}: carries no labels {f'named {labels}' if labels else 'that one name tells'}; give --labels "
        f"one of its arrays of numbers or text ({some_of(list(arrays))}), or list the file in a CSV manifest",
    )
    columns = {role: np.squeeze(arrays[each[0]][...]) for role, each in found.items() if each}
    with blaming(f"{path}, {found['labels'][0]}"):
        classes, numbers = _numbered(columns.pop("labels"), columns.pop("classes", None), format == "mat")
    require(
        np.shape(columns.get("split", 0)) in ((), numbers.shape),
        f"{path}: split must name one for each of the {len(numbers)} signals; correct or remove it",
    )
    columns = {role: column for role, column in columns.items() if column.shape == numbers.shape}
    # Where two axes are as long as the labels. MATLAB has no custom, and v7.3 reverses the axes.
    choice = {"rows": 0, "columns": 1}.get(opener.format or "", None if format == "mat" else 0)
    choice = 1 - choice if choice is not None and format == "mat" and h5py.is_hdf5(path) else choice
    arrays |= pairs(arrays, Choices(format, variable=opener.variable))
    with blaming(path):
        frame, take = _signals(arrays, opener.variable, len(numbers), found["labels"][0], choice)
        splits = np.array([split_named(name) for name in _text(columns.get("split", np.zeros(0)))])
    lengths = np.minimum(columns.get("length", frame), frame)
    index = make_index(numbers, lengths, columns.get("snr_db", np.nan))
    split_rows = {name: np.flatnonzero(splits == name) for name in np.unique(splits).tolist()}
    source = StoredSource(str(path), classes, index, row_reader(str(path), take), split_rows=split_rows)
    if fingerprints.is_small(source):  # copies of a row stay together
        source.groups[:] = np.unique(fingerprints.of_rows(source), return_inverse=True)[1]
    return source


def _variables(path: Path, format: str, texts: Collection[str]) -> dict[str, LazyArray]:
    """By name. HDF5's text is read only where the name is among `texts`."""
    if format == "npz":
        return npy.open_arrays(path)
    if not h5py.is_hdf5(path):
        matlab.check_fits_in_memory(path)
        loaded = flatten_dict(scipy.io.loadmat(path, simplify_cells=True), sep=".")
        return {name: value for name, value in loaded.items() if type(value) is np.ndarray}
    arrays = hdf5.open_arrays(path)
    with h5py.File(path, "r", locking=False) as file:

        def visit(name: str, node: Any) -> None:
            if key_of(name).lower() in texts and name not in arrays and isinstance(node, h5py.Dataset):
                values = node[()]
                if not h5py.check_string_dtype(node.dtype):  # MATLAB's cell array of text, or its char matrix
                    rows = [file[each][()] for each in values.flat] if values.dtype.hasobject else values.T
                    values = ["".join(map(chr, row.flat)) for row in rows]
                arrays[name] = np.array(values)

        file.visititems(visit)
    return arrays


def _text(values: np.ndarray) -> list[str]:
    return [(each.decode() if isinstance(each, bytes) else str(each)).strip() for each in values.tolist()]


def _numbered(labels: np.ndarray, names: np.ndarray | None, is_matlab: bool) -> tuple[tuple[str, ...], Any]:
    """The classes and each row's, from text, numbers or one-hot rows. `names` names the numbers."""
    first = int(is_matlab)
    if labels.ndim == 2:
        labels = public.hot_columns(labels.T if labels.shape[0] < labels.shape[1] else labels, "it") + first
    require(labels.ndim == 1 and not labels.dtype.names, "must hold one label for each signal")
    if labels.dtype.kind not in "iuf":
        text = _text(labels)
        require(all(text), f"row {text.index('') if '' in text else 0} has no label; label or remove it")
        classes, numbers = np.unique(text, return_inverse=True)
        return tuple(classes.tolist()), numbers
    require((labels == labels.round()).all(), "holds numbers that are not whole; give --labels the classes")
    used, numbers = np.unique(labels.astype(int), return_inverse=True)
    if names is None:
        return tuple(_text(used)), numbers
    first = min(first, used[0])
    require(
        first >= 0 and used[-1] - first < names.size,
        f"has labels from {used[0]} to {used[-1]}, but the file names {names.size} classes; correct one",
    )
    named = tuple(_text(names.ravel()[used - first]))
    require(len(set(named)) == len(named), f"gives two numbers one name, in {some_of(named)}; rename one")
    return named, numbers


def _is_real(array: LazyArray) -> bool:
    return not (samples.is_complex(array.dtype) or 2 in array.shape)


def _signals(
    arrays: Mapping[str, LazyArray], variable: str | None, count: int, labels: str, choice: int | None
) -> tuple[int, Any]:
    """The samples in a row, and a reader of rows. The number of labels tells which axis counts signals."""

    def layouts(array: LazyArray) -> list[tuple[int, int, int | None]]:
        axes = [axis for axis, size in enumerate(array.shape) if size != 1]
        twos: list[int | None] = [axis for axis in axes if array.shape[axis] == 2]
        return [
            (record, time, pair)
            for pair in ([None] if samples.is_complex(array.dtype) else twos or [None])
            for record in axes
            for time in axes
            if array.shape[record] == count and sorted({record, time, pair} - {None}) == axes  # type: ignore[type-var]
            if len({record, time, pair}) == 3
        ]

    fitting = [name for name in arrays if name != labels and layouts(arrays[name])]
    chosen = [name for name in fitting if not variable or key_of(variable) == key_of(name)]
    # A real matrix may be a part of I/Q signals or their metadata, so it is the last resort.
    chosen = [name for name in chosen if not _is_real(arrays[name])] or chosen
    require(
        len(chosen) == 1,
        f"give --variable one array of {count} I/Q signals, or two as I,Q, as {labels} has labels; it has "
        + some_of([f"{name} {list(arrays[name].shape)}" for name in fitting or arrays]),
    )
    array = arrays[chosen[0]]
    possible = layouts(array)
    require(
        len(possible) == 1 or choice is not None,
        f"the signals of {chosen[0]} could be its rows or its columns; give --format rows or columns",
    )
    record, time, pair = possible[-(choice or 0)]
    order = [axis for axis in (record, time, pair) if axis is not None]

    def take(rows: np.ndarray) -> np.ndarray:
        before = (slice(None),) * record
        stored = np.stack([array[(*before, row)] for row in rows], record) if record else array.take(rows, 0)
        stored = np.moveaxis(stored, order, range(len(order))).reshape(len(rows), array.shape[time], -1)
        signals = samples.decode(stored[..., 0]) if pair is None else samples.decode(stored, -1)
        return signals if np.iscomplexobj(signals) else np.stack([samples.analytic(row) for row in signals])

    return array.shape[time], take
