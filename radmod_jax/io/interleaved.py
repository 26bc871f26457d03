"""Samples that lie in a file frame after frame, and what a frame's real channels mean."""

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.errors import require
from radmod_jax.io import samples
from radmod_jax.io.archives import Member
from radmod_jax.io.disk import LazyArray
from radmod_jax.io.recording import Choices, Recording
from radmod_jax.progress import announce

Reader = Callable[[int, int], np.ndarray]
"""From `start` and `stop` to `[frames, columns]`."""

_PROBES, _PROBE_FRAMES = 16, 2048
_NEGLIGIBLE = 1e-4  # of the other channel's power: far past any receiver's I/Q imbalance


@dataclass
class Frames:
    """The whole frames in `runs` of bytes, each an offset and a size, as if they lay end to end."""

    data: Member
    dtype: np.dtype
    columns: int
    runs: Sequence[tuple[int, int]]

    def __post_init__(self) -> None:
        self._width = self.dtype.itemsize * self.columns
        sizes = (max(min(size, self.data.size - offset), 0) for offset, size in self.runs)
        self.starts = [0, *itertools.accumulate(size // self._width for size in sizes)]

    def __len__(self) -> int:
        return self.starts[-1]

    @functools.cached_property
    def _bytes(self) -> LazyArray:
        return self.data.array(np.dtype(np.uint8), (self.data.size,))

    def stored(self, start: int, stop: int) -> np.ndarray:
        pieces = []
        for run in range(bisect.bisect_right(self.starts, start) - 1, bisect.bisect_left(self.starts, stop)):
            origin = self.runs[run][0] - self.starts[run] * self._width
            low, high = max(start, self.starts[run]), min(stop, self.starts[run + 1])
            pieces.append(self._bytes[origin + low * self._width : origin + high * self._width])
        joined = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return joined.view(self.dtype).reshape(-1, self.columns)

    def recording(
        self, path: Path, choices: Choices, is_complex: bool = True, gain: int = 1, **about: Any
    ) -> Recording:
        """The chosen channel. `gain` brings samples that fill only their low bits to full scale."""
        parts = 2 if is_complex else 1
        first = parts * choices.pick_channel(path, self.columns // parts)

        def decode(start: int, stop: int) -> np.ndarray:
            chosen = self.stored(start, stop)[:, first : first + parts]
            values = samples.decode(chosen, -1) if is_complex else samples.decode(chosen[:, 0])
            return values if gain == 1 else values * gain

        about["sample_rate"] = choices.sample_rate or about.get("sample_rate") or None
        return Recording(
            path, len(self), decode, is_real=not is_complex, channels=self.columns // parts, **about
        )


def probe(read: Reader, length: int) -> np.ndarray:
    """Frames from all over a file."""
    step = max(length // _PROBES, _PROBE_FRAMES)
    return np.concatenate([read(low, min(low + _PROBE_FRAMES, length)) for low in range(0, length, step)])


def lone_channel(stereo: np.ndarray) -> int | None:
    """The channel that holds all of the signal, if the other is silent or a copy of it."""
    left, right = stereo.astype(float).T
    if np.var(left) * _NEGLIGIBLE > min(np.var(right), np.var(left - right)):
        return 0
    return 1 if np.var(right) * _NEGLIGIBLE > np.var(left) else None


def true_type(path: Path, data: Member, dtype: np.dtype, offset: int = 0) -> np.dtype:
    """`dtype`, unless the samples are plainly floats of the other width, as NumPy's `tofile` often leaves."""
    require(data.size - offset >= dtype.itemsize, f"{path}: holds no samples; record or copy it again")
    if dtype not in ("<f4", "<f8") or data.size - offset < 256:
        return dtype
    halves = Frames(data, np.dtype("<u4"), 2, [(offset, data.size - (data.size - offset) % 8)])
    words = probe(halves.stored, len(halves))
    words = words[(words << 1).all(axis=1)]
    if len(words) < 32:
        return dtype
    # The low half of a double is mere digits. Only in pairs of floats does its exponent follow the other's.
    low, high = (words >> 23 & 0xFF).astype(int).T
    following = np.mean(abs(low - high) <= 10)
    are_singles = following >= 0.95 and len(np.unique(words[:, 0])) >= 16
    are_doubles = following < 0.5 and low.std() > 20 and high.std() < 4
    if not (are_singles if dtype == "<f8" else are_doubles):
        return dtype
    true, told = ("cf32_le", "cf64_le") if are_singles else ("cf64_le", "cf32_le")
    announce(f"{path}: the samples look like {true}, not {told}, and are read as {true}")
    return np.dtype("<f4" if are_singles else "<f8")
