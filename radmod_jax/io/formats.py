"""Tells a file's format from its name or its first bytes, and hands it to that format's reader."""

import importlib
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from radmod_jax.errors import RadmodError, require
from radmod_jax.io import guards, raw
from radmod_jax.io.names import with_extension
from radmod_jax.io.recording import Choices, Recording
from radmod_jax.parts import check_choice

SIGMF_META, SIGMF_DATA = ".sigmf-meta", ".sigmf-data"
_SIGMF_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")

# format: (module, extensions)
_CONTAINERS = {
    "sigmf": ("sigmf_files", (SIGMF_META, SIGMF_DATA, *_SIGMF_ARCHIVES)),
    "wav": ("wav", (".wav", ".wave", ".rf64", ".w64", ".flac", ".ogg", ".au", ".aif", ".aiff")),
    "npy": ("npy", (".npy",)),
    "npz": ("npy", (".npz",)),
    "mat": ("matlab", (".mat",)),
    "hdf5": ("hdf5", (".h5", ".hdf5", ".hdf", ".he5")),
    "csv": ("csv_samples", (".csv", ".tsv")),
    "sdriq": ("recorders", (".sdriq",)),
    "blue": ("recorders", (".blue", ".cdif")),
    "iq.tar": ("recorders", (".iq.tar",)),
    "gnuradio": ("recorders", ()),
}
_SIGNATURES = {
    "wav": rb"(RIFF|RF64)....WAVE|\.snd\0|fLaC|OggS\0",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d",
    "hdf5": rb"\x89HDF\r\n",
    "blue": rb"BLUE(EEEI|IEEE)",
    "iq.tar": rb".{257}ustar",
    "gnuradio": rb"[\x07\x09]\x07\x02\0[\x04-\x07](strt|bytes|rx_rate|rx_time|size|type|cplx|version)",
}
_EXPORT = "export it as SigMF, WAV, MATLAB or CSV"
_UNREAD = {
    "an R&S waveform (.wv)": (rb"\{TYPE: ?[A-Z]", _EXPORT),
    "a Tektronix .siq file": (rb"RSASIQHT", _EXPORT),
    "a Tektronix .wfm file": (rb"(\x0f\x0f|\xf0\xf0):WFM#", _EXPORT),
    "a Keysight or Rigol oscilloscope's .bin file": (rb"(AG|RG)\d\d", _EXPORT),
    "an NI TDMS file": (rb"TDSm", _EXPORT),
    "a SatDump .ziq file": (rb"ZIQ_", _EXPORT),
    "a compressed file": (rb"\x1f\x8b\x08|PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd", "unpack it first"),
}
_HINTS = ("real", "iq", "rows", "columns")
_WITH_VARIABLES = ("npy", "npz", "mat", "hdf5", "csv")
UNTELLING_EXTENSIONS = (".bin", ".dat", ".raw", ".iq")

FORMATS = (*_CONTAINERS, *raw.TYPES, *raw.REAL_TYPES, *_HINTS)
"""The values of `format`. "real", "iq", "rows" and "columns" say how to take a file's numbers."""


def format_of(path: Path) -> str | None:
    """The format that a file's name tells, if it does."""
    name = path.name.lower()
    for format, (_, extensions) in _CONTAINERS.items():
        if name.endswith(extensions):
            return format
    extension = path.suffix.lower()
    if extension[1:] in raw.TYPES:
        return extension[1:]
    return raw.type_in_name(path) if extension in UNTELLING_EXTENSIONS else None


def sigmf_sibling(path: Path, extension: str) -> Path:
    """The other file of a SigMF pair, in whichever letter case its extension has."""
    return with_extension(path.with_suffix(""), extension) or path.with_suffix(extension)


def sigmf_named(path: Path) -> Path:
    """The SigMF file whose stem `path` is, or else `path` itself."""
    if path.is_file() or not path.name:
        return path
    named = (with_extension(path, extension) for extension in (SIGMF_META, *_SIGMF_ARCHIVES))
    return next(filter(None, named), path)


