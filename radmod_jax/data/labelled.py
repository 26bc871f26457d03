"""Recognises labelled data of any kind, and opens it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from radmod_jax import io
from radmod_jax.data import folders, generated, manifest, radioml_2016, recordings, scenes
from radmod_jax.data.stored import StoredSource
from radmod_jax.errors import RadmodError, require
from radmod_jax.io import guards
from radmod_jax.io.formats import sigmf_named

_TFDS_INFO = "dataset_info.json"
_PICKLES = (".pkl", ".pickle", ".dat")


def open_labelled(
    data: str | os.PathLike[str],
    *,
    classes: Sequence[str] | None = None,
    snr_db: float | tuple[float, float] | None = None,
    window: int | None = None,
    format: str | None = None,
    variable: str | None = None,
    labels: str | None = None,
    channel: int | None = None,
    on_error: Callable[[RadmodError], None] | None = None,
) -> StoredSource:
    """Indexes labelled data. The samples stay on disk, except those of a RadioML 2016 pickle.

    Args:
      data: a folder with a subfolder for each class, annotated SigMF (a recording or a folder of them), a CSV
        manifest, labelled arrays, what `write` wrote, a prepared TFDS set (its folder, or
        "tfds:NAME[/CONFIG][:VERSION]"), or a RadioML 2016, RadioML 2018 or RadChar file.
      classes, snr_db: keep only these classes, in this order, and this SNR or `(low, high)` range.
      window: cuts longer examples into windows of this many samples.
      format, variable, channel: as in `io.read`. `format` applies to files whose names tell none.
      labels: the array of labels in a NumPy, MATLAB or HDF5 file, if its name does not tell.
      on_error: takes the error of each file or manifest row that cannot be opened, which is then left out.

    Example:
      >>> pulses = data.SyntheticSource(rm.waveforms.RadarSet(), (0.0,), 5, "train", 0)
      >>> data.write(pulses, "pulses.npz")
      >>> train, test = data.open_labelled("pulses.npz", classes=["LFM", "P4"]).split((0.8, 0.2), seed=0)
      >>> train.classes, train.size, test.size
      (('LFM', 'P4'), 8, 2)
    """
    name = os.fspath(data)
    with guards.parsing(name, "labelled data"):
        path = _named_tfds_folder(name) if name.startswith("tfds:") else Path(name).expanduser()
        source = _open(path, recordings.Opener(format, variable, channel, on_error), labels)
        source = replace(source, listing=source).select(classes, snr_db)
    return source if window is None else source.windows(window)


def _open(path: Path, opener: recordings.Opener, labels: str | None) -> StoredSource:
    if not path.is_dir():
        path = sigmf_named(path)
        guards.check_file(path)
    format = None if path.is_dir() else io.format_of(path)
    require(
        not labels or format in ("npz", "mat", "hdf5"),
        f"{path}: --labels names an array in a NumPy, MATLAB or HDF5 file; drop it",
    )
    if (stamp := generated.stamp_of(path)) and stamp.format != scenes.FORMAT:
        return replace(generated.open_generated(path, stamp), made=stamp.made.get("source", {}))
    if path.is_dir():
        return _open_folder(path, opener)
    match format:
        case "csv":
            return manifest.open_manifest(path, opener)
        case "sigmf":
            found = list(opener.gather([path], lambda file: recordings.annotated(opener.read_all(file))))
            return recordings.source_of(str(path), recordings.own_labels(str(path), found))
        case "npz" | "mat" | "hdf5":
            from radmod_jax.data import arrays

            return arrays.open_arrays(path, format, opener, labels)
        case None if path.suffix.lower() in _PICKLES:
            return radioml_2016.open_pickle(path)
    raise RadmodError(
        f"{path}: carries no labels; list it in a CSV manifest, or put it in a folder for its class"
    )


def _open_folder(folder: Path, opener: recordings.Opener) -> StoredSource:
    if prepared := _prepared_tfds(folder):
        from radmod_jax.data import tfds_sets

        return tfds_sets.open_prepared(prepared)
    if listed := [file for file in folder.iterdir() if file.name.lower() == "manifest.csv"]:
        return manifest.open_manifest(min(listed), opener)
    return folders.open_folder(folder, opener)


def _prepared_tfds(folder: Path, version: str = "*") -> Path | None:
    """`folder` if it is a prepared set, or else the newest version of the one set within it."""
    if (folder / _TFDS_INFO).is_file():
        return folder
    found = [
        info.parent
        for levels in ("", "*/", "*/*/")
        for info in folder.glob(f"{levels}{version}/{_TFDS_INFO}")
        if re.fullmatch(r"\d+\.\d+\.\d+", info.parent.name)
    ]
    sets = sorted({str(path.parent.relative_to(folder)) for path in found})
    require(len(sets) < 2, f"{folder}: holds several TFDS sets or configs, {', '.join(sets)}; name one")
    return max(found, key=lambda path: tuple(map(int, path.name.split("."))), default=None)


def _named_tfds_folder(name: str) -> Path:
    # Not tfds.builder(name), which may download a community set's code and run it.
    root = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    dataset, _, version = name.removeprefix("tfds:").partition(":")
    folder = _prepared_tfds(root / dataset, version or "*") if dataset else None
    if folder is None:
        raise RadmodError(f"{name}: is not prepared in {root}; prepare it with TFDS, or set TFDS_DATA_DIR")
    return folder
