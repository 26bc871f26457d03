"""Recorders' own formats, each a header and plain samples: SDRangel, MIDAS Blue, R&S and GNU Radio."""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np

from radmod_jax.errors import require
from radmod_jax.io import guards, names
from radmod_jax.io.archives import Member, tar_members
from radmod_jax.io.interleaved import Frames
from radmod_jax.io.recording import Capture, Choices, Recording

_GNU_RADIO_HEADER_BYTES = 149
_GNU_RADIO_TYPES = ("i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8")
# A serialised PMT value is a tag and big-endian numbers. A time is a tuple of seconds and their fraction.
_PMT_VALUES = {3: ">i", 4: ">d", 11: ">Q", 12: ">5xQxd", 13: ">q"}
_PMT_KEYS = re.compile(rb"\x02\0[\x04-\x07](strt|bytes|type|cplx|rx_rate|rx_time|rx_freq)([\0-\x0d])")


def read_all(path: Path, choices: Choices) -> list[Recording]:
    read = {"sdriq": _sdrangel, "blue": _blue, "iq.tar": _iq_tar, "gnuradio": _gnu_radio}[choices.format]
    return [read(path, Member.whole(path.absolute()), choices)]


def _sdrangel(path: Path, data: Member, choices: Choices) -> Recording:
    with data.open() as file:
        header = file.read(32)
    rate, centre, bits, checksum = struct.unpack("<IQ8xI4xI", header)
    require(
        checksum == zlib.crc32(header[:28]) and bits in (16, 24),
        f"{path}: the SDRangel header is damaged, or of an old version; mend it with SDRangel's rescuesdriq",
    )
    dtype, gain = ("<i2", 1) if bits == 16 else ("<i4", 256)
    frames = Frames(data, np.dtype(dtype), 2, [(len(header), data.size)])
    return frames.recording(
        path, choices, gain=gain, sample_rate=float(rate), centre_frequency=float(centre) or None
    )


def _blue(path: Path, data: Member, choices: Choices) -> Recording:
    from sigmf.convert import blue

    fixed, adjunct = blue.read_hcb(path)
    require(
        fixed["type"] in (1000, 1001)
        and adjunct["xunits"] in (0, 1)  # none, or seconds
        and fixed["head_rep"] == fixed["data_rep"]
        and not fixed["detached"],
        f"{path}: of MIDAS Blue, only type 1000 time series in one file and one byte order are read; "
        "export it so",
    )
    order: Literal["<", ">"] = "<" if fixed["data_rep"] == "EEEI" else ">"
    centre = fixed["keywords"].get("RF_FREQ")
    for keyword in blue.read_extended_header(path, fixed):
        if keyword["tag"] == "RF_FREQ":
            centre = keyword["value"]
            if keyword["type"] != "A":  # sigmf takes numbers in this machine's byte order
                stored = np.array(centre, blue.TYPE_MAP[keyword["type"]])
                centre = stored.view(stored.dtype.newbyteorder(order))
    is_complex = fixed["format"][0] == "C"
    dtype = blue.TYPE_MAP[fixed["format"][1]].newbyteorder(order)
    frames = Frames(data, dtype, 1 + is_complex, [(int(fixed["data_start"]), int(fixed["data_size"]))])
    rate = None if adjunct["xdelta"] == 1 else names.rate_of(adjunct["xdelta"])  # 1 is the format's default
    return frames.recording(
        path, choices, is_complex, sample_rate=rate, centre_frequency=float(centre or 0) or None
    )


def _iq_tar(path: Path, data: Member, choices: Choices) -> Recording:
    members = {PurePosixPath(name).name: member for name, member in tar_members(data.path).items()}
    found = [member for name, member in members.items() if name.lower().endswith(".xml") and name[:2] != "._"]
    require(len(found) == 1, f"{path}: is a tar archive, but not an R&S iq.tar; unpack it first")
    guards.check_size(path, "the metadata is", found[0].size, guards.MAX_METADATA_BYTES, "export it again")
    root = ElementTree.fromstring(found[0].read())
    form, kind, name = (root.findtext(tag, "").strip() for tag in ("Format", "DataType", "DataFilename"))
    require(
        form in ("complex", "real") and re.fullmatch(r"int(8|16|32)|float(32|64)", kind),
        f"{path}: R&S samples of the form {form!r} and type {kind!r} are not read; export them as complex",
    )
    require(name in members, f"{path}: its data file {name!r} is not in the archive; export it again")
    columns = int(root.findtext("NumberOfChannels", "1")) * (2 if form == "complex" else 1)
    frames = Frames(members[name], np.dtype(kind).newbyteorder("<"), columns, [(0, members[name].size)])
    rate, centre = (float(root.findtext(tag) or 0) or None for tag in ("Clock", ".//CenterFrequency"))
    return frames.recording(path, choices, form == "complex", sample_rate=rate, centre_frequency=centre)


def _gnu_radio(path: Path, data: Member, choices: Choices) -> Recording:
    """The File Meta Sink's output. It starts a segment at each tag, such as those after an overflow."""
    segments = list(_segments(data))
    headers, first = [header for header, _ in segments], segments[0][0]
    rate = first["rx_rate"]
    require(
        all(header["rx_rate"] == rate for header in headers) or choices.sample_rate,
        f"{path}: the sample rate changes midway; split the recording, or give --sample-rate",
    )
    dtype = np.dtype(_GNU_RADIO_TYPES[first["type"]])
    frames = Frames(data, dtype, 1 + first["cplx"], [run for _, run in segments])
    captures, lost = [], 0.0
    for start, header in zip(frames.starts, headers, strict=False):
        seconds, fraction = (
            now - then for now, then in zip(header["rx_time"], first["rx_time"], strict=True)
        )
        lost_before, lost = lost, (seconds + fraction) * rate - start
        captures.append(Capture(start, header.get("rx_freq"), abs(lost - lost_before) > 1))
    return frames.recording(path, choices, first["cplx"], sample_rate=rate, captures=tuple(captures))


def _segments(data: Member) -> Iterator[tuple[dict[str, Any], tuple[int, int]]]:
    """Each header, with the offset and the size of its samples."""
    detached = Path(f"{data.path}.hdr")
    is_inline, offset = not detached.is_file(), 0
    with (data.path if is_inline else detached).open("rb") as file:
        while len(fixed := file.read(_GNU_RADIO_HEADER_BYTES)) == _GNU_RADIO_HEADER_BYTES:
            header = _pmt_fields(fixed)
            require(
                len(fixed) <= header.get("strt", 0) <= guards.MAX_METADATA_BYTES,
                f"{data.path}: a GNU Radio header before byte {file.tell()} is damaged; copy the file again",
            )
            header = _pmt_fields(file.read(header["strt"] - len(fixed))) | header
            offset = file.tell() if is_inline else offset
            size = header["bytes"] or data.size  # 0 until the segment is closed
            yield header, (offset, size)
            offset += size
            if is_inline:
                file.seek(min(offset, data.size))


def _pmt_fields(content: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for found in _PMT_KEYS.finditer(content):
        key, tag = found[1].decode(), found[2][0]
        if key == "cplx":
            fields[key] = tag == 0
        elif tag in _PMT_VALUES:
            numbers = struct.unpack_from(_PMT_VALUES[tag], content, found.end())
            fields[key] = numbers if len(numbers) > 1 else numbers[0]
    return fields