def _format_inside(path: Path) -> str | None:
    """The format that a file's first bytes tell, so that no header is taken for samples."""
    with path.open("rb") as file:
        start = file.read(512)
    for name, (signature, remedy) in _UNREAD.items():
        require(not re.match(signature, start), f"{path}: is {name}, which radmod does not read; {remedy}")
    if (detached := Path(f"{path}.hdr")).is_file():
        with detached.open("rb") as file:
            if re.match(_SIGNATURES["gnuradio"], file.read(512)):
                return "gnuradio"
    return next((format for format, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)


def is_hint(format: str | None) -> bool:
    """Whether `format` only says how to take the numbers, and leaves the reader to the file."""
    return bool(format) and set(str(format).lower().split(",")) <= set(_HINTS)


def read_all(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sample_rate: float | None = None,
    variable: str | None = None,
    channel: int | None = None,
    verify: bool = False,
) -> Sequence[Recording]:
    """Every recording in a file: the rows of a batch, or the members of a SigMF archive. See `read`."""
    path = Path(path)
    require(
        sample_rate is None or 0 < sample_rate < math.inf,
        f"{path}: sample_rate = {sample_rate} must be a positive number of samples a second",
    )
    hints = str(format).lower().split(",") if is_hint(format) else []
    given = format.lower().lstrip(".") if format and not hints else None
    if given:
        check_choice(given, FORMATS, "format")
    with guards.parsing(path, "a recording"):
        path = sigmf_named(path)
        guards.check_file(path)
        format = given or format_of(path)
        if format not in _CONTAINERS:
            format = (format_of(path) == "sdriq" and "sdriq") or _format_inside(path) or format
    if format is None:
        raise RadmodError(
            f"{path}: the name does not tell the format; give --format, such as cu8, cs8, cs16 or cf32"
        )
    require(
        variable is None or format in _WITH_VARIABLES,
        f"{path}: a {format} file has no variables; drop --variable",
    )
    real, iq = "real" in hints, "iq" in hints
    records = [hint for hint in hints if hint in ("rows", "columns")]
    require(not (real and iq) and len(records) < 2, f"{path}: --format {','.join(hints)} contradicts itself")
    require(not real or format in _CONTAINERS, f"{path}: a {format} file holds I and Q; drop --format real")
    module = _CONTAINERS[format][0] if format in _CONTAINERS else "raw"
    reader = importlib.import_module(f"radmod_jax.io.{module}")
    rate = sample_rate and float(sample_rate)
    choices = Choices(format, rate, variable, channel, real, verify, iq, *records)
    with guards.parsing(path, format):
        return reader.read_all(path, choices)


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sample_rate: float | None = None,
    variable: str | None = None,
    channel: int | None = None,
    verify: bool = False,
) -> Recording:
    """Opens the one recording in a file. Its samples stay on disk until it is sliced.

    Args:
      format: one of `FORMATS`, where the file's name does not tell it, or tells it wrongly.
      sample_rate: in Hz. It overrides what the file says.
      variable: the array in a NumPy, MATLAB or HDF5 file, or a CSV file's columns as "I,Q".
      channel: of a SigMF or WAV file, or the row of a batch, counted from 0.
      verify: checks a SigMF checksum however large the file is.

    Example:
      >>> recording = rm.read("capture_433.92M_1000k.cu8")
      >>> recording.sample_rate, recording.centre_frequency, recording[:1000].shape
      (1000000.0, 433920000.0, (1000,))
    """
    recordings = read_all(
        path, format=format, sample_rate=sample_rate, variable=variable, channel=channel, verify=verify
    )
    require(
        len(recordings) == 1,
        f"{path}: holds a batch of {len(recordings)} records, not one; read them with read_all, "
        "or pick a row of an array with --channel",
    )
    return recordings[0]
