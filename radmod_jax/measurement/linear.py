"""The symbol rate and roll-off of PSK, QAM, APSK and PAM."""

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.spectrum import Spectrum, peaks_of, quantiles, spectrum_of, trimmed, vertex

_CERTAINTY = 8.0  # nats beyond the number of rates searched: noise passes about once in a thousand
_FEWEST_SYMBOLS = 20
_MOST_LIFT = 300  # of the band's edges over its top, in power
_RIPPLE_TERMS = 5  # of the polynomial that stands for the channel's gain
_ROLL_OFF_ERROR = 0.025
_RIPPLE = 0.2  # nepers


def measure(iq: np.ndarray, may_be_offset: bool = False) -> Measures:
    spectrum = spectrum_of(trimmed(iq))
    rate = envelope_rate(spectrum)
    if may_be_offset and (offset := squared_lines(spectrum)):
        rate = (offset[1] - offset[0]) / 2
    return Measures(rate, roll_off=rate and roll_off(spectrum, rate))


def measure_offset(iq: np.ndarray) -> Measures:
    """Offset keying leaves no line in the envelope, but two in the square, a symbol rate either side."""
    iq = trimmed(iq)
    spectrum = spectrum_of(iq)
    # A carrier that drifts smears the lines of a long stretch.
    lines = squared_lines(spectrum) or (len(iq) > 2048 and squared_lines(spectrum_of(iq[-len(iq) // 4 :])))
    if not lines:
        return NOTHING
    rate = (lines[1] - lines[0]) / 2
    return Measures(rate, roll_off=roll_off(spectrum, rate))


def envelope_rate(spectrum: Spectrum) -> float | None:
    """Frequencies a symbol rate apart carry the same data, which puts a line in the envelope."""
    if spectrum.is_flat:
        return None
    width = _flat_width(spectrum)
    for reach in (0.65, 1.1):  # a square pulse's sidelobes would cancel the line; an echo narrows the top
        gains = _edge_gains(spectrum, reach * width)
        y, ratio = spectrum.filtered(gains, 2 * (reach + 0.9) * width)
        wave = power_of(y)
        size = fft.next_fast_len(2 * len(wave), real=True)
        step = ratio / size
        first = max(int(0.25 * width / step), int(_FEWEST_SYMBOLS / spectrum.samples / step))
        last = min(int(min(1.9 * reach * width, 1) / step), size // 2)
        if last - first < 64:
            continue
        power = power_of(fft.rfft(wave - wave.mean(), size)[first:last])
        # Without a clock, the envelope's spectrum is the autocorrelation of the signal's.
        passed = gains**2 * spectrum.density
        chance = np.correlate(passed, passed, "full")[len(passed) - 1 :]
        chance = np.interp(np.arange(first, last) * step * len(passed), np.arange(len(passed)), chance)
        chance += 2e-3 * chance[0]
        contrast = power / chance
        contrast /= quantiles(contrast[chance > 0.02 * chance[0]], 0.5)[0] / np.log(2) + 1e-30
        lowest = max(int(0.45 * width / step) - first, 0)
        for peak in peaks_of(contrast[lowest:], max(np.log(last - first), 5) + _CERTAINTY, 1) + lowest:
            beside = contrast[max(peak - 40, 0) : peak + 40]
            if contrast[peak] > 15 * quantiles(beside, 0.5)[0]:
                place = first + vertex(power, peak)
                half = round(place / 2) - first
                is_harmonic = half >= 0 and contrast[half] > 12 and _has_nulls(spectrum, place * step / 2)
                return place * step / (2 if is_harmonic else 1)
    return None


def squared_lines(spectrum: Spectrum) -> tuple[float, float] | None:
    """The frequencies of a pair of like lines in the signal's square, with none as strong between them."""
    if spectrum.is_flat:
        return None
    width = _flat_width(spectrum)
    gains = np.sqrt(spectrum.excess / spectrum.density) * (np.abs(spectrum.frequencies) < 1.1 * width)
    y, ratio = spectrum.filtered(gains * _edge_gains(spectrum, 1) ** 0.5, 5 * width)
    size = fft.next_fast_len(2 * len(y))
    power = fft.fftshift(power_of(fft.fft(y * y, size)))
    level = np.exp(ndimage.uniform_filter1d(np.log(power + 1e-5 * power.mean()), max(64, size // 64)))
    contrast = power / np.maximum(1.78 * level, 0.02 * level.max())
    peaks = peaks_of(contrast, 7, 6)
    places = np.array([(vertex(power, peak) - size // 2) * ratio / size for peak in peaks])
    for other in range(1, len(peaks)):
        low, high = sorted(places[[0, other]])
        is_placed = 0.9 * width < high - low < 3.2 * width and abs(low + high) < 0.8 * width
        is_clear = contrast[peaks[[0, other]]].sum() > 2 * np.log(size) + 2 * _CERTAINTY
        if is_placed and is_clear and contrast[peaks[other]] > max(11, 0.05 * contrast[peaks[0]]):
            return float(low), float(high)
    return None


def roll_off(spectrum: Spectrum, rate: float) -> float | None:
    """Fits a raised cosine or its root, times a smooth channel, over noise. None for any other shape."""
    near = np.abs(spectrum.frequencies) < 1.25 * rate
    places, seen = spectrum.frequencies[near] / rate, spectrum.pools[near]
    if len(places) < 24 or rate > 0.85:
        return None
    usual = ndimage.median_filter(seen, 9)
    seen = np.where(seen > 3 * usual, usual, seen)  # a carrier
    top = quantiles(seen[np.abs(places) < 0.4], 0.5)[0]
    floor = max(0.1 * spectrum.noise, top / _MOST_LIFT)  # hides a transmitter's skirts
    low, high = places[usual >= min(spectrum.noise + 0.1 * top, usual.max())][[0, -1]]
    start = np.zeros(3 + _RIPPLE_TERMS)
    start[:2] = np.clip(1.6 * (high - low - 0.98), 0.1, 0.9), (low + high) / 2
    start[2:4] = np.log([spectrum.noise + floor, top + floor])
    terms = np.polynomial.chebyshev.chebvander(np.clip(places / 0.55, -1, 1), _RIPPLE_TERMS - 1)
    variance, error, fit = _fitted(places, seen + floor, terms, start, 1)
    if fit[5] + 0.3 * fit[7] < -_RIPPLE:  # edges this low are a whole raised cosine's, or an echo's doing
        variance, error, fit = _fitted(
            places, seen + floor, terms, np.r_[1.3 * fit[0], fit[1:4], start[4:]], 2
        )
        if np.abs(fit[4:]).max() > _RIPPLE:
            return None
    excess = fit[0]
    is_cosine = variance < 1.6 * len(spectrum.pools) / spectrum.samples + 0.02 and 0.03 < excess < 1.05
    return min(round(float(excess), 2), 1.0) if is_cosine and error < _ROLL_OFF_ERROR else None


def _fitted(
    places: np.ndarray, seen: np.ndarray, terms: np.ndarray, fit: np.ndarray, power: int
) -> tuple[float, float, np.ndarray]:
    """By Gauss and Newton's steps on the logarithm: the misfit, the roll-off's error, and the new `fit`.

    That holds the roll-off, the centre, and the logarithms of the noise and of the channel's terms.
    """
    damping = np.diag([1, 1, 0.1, 0.1] + [1] * (_RIPPLE_TERMS - 1))
    for _ in range(6):
        excess, offsets = fit[0], places - fit[1]
        slope = (np.abs(offsets) - 0.5) / excess
        angle = np.pi * np.minimum(np.maximum(slope, -0.5), 0.5)
        shape, noise = (1 - np.sin(angle)) / 2, np.exp(fit[2])
        gain = np.exp(terms @ fit[3:]) * shape ** (power - 1)
        signal, fall = gain * shape, gain * np.cos(angle) * (power * np.pi / 2 / excess)
        model = signal + noise
        columns = [fall * slope, fall * np.sign(offsets), np.full(len(model), noise), *(terms.T * signal)]
        slopes, errors = np.array(columns) / model, np.log(seen / model)
        covariance = np.linalg.inv(slopes @ slopes.T + damping)
        move = covariance @ (slopes @ errors)
        fit = fit + move / max(1, np.abs(move[:2]).max() / 0.1, np.abs(move).max())
        fit[0] = min(max(fit[0], 0.02), 1.1)
        if np.abs(move[:2]).max() < 0.004:
            break
    variance = float(np.mean(errors**2))
    return variance, max(np.sqrt(variance * covariance[0, 0]), 2 * abs(move[0])), fit


def _flat_width(spectrum: Spectrum) -> float:
    """Of a flat band like the signal's, whatever lines or an echo's peaks stand on it."""
    level = ndimage.median_filter(spectrum.excess, 9 if len(spectrum.excess) > 64 else 7)
    for _ in range(2):
        level = np.minimum(level, level @ level / level.sum())
    return float(level.sum() ** 2 / (level @ level) / len(level))


def _has_nulls(spectrum: Spectrum, rate: float) -> bool:
    """Square pulses, whose clock has harmonics, have no power a symbol rate from the carrier."""
    places = np.array([[-1], [0], [1]]) + np.linspace(-0.3, 0.3, 13)
    below, middle, above = np.interp(places * rate, spectrum.frequencies, spectrum.excess)
    return bool(max(below.min(), above.min()) < 0.05 * middle.mean())


def _edge_gains(spectrum: Spectrum, reach: float) -> np.ndarray:
    """Lifts the band's edges, which hold the clock, as far as the noise allows."""
    excess = spectrum.excess
    floor = max(spectrum.noise, excess @ excess / excess.sum() / _MOST_LIFT)
    gains = np.sqrt(excess) / (excess + 2 * floor) * (np.abs(spectrum.frequencies) <= reach)
    return gains / max(gains.max(), 1e-30)
