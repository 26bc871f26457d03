"""Raw I/Q files, whose type, rate and centre come from their names, or from a PortaPack's note."""

import re
from pathlib import Path

import numpy as np

from radmod_jax.io import interleaved, names
from radmod_jax.io.archives import Member
from radmod_jax.io.recording import Choices, Recording

_NAMES = {
    "u1": "cu8 uc8 complex16u",
    "i1": "cs8 ci8 sc8 c8 complex16s",
    "<u2": "cu16 cu16_le complex32u",
    "<i2": "cs16 ci16 sc16 c16 sc16q11 cs16_le ci16_le complex32s",
    ">i2": "cs16_be ci16_be",
    "<i4": "cs32 ci32 sc32 ci32_le",
    "<f4": "cf32 fc32 cf32_le cfile complex complex64",
    ">f4": "cf32_be",
    "<f8": "cf64 fc64 cf64_le complex128",
}
TYPES = {name: np.dtype(dtype) for dtype, aliases in _NAMES.items() for name in aliases.split()}
"""Each raw format's name or extension, with the type of its I and of its Q."""

_REAL_NAMES = {"u1": "u8 ru8", "<i2": "s16 ri16 ri16_le", "<f4": "f32 rf32 rf32_le"}
REAL_TYPES = {name: np.dtype(dtype) for dtype, aliases in _REAL_NAMES.items() for name in aliases.split()}
"""The raw formats of one real channel. Extensions such as `.s16` are put on I/Q too, so they tell nothing."""

_PORTAPACK = ("c8", "c16")


def type_in_name(path: Path) -> str | None:
    """The format that a name such as `capture_cs16.bin` or one of GQRX's tells."""
    if names.GQRX.search(path.name):
        return "cf32"
    words = re.findall(r"[a-z0-9]+(?:_[lb]e\b)?", path.name.lower())
    told = {TYPES[word]: word for word in words if word in TYPES and word not in ("complex", *_PORTAPACK)}
    return next(iter(told.values())) if len(told) == 1 else None


def read_all(path: Path, choices: Choices) -> list[Recording]:
    data = Member.whole(path.absolute())
    if (real := REAL_TYPES.get(choices.format)) is not None:
        return [
            interleaved.Frames(data, real, 1, [(0, data.size)]).recording(path, choices, is_complex=False)
        ]
    dtype = interleaved.true_type(path, data, TYPES[choices.format])
    rate, centre = _noted_tuning(path) or names.raw_tuning(path, choices.sample_rate)
    frames = interleaved.Frames(data, dtype, 2, [(0, data.size)])
    gain = 16 if choices.format == "sc16q11" else 1
    return [frames.recording(path, choices, gain=gain, sample_rate=rate, centre_frequency=centre)]


def _noted_tuning(path: Path) -> tuple[float | None, float | None] | None:
    note = path.suffix[1:].lower() in _PORTAPACK and names.with_extension(path.with_suffix(""), ".txt")
    if not note:
        return None
    settings = re.findall(r"(\w+) *= *(\d+(?:\.\d+)?)\s*$", note.read_text("latin-1"), re.MULTILINE)
    tuning = names.stated_tuning((key, float(value)) for key, value in settings)
    return tuning if any(tuning) else None
