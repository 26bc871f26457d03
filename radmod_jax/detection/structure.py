"""Tells a signal from noise that a filter gave the same spectrum."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.boxes import Box, Samples
from radmod_jax.detection.spectra import power_of, without_dc

_MOST_INDEPENDENT = 2**14  # or four times that in a wide band, whose OFDM symbols may be long
_MOST_READ = 2**18
_SLOW = 256  # independent samples; changes of level slower than this are the receiver's or the channel's
_PEAK = 26.0  # times the mean of an exponential variable, which noise does not reach
_NEAR, _SURROUNDINGS = 12, 64  # bins that set the level before a peak and after it
_WIDEST_CLOCKED = 0.4
_FEWEST_LEVELS = 17  # noise that was quantised to fewer values is not Gaussian


def samples_for_structure(box: Box) -> int:
    independent = _MOST_INDEPENDENT * (4 if box.width > _WIDEST_CLOCKED else 1)
    return int(min(box.duration, independent / box.width, _MOST_READ))


def is_too_brief(box: Box) -> bool:
    """Whether a signal in it could well show no structure, as one that fills a short file does."""
    return box.area < 2000 and box.duration < 2**14


def has_structure(samples: Samples, box: Box) -> bool:
    """Whether the band, less `box.neighbours`, has a carrier, a steady envelope, a clock or a prefix."""
    length = samples_for_structure(box)
    middle = box.start + (box.duration - length) // 2
    box = replace(box, start=middle, stop=middle + length)
    iq = samples[box.start : box.stop]
    bins = _in_band(without_dc(iq, box.dc), box)
    if len(bins) < 32 or not bins.any():
        return False
    if _has_carrier(bins, box) or _has_mirrored_sidebands(bins, box):
        return True
    count, bins = np.count_nonzero(bins), _whitened(bins)
    power = power_of(fft.ifft(bins, fft.next_fast_len(2 * len(bins)))).astype(float)
    level = ndimage.uniform_filter1d(power, 2 * _SLOW, mode="wrap")
    power /= np.maximum(level, 1e-3 * power.mean())
    kurtosis = np.mean(power**2) / power.mean() ** 2
    is_steady = kurtosis < min(1.93, 2 - 9 / np.sqrt(count)) and len(np.unique(iq[:512])) >= _FEWEST_LEVELS
    # A symbol clock is a line in the envelope's spectrum. So is hum, which rides on a receiver's whole band.
    has_clock = box.width < _WIDEST_CLOCKED and _has_line(power, least=0.01)
    return bool(is_steady or has_clock or has_cyclic_prefix(bins))


def has_sharp_edges(excess: np.ndarray) -> bool:
    """Whether a bump of a spectrum is nearly as wide at half its height as at a tenth, as a channel is."""
    half, tenth = (np.count_nonzero(excess > excess.max() * share) for share in (0.5, 0.1))
    return bool(half >= 0.8 * tenth > 0)


def has_cyclic_prefix(bins: np.ndarray) -> bool:
    """Whether the signal with this spectrum has a peak in its autocorrelation, as a cyclic prefix leaves."""
    return _has_line(power_of(bins).astype(float), least=0.015)


def _in_band(iq: np.ndarray, box: Box) -> np.ndarray:
    spectrum = fft.fft(iq[: fft.prev_fast_len(len(iq))], overwrite_x=True)
    size = len(spectrum)
    chosen = np.arange(round(box.low * size), round(box.high * size))
    bins = spectrum.take(chosen, mode="wrap")
    for low, high in box.neighbours:
        skirt = (high - low) / 2
        bins[(chosen > (low - skirt) * size) & (chosen < (high + skirt) * size)] = 0
    return bins


def _has_carrier(bins: np.ndarray, box: Box) -> bool:
    """Whether a few bins hold much of the power. At zero frequency, 1/f noise comes close."""
    power = power_of(bins).astype(float)
    peak = int(power.argmax())
    carrier, beside = power[max(peak - 2, 0) : peak + 3].sum(), power[max(peak - 12, 0) : peak + 13].sum()
    is_at_zero = abs(box.low + box.width * peak / len(bins)) * box.duration < 8
    return bool(
        len(bins) > 256 and carrier > 0.3 * power.sum() and carrier > (0.98 if is_at_zero else 0.8) * beside
    )


def _has_mirrored_sidebands(bins: np.ndarray, box: Box) -> bool:
    """Whether its square has a line, as with AM and PAM. About zero frequency, any real-valued noise has."""
    line = power_of(fft.fft(fft.ifft(bins, fft.next_fast_len(2 * len(bins))) ** 2))
    carrier = box.low + box.width * line.argmax() / 2 / len(bins)
    return bool(line.max() > 6 * _PEAK * line.mean() and abs(carrier) * box.duration > 8)


def _whitened(bins: np.ndarray) -> np.ndarray:
    # Only the tilt goes: flattening the roll-off as well would blur the symbols.
    level = ndimage.uniform_filter1d(power_of(bins).astype(float), max(32, len(bins) // 32))
    return bins / np.sqrt(np.maximum(level, np.median(level[level > 0]))).astype(np.float32)


def _has_line(series: np.ndarray, least: float) -> bool:
    """Whether the transform of `series` has a peak far above its own surroundings, and `least` of its sum."""
    spectrum = power_of(fft.rfft(series / series.mean() - 1))
    if len(spectrum) < 4 * _SURROUNDINGS:
        return False
    level = float(np.median(spectrum[: len(spectrum) // 2])) / np.log(2)
    least = max(_PEAK * level, (least * len(series)) ** 2)
    for peak in np.argsort(spectrum[_NEAR:])[-8:] + _NEAR:
        below, above = spectrum[peak - _NEAR + 2 : peak - 2], spectrum[peak + 3 : peak + _SURROUNDINGS]
        if spectrum[peak] > max(least, 10 * below.mean(), _PEAK * above.sum() / _SURROUNDINGS):
            return True
    return False
