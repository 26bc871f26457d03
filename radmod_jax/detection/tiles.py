"""Spectrograms at several resolutions, and the patches of them that are brighter than usual."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy import ndimage

from radmod_jax.detection.boxes import Box
from radmod_jax.detection.spans import pooled
from radmod_jax.detection.spectra import DYNAMIC_RANGE, FINEST, spectrogram, upper_limit

# size, hop, frames in a row. Each suits the signals 1 to 16 of its bins wide.
_RESOLUTIONS = ((32, 16, 4), (512, 512, 4), (FINEST, FINEST, 2))
_FEWEST_ROWS = 8
_SIGMAS = 5.7  # noise passes it in one pool of 170 million
_BRIGHTEST = 4.0  # in pools, so that a strong signal does not spread over its surroundings
_LEAST_NOISE = 1e-6  # of the mean power, for recordings with none
_MOST_UNREST = 4.0


class Tiles:
    """One spectrogram of a block, with the level that is usual at each frequency."""

    def __init__(self, iq: np.ndarray, size: int, hop: int, pool: int, least_noise: float) -> None:
        self._least_noise = least_noise
        self.size, self.step, self.length = size, hop * pool, len(iq)
        self.power = spectrogram(iq, size, hop, pool)
        self.count = 0.93 * pool if hop < size else pool  # independent frames in a tile
        sample = self.power[:: len(self.power) // 512 | 1]
        sample = sample[sample.any(-1)] if sample.any() else sample  # exact zeros are no noise floor
        self.averages = self.count * len(sample) * 0.55  # a quantile is as sure as this much of a mean
        ranked = np.sort(np.ascontiguousarray(sample.T))
        self.usual, self._low = (self._level(ranked, share) for share in (0.5, 0.3))

    def _level(self, ranked: np.ndarray, share: float) -> np.ndarray:
        """The noise level at which each row of `ranked` would have its quantile."""
        rank = int(share * ranked.shape[1])
        sigmas = NormalDist().inv_cdf((rank + 0.7) / (ranked.shape[1] + 0.4))
        return ranked[:, rank] / float(upper_limit(self.count, sigmas))

    @cached_property
    def floor(self) -> np.ndarray:
        """The level in the quieter times, without the dips that chance leaves in it."""
        smooth = ndimage.median_filter(self._low, 7, mode="wrap")
        least = max(
            DYNAMIC_RANGE * float(self._low.mean()),
            _LEAST_NOISE * float(self.power.mean()),
            self._least_noise,
        )
        return np.maximum(np.maximum(self._low, smooth), np.float32(least))

    def bins(self, box: Box) -> np.ndarray:
        low, high = (round((edge + 0.5) * self.size) for edge in (box.low, box.high))
        return np.arange(low, high + 1)[: self.size] % self.size

    def padded(self, box: Box) -> Box:
        """With room for the edges that the tiles blur."""
        time, band = 2 * self.step + box.duration // 8, 1 / self.size
        return Box(
            max(box.start - time, 0),
            min(box.stop + time, self.length),
            max(box.low - band, -0.5),
            min(box.high + band, max(0.5, box.high)),
        )

    def patches(self, least_snr: float) -> list[Box]:
        """Rough boxes around whatever is brighter than the floor, in pools of any shape."""
        ratio = self.power / self.floor
        ratio /= self.floor_variance if self.size < FINEST else 1
        marked = ratio > self._threshold(1, 1, least_snr)
        by_time = np.minimum(ratio, _BRIGHTEST * max(1, least_snr), out=ratio)
        for rows in (1, 4, 16, 64, 256, 1024):
            if rows > len(ratio) / 3:
                break
            by_time = means = pooled(by_time, 4) if rows > 1 else by_time
            for columns in (1, 4, 16):
                if columns > 1:
                    means = (means[:, ::4] + means[:, 1::4] + means[:, 2::4] + means[:, 3::4]) / 4
                elif rows == 1:
                    continue  # single tiles are marked above, at their full brightness
                bright = means > self._threshold(rows, columns, least_snr)
                if bright.any():
                    marked[: len(bright) * rows] |= bright.repeat(columns, 1).repeat(rows, 0)
        if not marked.any():
            return []
        found = ndimage.find_objects(ndimage.label(marked, np.ones((3, 3)))[0])
        return [self._box(rows, columns) for rows, columns in found]

    @cached_property
    def floor_variance(self) -> float:
        """How far the level of the whole band swings by itself, as under interference or gain control."""
        ranked = np.sort(self.power[:: len(self.power) // 256 | 1] / self.floor)
        rows = ranked[:, self.size // 8 : self.size // 2].mean(-1)  # the quieter bins, which hold no signal
        low, middle = np.quantile(rows[rows > 0], [0.16, 0.5]) if rows.any() else (1, 1)
        chance = 3 / (self.count * self.size)
        return min(_MOST_UNREST, float(np.exp(4 * np.sqrt(max(0, np.log(middle / low) ** 2 - 1.5 * chance)))))

    def _threshold(self, rows: int, columns: int, least_snr: float) -> float:
        bins = columns / (1.94 - 0.94 / columns)  # the window makes neighbours alike
        count = bins / (1 / (self.count * rows) + 1 / self.averages)
        return max(float(upper_limit(count, _SIGMAS)), 1 + 0.7 * least_snr)

    def _box(self, rows: slice, columns: slice) -> Box:
        excess = self.power[rows, columns].mean(0) - self.floor[columns]
        return Box(
            rows.start * self.step,
            rows.stop * self.step if rows.stop < len(self.power) else self.length,
            max((columns.start - 0.5) / self.size - 0.5, -0.5),
            (columns.stop - 0.5) / self.size - 0.5 if columns.stop < self.size else 0.5,
            power=float(excess.sum()) / self.size,
        )


def tilings(iq: np.ndarray, least_noise: float) -> list[Tiles]:
    """From coarse to fine in frequency, as far as the block's length allows."""
    return [
        Tiles(iq, size, hop, pool, least_noise)
        for size, hop, pool in _RESOLUTIONS
        if len(iq) >= _FEWEST_ROWS * hop * pool + size
    ]
