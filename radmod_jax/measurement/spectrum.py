"""A cut-out's spectrum, its noise, and the lines in it."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spectra import power_of

_FEWEST_POOLS, _MOST_POOLS, _POOL = 32, 256, 16
_DEEPEST = 1e-5  # of the strongest pool: what is lower is leakage or rounding


class Spectrum(NamedTuple):
    """The signal lies in the middle of each array."""

    bins: np.ndarray
    pools: np.ndarray  # the mean power of groups of bins
    density: np.ndarray  # the pools, smoothed
    noise: float  # in a bin
    samples: int

    @property
    def frequencies(self) -> np.ndarray:
        """Of the pools."""
        return (np.arange(len(self.pools)) + 0.5) / len(self.pools) - 0.5

    @property
    def excess(self) -> np.ndarray:
        return np.maximum(self.density - 1.3 * self.noise, 1e-6 * self.noise)

    @property
    def is_flat(self) -> bool:
        """Whether noise alone could look like it."""
        top = np.sort(self.density)[-len(self.density) // 16 :].mean()
        return bool(top < self.noise * (1.3 + 5 * np.sqrt(len(self.pools) / self.samples)))

    def band(self, share: float = 0.98) -> tuple[float, float]:
        """The edges that hold this share of the signal's power."""
        running = np.concatenate([[0], self.excess.cumsum()])
        tails = running[-1] * np.array([1 - share, 1 + share]) / 2
        low, high = np.interp(tails, running, np.linspace(-0.5, 0.5, len(running)))
        return float(low), float(high)

    def filtered(self, gains: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
        """The samples after a gain for each pool, at about `rate` times their rate, and the exact ratio."""
        count = len(self.bins)
        size = fft.next_fast_len(max(int(rate * count), 16))
        half = min(size, count) // 2
        places = np.arange(count // 2 - half, count // 2 + half)
        weights = np.interp((places + 0.5) * len(gains) / count - 0.5, np.arange(len(gains)), gains)
        kept = self.bins[places[0] : places[-1] + 1] * weights.astype(np.float32)
        padded = np.concatenate([kept[half:], np.zeros(size - 2 * half, kept.dtype), kept[:half]])
        return fft.ifft(padded, overwrite_x=True)[: self.samples * size // count], size / count


def spectrum_of(iq: np.ndarray) -> Spectrum:
    count = int(np.clip(2 ** int(np.log2(len(iq) / _POOL)), _FEWEST_POOLS, _MOST_POOLS))
    pool = fft.next_fast_len(-(-len(iq) // count))
    bins = fft.fft(iq, pool * count)
    pools = power_of(bins).reshape(count, pool).mean(1).astype(float) + 1e-12
    density = ndimage.convolve1d(pools, [0.25, 0.5, 0.25], mode="wrap")
    noise = max(quantiles(density, 0.15)[0] * (1 + 0.6 / np.sqrt(pool)), _DEEPEST * density.max())
    # The band is turned to face away from the quietest stretch, and then centred.
    weights = np.sqrt(np.maximum(density - 1.5 * noise, 0))
    shift = count - int(ndimage.uniform_filter1d(density, count // 4, mode="wrap").argmin())
    if weights.any():
        shift += round(count / 2 - np.roll(weights, shift) @ (np.arange(count) + 0.5) / weights.sum())
    return Spectrum(
        np.roll(bins, shift * pool), np.roll(pools, shift), np.roll(density, shift), noise, len(iq)
    )


def normalised(iq: np.ndarray) -> np.ndarray:
    return (iq / np.abs(iq).max()).astype(np.complex64, copy=False)


def trimmed(iq: np.ndarray) -> np.ndarray:
    """Without the noise before and after a burst."""
    block = max(4, len(iq) // 128)
    level = power_of(iq[: len(iq) // block * block]).reshape(-1, block).mean(1)
    loud = np.flatnonzero(level >= 0.3 * level[level >= level.mean() * 0.999].mean())
    burst = iq[loud[0] * block : (loud[-1] + 1) * block if loud[-1] + 1 < len(level) else None]
    return burst if len(burst) >= 32 else iq


def quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """Of at most a thousand or so of the values, and ten times sooner than NumPy's."""
    ordered = np.sort(values[:: len(values) // 1024 | 1])
    return [float(ordered[int(share * (len(ordered) - 1))]) for share in shares]


def peaks_of(values: np.ndarray, least: float, most: int) -> np.ndarray:
    """The places of the highest local maxima above `least`, from the highest down."""
    places = np.flatnonzero(values[1:-1] > least) + 1
    places = places[(values[places] >= values[places - 1]) & (values[places] > values[places + 1])]
    return places[np.argsort(-values[places])[:most]]


def vertex(power: np.ndarray, peak: int) -> float:
    """The place of a peak, between bins."""
    before, at, after = np.log(power.take([peak - 1, peak, peak + 1], mode="wrap").astype(float) + 1e-30)
    return peak + float(np.clip(0.5 * (after - before) / max(2 * at - before - after, 1e-9), -0.5, 0.5))


def tone(frequency: float, samples: int) -> np.ndarray:
    return phasors(frequency * np.arange(samples))


def phasors(cycles: np.ndarray) -> np.ndarray:
    phase = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    return np.cos(phase) + 1j * np.sin(phase)


def means_between(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Sample `k` lasts from `k` to `k + 1`, and the limits may be fractional."""
    running = np.concatenate([[0], values.cumsum(dtype=np.result_type(values, float))])
    before, after = np.interp([starts, stops], np.arange(len(running)), running)
    return (after - before) / (stops - starts)
