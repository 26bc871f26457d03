"""Parts an FM demodulator's output by its hiss, which is loud without a carrier and falls with one."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spans import Span, likeliest_spans, runs_of
from radmod_jax.detection.spectra import power_of

_FRAME = 0.002  # seconds
_SETTLED = 15  # frames, which show a steady level
_QUIETING = 2.2  # the least fall in power that counts
_HIGHEST_HISS = 16e3  # hertz. Above a channel's width, hiss is only clicks
_SILENT = 1e-3  # of the loudest power: a closed squelch, or a bare carrier
_LONGEST_RUN = 0.2  # seconds of one level
_SHORTEST = 0.012  # seconds
LONGEST_GAP = 0.045  # seconds within one transmission, which covers a free slot of TDMA


class Passage(NamedTuple):
    """Spans of like hiss, with only brief gaps between them."""

    spans: list[Span]
    is_quieted: bool

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def stop(self) -> int:
        return self.spans[-1][1]


def passages(audio: np.ndarray, rate: float) -> list[Passage]:
    """All that is not silent, in order. The loudest is hiss, or a signal if the squelch let no hiss by."""
    size = max(fft.next_fast_len(round(_FRAME * rate)), 32)
    frames = audio[: len(audio) // size * size].reshape(-1, size)
    if len(frames) < _SETTLED:
        return [Passage([(0, len(audio))], False)]
    offsets = frames.mean(1)
    frames = frames - offsets[:, None]
    total = (frames**2).mean(1)
    loudest = ndimage.uniform_filter1d(total, _SETTLED).max()
    is_flat = total <= _SILENT * loudest
    # A run of like symbols is flat too, but is brief and lies off zero.
    is_silent = ndimage.grey_opening(is_flat & (offsets**2 <= 0.05 * loudest), 5)
    is_silent |= ndimage.grey_opening(is_flat, round(_LONGEST_RUN * rate / size) | 1)
    if is_silent.all():
        return []
    hiss = _hiss(power_of(fft.rfft(frames * np.hanning(size + 2)[1:-1].astype(np.float32))), rate)
    steady = ndimage.median_filter(ndimage.uniform_filter1d(hiss, 3), _SETTLED)
    loud = np.median(hiss[steady >= steady.max() / 2.5])
    scores = 3 * np.log(loud / _QUIETING / np.maximum(hiss, 1e-6 * loud + 1e-30) + 1e-30).clip(-1.5, 1.5)
    is_quieted = np.zeros(len(frames), bool)
    for start, stop in likeliest_spans(scores):
        is_quieted[start:stop] = True

    found: list[Passage] = []
    for state in (True, False):
        # A frame at either end may hold some of the hiss, which is far louder than a signal.
        runs = [
            (size * (a + state), size * (b - state)) for a, b in runs_of((is_quieted == state) & ~is_silent)
        ]
        for start, stop in (run for run in runs if run[1] - run[0] >= _SHORTEST * rate):
            if found and found[-1].is_quieted == state and start - found[-1].stop < LONGEST_GAP * rate:
                found[-1].spans.append((start, stop))
            else:
                found.append(Passage([(start, stop)], state))
    return sorted(found)


def is_noise(audio: np.ndarray, rate: float) -> bool:
    """Whether it is as steady as hiss, and as free of tones."""
    size = round(_SETTLED * _FRAME * rate)
    frames = np.diff(audio)[: (len(audio) - 1) // size * size].reshape(-1, size)
    if len(frames) < 3:
        return True
    power = power_of(fft.rfft(frames * np.hanning(size))) + 1e-30
    soft, loud = np.quantile(power.sum(1), [0.2, 0.9])
    # The bins of noise rarely pass five times the mean about them.
    in_tones = power[power > 5 * ndimage.uniform_filter1d(power, 25, axis=1)].sum() / power.sum()
    return bool(loud < 3 * soft and in_tones < 0.1)


def _hiss(power: np.ndarray, rate: float) -> np.ndarray:
    """Each frame's power in the top of the audio's passband, where data has the least."""
    mean = power.mean(0)[: max(round(2 * _HIGHEST_HISS / rate * power.shape[1]), 8)]
    # Tilted, so that de-emphasis does not pass for the end of the passband.
    tilted = mean * np.arange(len(mean)) ** 2
    top = max(np.flatnonzero(tilted >= 0.05 * tilted.max())[-1] + 1, 8)
    band = slice(top // 2, top)
    return power[:, band] @ (1 / (mean[band] + 1e-30))
