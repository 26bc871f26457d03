"""SigMF pairs and archives.

The `sigmf` package knows the data types. Samples are located here, since it misplaces them after
`core:header_bytes`, ignores `core:offset`, and unpacks archives of any size into memory.
"""

import bisect
import hashlib
import itertools
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
import numpy as np
from sigmf.sigmffile import dtype_info

from radmod_jax.errors import RadmodError, require
from radmod_jax.io import guards, interleaved
from radmod_jax.io.archives import Member, tar_members, zip_members
from radmod_jax.io.formats import SIGMF_DATA, SIGMF_META, sigmf_sibling
from radmod_jax.io.recording import Annotation, Capture, Choices, Recording
from radmod_jax.io.sigmf_marks import EXTENSION
from radmod_jax.progress import announce

CHECKED_BYTES = 256 << 20
"""The checksum of a larger data file is verified only on request, as that reads all of it."""

# These only describe a recording, so its samples mean the same without them.
_KNOWN_EXTENSIONS = {EXTENSION["name"], "antenna", "capture_details", "signal", "spatial", "traceability"}
_WAV_CONVERTER = "Official SigMF WAV converter"

_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Core(msgspec.Struct, rename=lambda field: f"core:{field}"):
    pass


class _Global(_Core):
    datatype: Annotated[str, msgspec.Meta(pattern=r"^[cr](f32|f64|[iu](8|16|32))(_[lb]e)?$")]
    sample_rate: Annotated[float, msgspec.Meta(ge=0)] | None = None
    num_channels: Annotated[int, msgspec.Meta(ge=1)] = 1
    offset: _Count = 0
    trailing_bytes: _Count = 0
    dataset: str | None = None
    sha512: str | None = None
    recorder: Any = None
    extensions: Any = None  # a list of objects since SigMF 1.0


class _Capture(_Core):
    sample_start: _Count = 0
    header_bytes: _Count = 0
    frequency: float | None = None
    global_index: _Count | None = None


class _Annotation(_Core):
    sample_start: _Count
    sample_count: _Count | None = None
    label: str | int | None = None


class _Metadata(msgspec.Struct, rename={"about": "global"}):
    about: _Global
    captures: list[_Capture] = []
    annotations: list[dict[str, Any]] = []


def read_all(path: Path, choices: Choices) -> list[Recording]:
    if path.suffix.lower() not in (SIGMF_META, SIGMF_DATA):
        return _read_archive(path, choices)
    meta_path = path if path.suffix.lower() == SIGMF_META else sigmf_sibling(path, SIGMF_META)
    require(
        meta_path.is_file(), f"{path}: {meta_path.name} is missing; put it beside the data, or give --format"
    )
    metadata = _parse(meta_path, Member.whole(meta_path))
    dataset = metadata.about.dataset
    require(
        not dataset or Path(dataset).name == dataset,
        f"{meta_path}: core:dataset = {dataset!r} is a path; give the name of a file in the same folder",
    )
    data_path = meta_path.with_name(dataset) if dataset else sigmf_sibling(path, SIGMF_DATA)
    require(data_path.is_file(), f"{path}: {data_path.name} is missing; put it beside the metadata")
    return [_recording(path, metadata, Member.whole(data_path), choices)]


def _read_archive(path: Path, choices: Choices) -> list[Recording]:
    members = zip_members(path) if path.suffix.lower() == ".zip" else tar_members(path)
    by_name = {PurePosixPath(name.lower()): member for name, member in members.items()}
    recordings = []
    for name in sorted(by_name):
        if name.suffix != SIGMF_META or name.name.startswith("._"):  # macOS adds such files to archives
            continue
        metadata = _parse(path, by_name[name])
        dataset = name.parent / (metadata.about.dataset or "").lower()
        data = by_name.get(name.with_suffix(SIGMF_DATA)) or by_name.get(dataset)
        if data is None:
            raise RadmodError(f"{path}: {name.name} has no data file in the archive; pack it again")
        recordings.append(_recording(path, metadata, data, choices))
    require(recordings, f"{path}: the archive holds no {SIGMF_META} file; pack it again")
    return recordings


