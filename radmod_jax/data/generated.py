"""Writes a source to disk as SigMF, NumPy or TFDS, and opens what was written."""

import dataclasses
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import jax
import msgspec
import numpy as np

from radmod_jax import atomic, io
from radmod_jax.data import recordings, sigmf_sets
from radmod_jax.data.source import Source, batches, intake_from
from radmod_jax.data.stored import StoredSource, array_reader, make_index
from radmod_jax.data.synthetic import SyntheticSource
from radmod_jax.errors import RadmodError, require
from radmod_jax.io import archives, guards, npy
from radmod_jax.parts import check_choice
from radmod_jax.waveforms import Signals

FORMATS = ("sigmf", "numpy", "tfds")
FORMAT_VERSION = 1
STAMP = "radmod.json"


class _Version(msgspec.Struct):
    format_version: int


class Stamp(_Version):
    """What a written set says of itself."""

    format: str
    classes: tuple[str, ...]
    samples: int
    size: int
    made: dict[str, Any]
    files: tuple[str, ...] = ()  # anything else beside them is someone else's
    pulsed: bool = False
    scanned: bool = False
    seal: str | msgspec.UnsetType = msgspec.UNSET

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def write(
    source: Source,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    made: Mapping[str, Any] | None = None,
    progress: Callable[[int], None] | None = None,
) -> None:
    """Writes all of a finite source, a batch at a time. It replaces only an unchanged set written so.

    Args:
      path: one file for "numpy", and for "sigmf" if it ends in `.sigmf`; otherwise a folder.
      format: one of `FORMATS`. By default "numpy" for a path that ends in `.npz`, and else "sigmf".
      made: JSON-like notes to store beside the description of the source.
      progress: called after each batch with the number of signals written so far.
    """
    path = Path(path)
    told = io.format_of(path)
    format = format or ("numpy" if told in ("npz", "npy") else "sigmf")
    check_choice(format, FORMATS, "format")
    extension = {"numpy": ".npz", "sigmf": ".sigmf", "tfds": ""}[format]
    require(
        told is None or path.suffix.lower() == extension,
        f"{path}: the extension does not suit {format}; use {f'{extension} or ' if extension else ''}none",
    )
    if source.size is None:
        raise RadmodError(f"{path}: the source is endless; set the number of signals")
    is_file = format == "numpy" or told is not None
    about = {"source": describe(source), "jax_version": jax.__version__, **(made or {})}
    stamp = Stamp(
        FORMAT_VERSION,
        format,
        source.classes,
        source.samples,
        source.size,
        about,
        pulsed=source.intake == "pulses",
        scanned=source.intake == "cut-outs",
    )

    def reported() -> Iterator[Signals]:
        done = 0
        for batch in batches(source):
            yield batch
            done += len(batch.label)
            if progress:
                progress(done)

    try:
        with output(is_folder=not is_file).replacing(path) as draft:
            if format == "numpy":
                _write_numpy(draft, reported(), stamp)
            elif is_file:
                _write_folder(draft.with_suffix(""), source, reported(), stamp)
                with tarfile.open(draft, "w") as archive:
                    archive.add(draft.with_suffix(""), path.stem)
            else:
                _write_folder(draft, source, reported(), stamp)
    except OSError as error:
        raise RadmodError(
            f"{path}: cannot be written ({error.strerror or error}); choose another path"
        ) from None


