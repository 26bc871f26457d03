"""How noisy one signal is, measured blindly, and the same signal made noisier."""

import numpy as np
from scipy import fft

from radmod_jax.io.samples import analytic

_BINS = 32
_WINDOW = np.sin(np.pi * (np.arange(_BINS) + 0.5) / _BINS) ** 2
_MOST_READ = 2**16
_EMPTY = 0.03  # of the noise at positive frequencies: less at negative ones shows a real signal


def noise_share(iq: np.ndarray) -> float:
    """About the share of the power that is white noise. It is too high for a signal that fills the band."""
    return _floor(iq)[0]


def is_analytic(iq: np.ndarray) -> bool:
    """Whether it lacks even noise at negative frequencies, as the analytic form of a real signal does."""
    return _floor(iq)[1]


def with_noise_share(iq: np.ndarray, share: float) -> np.ndarray:
    """With noise added, like its own, to reach that `noise_share`. A signal always gets the same noise."""
    own, one_sided = _floor(iq)
    real, imag = np.random.default_rng(0).normal(size=(2, len(iq))) / np.sqrt(2)
    iq = iq / iq[np.abs(iq).argmax()]  # so that neither its amplitude nor its phase matters
    added = np.mean(np.abs(iq) ** 2) * max(share - own, 0) / max(1 - share, 0.1)
    return iq + np.sqrt(added) * (analytic(real) if one_sided else real + 1j * imag)


def _floor(iq: np.ndarray) -> tuple[float, bool]:
    """The noise's share, from the quietest quarter of the band, and whether the signal is analytic."""
    iq = iq[max(len(iq) - _MOST_READ, 0) // 2 :][:_MOST_READ]
    iq = np.pad(iq, (0, max(_BINS - len(iq), 0))) if len(iq) < _BINS else iq
    frames = np.lib.stride_tricks.sliding_window_view(iq / (np.abs(iq).max() or 1), _BINS)[:: _BINS // 2]
    density = (np.abs(fft.fft(frames * _WINDOW)) ** 2).sum(0) + 1e-30
    positive = np.sort(density[2 : _BINS // 2 - 1])[_BINS // 16]
    one_sided = density[_BINS // 2 + 2 : -1].mean() < _EMPTY * positive
    floor = positive / 2 if one_sided else np.sort(density)[_BINS // 4]
    return float(np.clip(floor / density.mean(), 1e-6, 1)), bool(one_sided)
