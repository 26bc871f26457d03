"""Power spectra, scaled so that white noise of unit power reads 1. Frequencies rise from -0.5."""

import functools

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.spans import pooled

FINEST = 8192
_CHUNK = 2**16  # samples transformed at a time, so that they stay in the cache
_MOST_AVERAGED = 2**21
_SILENCE = 16  # exact zeros in a row
DYNAMIC_RANGE = 3e-4
"""A density under this share of all the power on the air is leakage, or a filter's stop band."""


def power_of(iq: np.ndarray) -> np.ndarray:
    power = np.abs(iq)
    return np.square(power, out=power)


def without_dc(iq: np.ndarray, dc: complex) -> np.ndarray:
    """A copy without the receiver's offset. Runs of exact zeros are gaps in the recording, and stay."""
    cleaned = iq - np.complex64(dc)
    if dc and np.count_nonzero(iq[::_SILENCE]) < len(iq[::_SILENCE]):
        cleaned[ndimage.grey_opening(iq == 0, _SILENCE)] = 0
    return cleaned


def spectrogram(iq: np.ndarray, size: int, hop: int, pool: int = 1) -> np.ndarray:
    """`float32[rows, size]`, where each row is the mean of `pool` frames."""
    frames = np.lib.stride_tricks.sliding_window_view(iq, size)[::hop]
    rows = np.empty((len(frames) // pool, size), np.float32)
    step = max(1, _CHUNK // (size * pool))
    for row in range(0, len(rows), step):
        windowed = frames[row * pool : (row + step) * pool] * _window(size)
        rows[row : row + step] = pooled(power_of(fft.fft(windowed, overwrite_x=True)), pool)
    return rows


@functools.cache
def _window(size: int) -> np.ndarray:
    """Hann's. Its alternating sign puts zero frequency in the middle."""
    hann = np.hanning(size + 1)[:-1]
    return (hann * (-1) ** np.arange(size) / np.linalg.norm(hann)).astype(np.complex64)


def mean_spectrum(
    samples: Samples, start: int, stop: int, dc: complex = 0, frames: int = 16
) -> tuple[np.ndarray, float]:
    """The spectrum of a stretch in `frames` or more, and how many independent ones that makes.

    A long stretch is sampled.
    """
    length = stop - start
    size = int(np.clip(2 ** int(np.log2(max(length / frames, min(length / 2, 64), 1))), 8, FINEST))
    piece = min(length, _MOST_AVERAGED // 8) if length > _MOST_AVERAGED else length
    starts = np.linspace(start, stop - piece, 8 if piece < length else 1).astype(int)
    # Zeros at both ends give every sample the same weight, which a short swept pulse needs.
    edge = np.zeros(size, np.complex64)
    hop = size // (4 if length < 2**15 else 2)
    sums = [
        spectrogram(
            np.concatenate([edge, without_dc(samples[first : first + piece], dc), edge]), size, hop
        ).sum(0, float)
        for first in starts
    ]
    return np.mean(sums, 0) * hop / piece, max(1.0, 1.8 * len(starts) * piece / size)


def level_in(spectrum: np.ndarray, box: Box) -> np.ndarray:
    """The part of `spectrum` that is in the box's band, and at least its nearest bin."""
    low, high = (round((edge + 0.5) * len(spectrum)) for edge in (box.low, box.high))
    return spectrum.take(np.arange(low, high + 1), mode="wrap")


def resized(spectrum: np.ndarray, size: int) -> np.ndarray:
    """The same spectrum in `size` bins. Both sizes are powers of two."""
    if size >= len(spectrum):
        return np.interp(np.arange(size) / size, np.arange(len(spectrum)) / len(spectrum), spectrum)
    factor = len(spectrum) // size
    coarse = pooled(np.roll(spectrum, factor // 2), factor)
    return (4 * coarse + np.roll(coarse, 1) + np.roll(coarse, -1)) / 6  # as the window spreads it


def with_splatter(spectrum: np.ndarray, duration: int) -> np.ndarray:
    """What `spectrum` becomes when its signal is cut off after `duration` samples."""
    size = len(spectrum)
    away = np.sin(np.pi * np.arange(2, size - 1) / size)
    kernel = np.concatenate([[0, 0], 1 / (2 * duration * size * away**2), [0]])
    return spectrum + np.abs(fft.irfft(fft.rfft(spectrum) * fft.rfft(kernel), size))


def upper_limit(count: float | np.ndarray, sigmas: float) -> np.ndarray:
    """What the mean of `count` unit noise powers exceeds as rarely as a normal variable does `sigmas`."""
    return (1 - 1 / (9 * count) + sigmas / np.sqrt(9 * count)) ** 3  # Wilson and Hilferty