def describe(value: Any) -> Any:
    """A source, with its signal set and impairments, as JSON-like data."""
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.repr)
        return {"type": type(value).__name__} | {name: describe(getattr(value, name)) for name in fields}
    if isinstance(value, tuple | list):
        return [describe(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)


def _write_numpy(path: Path, signals: Iterable[Signals], stamp: Stamp) -> None:
    columns: dict[str, list] = {"length": [], "label": [], "snr_db": []}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("iq.npy", "w", force_zip64=True) as file:
            header = {"descr": "<c8", "fortran_order": False, "shape": (stamp.size, stamp.samples)}
            np.lib.format.write_array_header_1_0(file, header)
            for batch in signals:
                file.write(np.asarray(batch.iq, "<c8").tobytes())
                for name, column in columns.items():
                    column.append(getattr(batch, name))
        for name, column in (columns | {"classes": [stamp.classes]}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.concatenate(column))
        archive.writestr(STAMP, msgspec.structs.replace(stamp, files=tuple(archive.namelist())).encoded())
        archive.comment = atomic.SEAL.encode()  # the one place that no checksum covers


def _write_folder(folder: Path, source: Source, signals: Iterable[Signals], stamp: Stamp) -> None:
    folder.mkdir()
    if stamp.format == "sigmf":
        sigmf_sets.write(folder, stamp.classes, signals)
    else:
        from radmod_jax.data import tfds_sets

        split = source.split if isinstance(source, SyntheticSource) else "train"
        tfds_sets.write(folder, source, signals, split, stamp.encoded().decode())
    files = tuple(sorted(path.name for path in folder.iterdir()))
    (folder / STAMP).write_bytes(msgspec.structs.replace(stamp, files=files, seal=atomic.SEAL).encoded())


def output(is_folder: bool) -> atomic.Output:
    return atomic.Output("a generated set", _holds_set, is_folder)


def _holds_set(path: Path) -> bool:
    stamp = stamp_of(path)
    if stamp and (foreign := sorted(set(_members(path)) - {STAMP, *stamp.files})):
        raise RadmodError(
            f"{path}: holds {foreign[0]}, which radmod did not write; move it, or choose another path"
        )
    return stamp is not None


def _members(path: Path) -> dict[str, archives.Member]:
    if path.is_dir():
        return {child.name: archives.Member(child, child.lstat().st_size) for child in path.iterdir()}
    if path.suffix.lower() == ".sigmf":
        return {PurePosixPath(name).name: member for name, member in archives.tar_members(path).items()}
    with path.open("rb") as file:
        return archives.zip_members(path) if file.read(4) == b"PK\3\4" else {}


def stamp_of(path: Path) -> Stamp | None:
    """The stamp of a written set, or None if `path` is something else. Refuses a newer format."""
    with guards.parsing(path, "a generated set"):
        member = _members(path).get(STAMP)
        if member is None:
            return None
        guards.check_size(path, f"{STAMP} is", member.size, guards.MAX_METADATA_BYTES, "generate it again")
        version = msgspec.json.decode(member.read(), type=_Version).format_version
        require(
            version <= FORMAT_VERSION,
            f"{path}: has format version {version}, newer than {FORMAT_VERSION}; upgrade radmod",
        )
        return msgspec.json.decode(member.read(), type=Stamp)


def open_generated(path: Path, stamp: Stamp) -> StoredSource:
    check_choice(stamp.format, FORMATS, f"format of {path}")
    if stamp.format == "numpy":
        arrays = npy.open_arrays(path)
        index = make_index(arrays["label"][:], arrays["length"][:], arrays["snr_db"][:])
        source = StoredSource(str(path), stamp.classes, index, array_reader(str(path), arrays["iq"]))
    elif stamp.format == "sigmf":
        files = [path] if path.is_file() else [path / name for name in stamp.files if name.endswith("-meta")]
        stretches = (
            each for file in files for each in recordings.annotated(io.read_all(file), sigmf_sets.GENERATOR)
        )
        source = recordings.source_of(str(path), stretches, stamp.classes)
        source.groups[:] = np.arange(source.size)  # the signals only share a file
    else:
        from radmod_jax.data import tfds_sets

        source = tfds_sets.open_prepared(path)
    require(
        source.size == stamp.size,
        f"{path}: holds {source.size} of its {stamp.size} signals; generate it again",
    )
    match stamp.made:
        case {"source": {"signal_set": {"type": "RadarSet"}}}:  # its stamp may be older than `pulsed`
            stamp = msgspec.structs.replace(stamp, pulsed=True)
    intake = intake_from(stamp.pulsed, stamp.scanned)
    return dataclasses.replace(source, padded_to=stamp.samples, split_rows={}, intake=intake)
