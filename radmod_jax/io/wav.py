"""WAV and the other sound files: two channels are I and Q, and one is a real signal.

A WAV's samples are located here, since libsndfile trusts lengths that recorders leave wrong, and takes one
data chunk only.
"""

import io
import itertools
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from radmod_jax.errors import require
from radmod_jax.io import guards, interleaved, names, samples
from radmod_jax.io.archives import Member
from radmod_jax.io.recording import Choices, Recording

# (format tag, bytes a sample)
_SUBTYPES = {(1, 1): "PCM_U8", (1, 2): "PCM_16", (1, 3): "PCM_24", (1, 4): "PCM_32"}
_SUBTYPES |= {(3, 4): "FLOAT", (3, 8): "DOUBLE"}
_EXTENSIBLE = 0xFFFE
_SMALL_CHUNK_OR_TAG = re.compile(rb"[\w ]{4}...\0|TAG|ID3", re.DOTALL)
# Several streams may begin together, so one match takes in the first pages of all.
_OGG_BEGINNING = re.compile(rb"OggS\0\x02.{0,1024}", re.DOTALL)


class _Sound(NamedTuple):
    length: int
    channels: int
    rate: float
    read: interleaved.Reader


def read_all(path: Path, choices: Choices) -> list[Recording]:
    headers, runs = _chunks(path)
    length, channels, rate, read = _located(path.absolute(), headers, runs) or _decoded(path.absolute())
    require(length, f"{path}: holds no samples; record or copy it again")
    require(
        channels <= 2 or choices.channel is not None,
        f"{path}: has {channels} channels; pick one with --channel",
    )
    channel: int | None = choices.pick_channel(path, channels)
    if channels == 2 and choices.channel is None:
        channel = None if choices.iq else interleaved.lone_channel(interleaved.probe(read, length))
        channel = (channel or 0) if choices.real else channel

    def decode(start: int, stop: int) -> np.ndarray:
        return samples.decode(read(start, stop), -1) if channel is None else read(start, stop)[:, channel]

    rate = choices.sample_rate or rate
    if channel is None:
        return [Recording(path, length, decode, rate, _centre(path, headers.get(b"auxi", b"")))]
    return [Recording(path, length, decode, rate, is_real=True, channels=channels)]


def _chunks(path: Path) -> tuple[dict[bytes, bytes], list[tuple[int, int]]]:
    """A WAV's other chunks by name, and the offset and the true size of each data chunk."""
    headers: dict[bytes, bytes] = {}
    runs, end = [], path.stat().st_size
    with path.open("rb") as file:
        is_wav = re.match(rb"(RIFF|RF64)....WAVE", file.read(12), re.DOTALL)
        while is_wav and re.match(rb"[ -~]{4}....", head := file.read(8), re.DOTALL):
            (name, size), offset = struct.unpack("<4sI", head), file.tell()
            if name == b"data":
                size = int.from_bytes(headers.get(b"ds64", b"")[8:16], "little") or size
                size += max(end - offset - size, 0) >> 32 << 32  # the field wraps at 4 GiB
                file.seek(min(offset + size, end))
                after = file.read(9)
                if (
                    len(after) == 9
                    and not _SMALL_CHUNK_OR_TAG.match(after)
                    and not (size % 2 and _SMALL_CHUNK_OR_TAG.match(after, 1))
                ):
                    size = end - offset  # the recorder died before it brought the length up to date
                runs.append((offset, size))
            else:
                headers.setdefault(name, file.read(min(size, 1 << 16)))
            file.seek(min(offset + size + size % 2, end))
    return headers, runs


def _located(path: Path, headers: dict[bytes, bytes], runs: list[tuple[int, int]]) -> _Sound | None:
    """The samples in `runs`, unless they are compressed."""
    if not runs or b"fmt " not in headers:
        return None
    tag, channels, rate, _, width = struct.unpack_from("<HHIIH", headers[b"fmt "])
    if tag == _EXTENSIBLE:
        (tag,) = struct.unpack_from("<H", headers[b"fmt "], 24)
    if not (rate and channels and (subtype := _SUBTYPES.get((tag, width / channels)))):
        return None
    frames = interleaved.Frames(Member.whole(path), np.dtype(np.uint8), width, runs)
    layout = {"samplerate": rate, "channels": channels, "subtype": subtype, "endian": "LITTLE"}

    def read(start: int, stop: int) -> np.ndarray:
        content = io.BytesIO(frames.stored(start, stop).tobytes())
        return soundfile.read(content, always_2d=True, format="RAW", **layout)[0]

    return _Sound(len(frames), channels, float(rate), read)


def _decoded(path: Path) -> _Sound:
    def read(start: int, stop: int) -> np.ndarray:
        with _open(path) as sound:
            sound.seek(start)
            return sound.read(stop - start, always_2d=True)

    with _open(path) as sound:
        if sound.format != "OGG":
            return _Sound(sound.frames, sound.channels, float(sound.samplerate), read)
    return _ogg(path)


def _ogg(path: Path) -> _Sound:
    """Decoded whole: the stated length counts lost pages too, and only the first of chained streams."""
    limit, remedy = guards.MAX_UNPACKED_BYTES, "convert it to WAV"
    guards.check_size(path, "is", path.stat().st_size, limit, remedy)
    content = path.read_bytes()
    blocks, forms, size = [], set(), 0
    starts = [found.start() for found in _OGG_BEGINNING.finditer(content)]
    for start, stop in itertools.pairwise([*starts, len(content)]):
        with soundfile.SoundFile(io.BytesIO(content[start:stop])) as sound:
            forms.add((sound.channels, float(sound.samplerate)))
            size += 4 * sound.channels * sound.frames
            guards.check_size(path, "unpacks to", size, limit, remedy)
            blocks.append(sound.read(sound.frames, "float32", always_2d=True))
    require(len(forms) == 1, f"{path}: its rate or channels change midway; split it into its streams")
    frames = np.concatenate(blocks)
    return _Sound(len(frames), *forms.pop(), lambda start, stop: frames[start:stop])


def _centre(path: Path, auxi: bytes) -> float | None:
    """The auxi chunk is SDR Console's XML, or two times of 16 bytes and then the centre in 32 bits."""
    named, text = names.wav_centre(path), auxi.replace(b"\0", b"")
    if b"<?xml" in text or b"<SDR" in text:
        found = re.search(rb'RadioCenterFreq="(\d+)', text)
        return float(found[1]) if found else named
    stored = int.from_bytes(auxi[32:36], "little")
    return float(stored) if stored and (named or 0) < 2**32 else named


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    # Given a name, soundfile would trust its extension over the header.
    with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
        yield sound
