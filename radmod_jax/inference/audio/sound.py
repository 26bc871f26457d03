"""Tells speech and music from modems and noise."""

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spectra import power_of

_FRAME = 0.048  # seconds, which resolve a low voice's harmonics
_LOWEST, _HIGHEST = 60, 4000  # hertz
_FEWEST_FRAMES = 12
_PROMINENCE = 2.7  # nats of a partial over its surroundings


def is_sound(audio: np.ndarray, rate: float) -> bool:
    """Sound has bass, or many partials at once, and its spectrum keeps changing.

    A modem has one tone at a time, or a spectrum that holds still while it sends.
    """
    power, hertz = _loud_spectra(audio, rate)
    if len(power) < _FEWEST_FRAMES:
        return False
    levels = np.log(power + 1e-7)
    is_partial = (levels > ndimage.uniform_filter1d(levels, 21, axis=1) + _PROMINENCE) & (power > 0.003)
    lowest, highest = hertz[is_partial.argmax(1)], hertz[::-1][is_partial[:, ::-1].argmax(1)]
    has_chords = np.mean((highest > 1.7 * lowest) & ((power * is_partial).sum(1) > 0.5)) > 0.25
    # The share of the power that moves within 0.2 to 0.7 s. In steady noise it is a third.
    shapes = ndimage.uniform_filter1d(power, 3, axis=0)
    change = np.median(np.mean([abs(shapes - np.roll(shapes, lag, 0)).sum(1) / 2 for lag in (9, 19, 31)], 0))
    bass, low = (power[:, hertz < top].sum(1).mean() for top in (250, 700))
    # Stations that crowd a sideband receiver's passband make chords too, but higher and steadier ones.
    return bool((bass > 0.3 and change > 0.4) or (has_chords and change > (0.47 if low > 0.35 else 0.62)))


def _loud_spectra(audio: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """`[frames, bins]`, each of unit sum, and the bins' frequencies. No frames if the power lies higher."""
    size = fft.next_fast_len(round(_FRAME * rate), real=True)
    padded = np.pad(audio - audio.mean(), (0, max(size - len(audio), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[:: size // 2]
    whole, hertz = power_of(fft.rfft(frames * np.hanning(size))), fft.rfftfreq(size, 1 / rate)
    inside = (hertz >= _LOWEST) & (hertz <= _HIGHEST)
    level = whole[:, inside].sum(1)
    is_loud = (level > 0.03 * np.quantile(level, 0.9)) & (level.sum() > 0.3 * whole.sum())
    return whole[is_loud][:, inside] / level[is_loud, None], hertz[inside]
