"""Power spectra, scaled so that white noise of unit power reads 1. Frequencies rise from -0.5."""

import functools

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spans import pooled

_CHUNK = 2**16  # samples transformed at a time, so that they stay in the cache
_SILENCE = 16  # exact zeros in a row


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
