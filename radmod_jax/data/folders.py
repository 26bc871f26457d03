"""Folders of recordings: one for each class, or annotated SigMF, either of them within splits."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from radmod_jax import io
from radmod_jax.data import recordings
from radmod_jax.data.recordings import Opener, Stretch, annotated, annotated_bands, own_labels, source_of
from radmod_jax.data.splitting import split_of
from radmod_jax.data.stored import StoredSource, some_of
from radmod_jax.errors import RadmodError, require
from radmod_jax.io import guards
from radmod_jax.io.formats import SIGMF_META, UNTELLING_EXTENSIONS, is_hint
from radmod_jax.progress import announce

# Never raw samples, whatever `format` says. A file with no extension goes by its name.
_DOCUMENTS = "txt md rst pdf html json yaml yml xml toml ini db log hdr png jpg jpeg svg py m grc zip xlsx"
_DOCUMENTS += " readme license licence"
_MODEL_WEIGHTS = "model.safetensors"  # a model may be saved beside the classes that it learned


def open_folder(folder: Path, opener: Opener) -> StoredSource:
    unused: list[Path] = []
    subfolders = [path for path in _entries(folder) if path.is_dir()]
    splits = [path for path in subfolders if split_of(path.name)]
    if len(splits) < 2 and splits != subfolders:  # a lone "test" among others is a class
        splits = []
    found = [
        stretch._replace(split=split_of(part.name)) if splits else stretch
        for part in splits or [folder]
        for stretch in _stretches(part, opener, unused, is_split=bool(splits))
    ]
    if splits:
        unused += [path for path in _entries(folder) if path not in splits]
    if outside := [stretch.recording.path for stretch in found if not stretch.split]:
        require(
            len({stretch.split for stretch in found} - {None}) < 2,  # one alone may be any folder's name
            f"{outside[0]}: is in no split, though other files are; move it into train or test",
        )
        found = [stretch._replace(split=None) for stretch in found]
    source = source_of(str(folder), own_labels(str(folder), found))
    if unused:
        names = [str(path.relative_to(folder)) for path in sorted(unused)]
        announce(f"{folder}: passed over {some_of(names)}, with no label or no known format")
    return source


def _stretches(folder: Path, opener: Opener, unused: list[Path], is_split: bool) -> list[Stretch]:
    """The labels of its SigMF files if any, and else a whole recording for each file of a subfolder."""

    def whole(path: Path) -> Iterator[Stretch]:
        label, inner = path.relative_to(folder).parts[:2]
        for recording in opener.read_all(path):
            band = annotated_bands(recording).get((0, len(recording), label))
            yield Stretch(recording, 0, len(recording), label, band=band, split=split_of(inner))

    entries, found = _entries(folder), []
    if marked := [path for path in entries if io.format_of(path) == "sigmf"]:
        found = list(opener.gather(marked, lambda path: annotated(opener.read_all(path))))
        used = {stretch.recording.path for stretch in found}
        unused += [path for path in entries if found and path not in used]
    for subfolder in [] if found else entries:
        is_class = subfolder.is_dir() and not (subfolder / _MODEL_WEIGHTS).is_file()
        files = list(_files(subfolder)) if is_class else []
        readable = [path for path in files if _is_recording(path, opener.format)]
        if files and not readable:
            opener.refuse(
                RadmodError(
                    f"{subfolder}: no file of this class has a known format, such as {files[0].name}; "
                    "give --format, or move the folder out of the data"
                )
            )
        unused += set(files) - set(readable) if files else [subfolder]
        found += opener.gather(readable, whole)
    if is_split and not found:
        raise RadmodError(f"{folder}: this split holds no labelled signals; give it a folder for each class")
    return found


def _is_recording(path: Path, format: str | None) -> bool:
    if io.format_of(path) or path.suffix.lower() in UNTELLING_EXTENSIONS:
        return True
    kind = (path.suffix[1:] or path.name).lower()
    is_named = format is not None and not is_hint(format)
    return is_named and (kind not in _DOCUMENTS.split() or (format, kind) == ("csv", "txt"))


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Through links too, unless they lead back up."""
    above |= {folder.resolve(), folder.parent.resolve()}
    for path in _entries(folder):
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from _files(path, above)


def _entries(folder: Path) -> list[Path]:
    """In order, without hidden ones. SigMF metadata stands for the file of samples that it describes."""
    paths = set(recordings.recordings_among(folder.iterdir(), folder))
    for meta in [path for path in paths if path.suffix.lower() == SIGMF_META]:
        with suppress(OSError, ValueError, KeyError, TypeError):  # reading it as a recording reports these
            if meta.stat().st_size <= guards.MAX_METADATA_BYTES:
                paths.discard(folder / json.loads(meta.read_bytes())["global"]["core:dataset"])
    return sorted(paths)
