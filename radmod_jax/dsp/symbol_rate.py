"""The symbol rate of a signal whose modulation is known."""

import numpy as np
from scipy import fft

from radmod_jax.dsp.band import POOLS, estimate_band
from radmod_jax.dsp.clock import line_contrast

_MOST_SAMPLES = 2**16
_LEAST_SYMBOLS = 12
_LEAST_CONTRAST = 18.0  # a line over its surroundings; noise passes it in about one search of a thousand
_REACH = 96  # bins, of a line's surroundings


def symbol_rate(iq: np.ndarray, label: str) -> float | None:
    """Symbols a sample, from the spectral line that the symbols' edges leave. None without a clear line."""
    if not label.endswith(("PSK", "QAM", "PAM", "FSK", "OOK")) or len(iq) < 2 * _REACH:
        return None
    y, width = _in_band(iq[:_MOST_SAMPLES])
    if label == "OQPSK":  # its envelope has no line, but its square has two, a symbol rate either side
        squared = np.concatenate([_contrast(y**2), _contrast(y.conj() ** 2)[::-1]])
        pairs = np.fft.irfft(np.abs(np.fft.rfft(np.maximum(squared - _LEAST_CONTRAST / 2, 0))) ** 2)
        return _line(np.sqrt(np.abs(pairs[: len(pairs) // 2])), len(y), width * 0.8, width * 2.4, 2)
    if label.endswith(("FSK", "OOK")):
        lag = min(round(1 / width), (len(y) - 1) // 2)
        level = np.abs(y) if label == "OOK" else np.angle(y[lag:] * y[:-lag].conj())
        edges = np.abs(level[lag:] - level[:-lag])
        return _line(_contrast(edges - edges.mean()), len(y), 0, max(1.6 * width, 0.25), 1)
    envelope = np.abs(y) ** 2
    return _line(_contrast(envelope - envelope.mean()), len(y), width * 0.3, width * 1.4, 1)


def _in_band(iq: np.ndarray) -> tuple[np.ndarray, float]:
    """The signal at twice the rate without the noise beside it, and its width in cycles an old sample."""
    bins = POOLS * fft.next_fast_len(-(-len(iq) // POOLS))
    spectrum = fft.fft(iq.astype(complex) / np.abs(iq).max(), bins)
    band = estimate_band(np.abs(spectrum) ** 2, "amplitude")
    kept = np.roll(spectrum, -round(band.centre * bins)) * (np.abs(fft.fftfreq(bins)) <= 0.7 * band.width)
    return fft.ifft(np.insert(kept, bins // 2, np.zeros(bins)))[: 2 * len(iq)], float(band.width)


def _contrast(wave: np.ndarray) -> np.ndarray:
    bins = 2 ** (len(wave).bit_length() + 1)
    return line_contrast(np.abs(fft.fft(wave, bins)) ** 2, np.float64(_REACH / bins), "geometric")


def _line(contrast: np.ndarray, samples: int, low: float, high: float, multiple: int) -> float | None:
    """The strongest line from `low` to `high`, or a clear line at a whole fraction of it, over `multiple`."""
    rates = np.arange(len(contrast)) / len(contrast)
    allowed = (rates >= max(low, 2 * _LEAST_SYMBOLS / samples)) & (rates <= min(high, 1))
    contrast = np.where(allowed, contrast, 0)
    best = int(contrast.argmax())
    if contrast[best] < _LEAST_CONTRAST:
        return None
    for harmonic in range(8, 0, -1):
        multiples = np.round(best * np.arange(1, harmonic + 1) / harmonic).astype(int)
        if contrast[multiples].min() >= max(_LEAST_CONTRAST / 2, 0.45 * contrast[best]):
            break
    return float(rates[best] / harmonic / multiple)
