"""A block's spectrograms at three resolutions. White noise of unit power reads 1, and bins rise from -0.5."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import power
from radmod_jax.xla.barriers import stored_on_cpu

SIZES = (32, 512, 8192)
POOL = 8  # frames in a row of the pooled spectrogram and of the floor
BINS_A_CELL = 2.0  # of overlapped Hann frames, that make one independent value

_CHUNK = 2**16  # samples transformed at once, so that one shape is compiled and it stays in the cache
_HALO = SIZES[-1] // 4


@dataclass(eq=False)
class Spectrogram:
    """Frame k stands for the samples from k to k + 1 hops."""

    count: int  # of frames; the last row is filled up
    frames: np.ndarray
    rows: np.ndarray
    floor: np.ndarray  # by row: the noise, and then also what stronger signals explain

    @property
    def size(self) -> int:
        return self.frames.shape[1]

    @property
    def hop(self) -> int:
        return self.size // 2

    def bins(self, low: float, high: float) -> np.ndarray:
        """Those of a band, which may wrap around. There are at least two."""
        first, last = ((edge + 0.5) * self.size for edge in (low, high))
        middle = math.floor((first + last) / 2)
        first, last = min(round(first), middle), max(round(last), middle + 1)
        return np.arange(first, min(last + 1, first + self.size)) % self.size

    def span(self, start: float, stop: float) -> tuple[int, int]:
        """The first frame of a stretch, and the one past its last."""
        first = min(max(int(start // self.hop), 0), self.count - 1)
        return first, min(max(math.ceil(stop / self.hop), first + 1), self.count)

    def rows_in(self, start: float, stop: float) -> slice:
        first, last = self.span(start, stop)
        return slice(first // POOL, -(-last // POOL))

    def spectrum(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean excess over the floor, and the floor. Masked rows count for little."""
        first, last = self.span(start, stop)
        top, end = first // POOL, -(-last // POOL)
        rows, weights = self.rows[top:end].copy(), 1 / self.floor[top:end]
        for row in {top, end - 1}:
            part = self.frames[max(first, row * POOL) : min(last, (row + 1) * POOL)]
            rows[row - top] = part.mean(0)
            weights[row - top] *= len(part) / POOL
        total = weights.sum(0)
        floor = (last - first) / POOL / total
        return np.einsum("rb,rb->b", rows, weights) / total - floor, floor

    def envelope(self, first: int, last: int, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The power in those bins in each of those frames, and the floor's. Masked bins count for little."""
        rows = slice(first // POOL, -(-last // POOL))
        chosen = slice(bins[0], bins[-1] + 1) if bins[0] < bins[-1] else bins
        weights = 1 / self.floor[rows, chosen]
        floor = len(bins) ** 2 / self.size / np.einsum("rb->r", weights)
        frames = self.frames.reshape(-1, POOL, self.size)[rows, :, chosen]
        level = np.einsum("rfb,rb->rf", frames, weights) * (floor / len(bins))[:, None]
        kept = slice(first % POOL, first % POOL + last - first)
        return level.ravel()[kept], floor.repeat(POOL)[kept]


def spectrograms(iq: np.ndarray) -> list[Spectrogram]:
    """Their floors are yet to be set."""
    padded = np.pad(iq, (_HALO, _HALO + -len(iq) % _CHUNK))
    chunks = [_chunk(padded[start : start + _CHUNK + 2 * _HALO]) for start in range(0, len(iq), _CHUNK)]
    found = []
    for size, parts in zip(SIZES, zip(*chunks, strict=True), strict=True):
        count = -(-2 * len(iq) // size)
        frames, rows = (np.concatenate(each) for each in zip(*parts, strict=True))
        found.append(Spectrogram(count, frames, rows[: -(-count // POOL)], np.empty(0)))
    return found


@jax.jit
def _chunk(iq: Array) -> list[tuple[Array, Any]]:
    results = []
    for size in SIZES:
        halves = iq[_HALO - size // 4 : _HALO + _CHUNK + size // 4].reshape(-1, size // 2)
        hann = np.hanning(size + 1)[:-1] * (-1) ** np.arange(
            size
        )  # the sign puts zero frequency in the middle
        window = (hann / np.linalg.norm(hann)).astype(np.float32)
        pairs = stored_on_cpu(jnp.stack([halves[:-1], halves[1:]], 1)).reshape(-1, size)
        frames = stored_on_cpu(power(jnp.fft.fft(jax.lax.complex(pairs.real * window, pairs.imag * window))))
        rows = frames.reshape(-1, POOL, size)
        results.append((frames, sum(rows[:, frame] for frame in range(POOL)) / POOL))
    return results