def _parse(path: Path, member: Member) -> _Metadata:
    guards.check_size(path, "the metadata is", member.size, guards.MAX_METADATA_BYTES, "split the recording")
    with guards.parsing(path, "SigMF metadata"):
        return msgspec.json.decode(member.read().decode("utf-8-sig"), type=_Metadata, strict=False)


def _recording(path: Path, metadata: _Metadata, data: Member, choices: Choices) -> Recording:
    about = metadata.about
    for each in about.extensions if isinstance(about.extensions, list) else ():
        if isinstance(each, dict) and each.get("optional") is False:
            require(
                each.get("name") in _KNOWN_EXTENSIONS,
                f"{path}: needs the SigMF extension {each.get('name')!r}, which radmod does not know; "
                "if the samples are plain without it, mark it optional in core:extensions",
            )
    if about.sha512 and (choices.verify or data.size <= CHECKED_BYTES):
        require(
            _sha512(data) == about.sha512.lower(),
            f"{path}: the samples do not match the checksum; copy the file again, or remove core:sha512",
        )
    stored = sorted(metadata.captures, key=lambda capture: capture.sample_start) or [_Capture()]
    captures = _captures(stored, about.offset)
    frames = _frames(path, data, about, captures, [each.header_bytes for each in stored])
    is_complex = about.datatype.startswith("c")
    if not is_complex and about.num_channels == 2 and choices.channel is None and len(frames):
        channel = _real_channel(path, frames, about, choices)
        is_complex, choices = channel is None, replace(choices, channel=channel)
    ends = [capture.start for capture in captures[1:]] + [len(frames)]
    annotations = tuple(_annotation(fields, about.offset, ends) for fields in metadata.annotations)
    return frames.recording(
        path, choices, is_complex, sample_rate=about.sample_rate, captures=captures, annotations=annotations
    )


def _real_channel(path: Path, frames: interleaved.Frames, about: _Global, choices: Choices) -> int | None:
    """The one to read of two real channels, or None if they are I and Q."""
    if choices.iq or choices.real:
        return None if choices.iq else 0
    if about.recorder == _WAV_CONVERTER:
        return interleaved.lone_channel(interleaved.probe(frames.stored, len(frames)))
    announce(f"{path}: of two real channels, the first is read; give --channel, or --format iq for I and Q")
    return 0


def _captures(stored: list[_Capture], offset: int) -> tuple[Capture, ...]:
    captures, lost = [], None
    for each in stored:
        lost_now = lost or 0 if each.global_index is None else each.global_index - each.sample_start
        captures.append(
            Capture(max(each.sample_start - offset, 0), each.frequency, lost not in (None, lost_now))
        )
        lost = lost_now
    return tuple(captures)


def _frames(
    path: Path, data: Member, about: _Global, captures: tuple[Capture, ...], headers: list[int]
) -> interleaved.Frames:
    """The samples, without each capture's header."""
    info = dtype_info(about.datatype)
    dtype = np.dtype(info["component_dtype"])
    if info["is_complex"]:
        dtype = interleaved.true_type(path, data, dtype, headers[0])
    columns = about.num_channels * (2 if info["is_complex"] else 1)
    starts = [0] + [capture.start * columns * dtype.itemsize for capture in captures[1:]]
    total = data.size - about.trailing_bytes - sum(headers)
    places = zip(starts, [*starts[1:], total], itertools.accumulate(headers), strict=True)
    runs = [(start + skipped, min(stop, total) - start) for start, stop, skipped in places]
    return interleaved.Frames(data, dtype, columns, runs)


def _annotation(fields: dict[str, Any], offset: int, capture_ends: list[int]) -> Annotation:
    core = msgspec.convert(fields, _Annotation, strict=False)
    start = core.sample_start - offset
    if core.sample_count is None:  # it lasts to the end of its capture
        stop = capture_ends[min(bisect.bisect_right(capture_ends, start), len(capture_ends) - 1)]
    else:
        stop = start + core.sample_count
    return Annotation(start, stop, None if core.label is None else str(core.label), fields)


def _sha512(data: Member) -> str:
    digest = hashlib.sha512()
    with data.open() as file:
        for done in range(0, data.size, 1 << 20):
            digest.update(file.read(min(1 << 20, data.size - done)))
    return digest.hexdigest()
