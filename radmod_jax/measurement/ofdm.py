"""The subcarrier spacing and the cyclic prefix of OFDM."""

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.detection.spectra import power_of
from radmod_jax.measurement.spectrum import peaks_of, quantiles, spectrum_of, trimmed, vertex

_FEWEST_SUBCARRIERS = 10
_CERTAINTY = 6.0  # nats beyond the number of lags searched
_LEAST_SCORE = 9.0  # standard deviations, of the rhythm
_SHORTEST_PREFIX, _LONGEST_PREFIX = 1 / 140, 0.55  # of the useful symbol


def measure(iq: np.ndarray) -> Measures:
    """A prefix repeats what comes one useful symbol later. Unlike an echo or a pilot, it comes and goes."""
    spectrum = spectrum_of(trimmed(iq))
    low, high = spectrum.band()
    excess = spectrum.excess
    gains = np.sqrt(excess / spectrum.density / (spectrum.density + 0.2 * excess @ excess / excess.sum()))
    y, ratio = spectrum.filtered(gains / gains.max(), 2 * max(high - low, 0.02))
    size = fft.next_fast_len(len(y) * 4 // 3)
    power = power_of(fft.ifft(power_of(fft.fft(y, size)))[: len(y) // 3])
    first = 2 * _FEWEST_SUBCARRIERS
    if len(power) < 2 * first:
        return NOTHING
    chance = quantiles(power[first:], 0.5)[0] / np.log(2)
    found = []
    for peak in peaks_of(power[first:], (np.log(len(power)) + _CERTAINTY) * chance, 5) + first:
        useful = vertex(power, peak)
        if period := _symbol_period(y[peak:] * y[:-peak].conj(), useful):
            found.append((*period, useful))
            if period[0] > 6 * _LEAST_SCORE:
                break
    if not found:
        return NOTHING
    _, whole, error, useful = max(found)
    prefix = whole - useful if error < 0.03 * (whole - useful) else None
    return Measures(1 / whole, subcarrier_spacing=1 / useful, prefix_length=prefix).scaled(1 / ratio)


def _symbol_period(products: np.ndarray, useful: float) -> tuple[float, float, float] | None:
    """The evidence that the products' mean comes in bursts, their period, and its standard error."""
    block = max(1, int(useful / 128))
    pooled = products[: len(products) // block * block].reshape(-1, block).sum(1)
    wave = (pooled * pooled.sum().conj()).real
    mean, count = float(wave.mean()), len(wave)
    size = fft.next_fast_len(8 * count, real=True)
    power = power_of(fft.rfft((wave - mean) / (mean * count + 1e-30), size))
    chance = quantiles(power[: size // 8], 0.5)[0] / np.log(2) + 1e-12
    # Every harmonic up to the prefix's own bandwidth is about as strong as the mean.
    step = max(useful / count / block * useful / 400, useful / 2000)
    periods = np.arange(useful * (1 + _SHORTEST_PREFIX), useful * (1 + _LONGEST_PREFIX), step)
    harmonics = np.arange(1, 17)[:, None]
    duty = 1 - useful / periods
    weights = np.sinc(np.minimum(harmonics * duty, 1)) ** 2
    places = harmonics * block * size / periods
    lines = np.interp(places, np.arange(len(power)), power, right=chance) / chance
    scores = (weights * (lines - 1)).sum(0) / np.sqrt((weights**2).sum(0))
    best = int(ndimage.uniform_filter1d(scores, 3).argmax())
    strength = (weights[:, best] @ lines[:, best]) * chance / (weights[:, best] @ weights[:, best])
    if scores[best] < _LEAST_SCORE or strength < 0.15 or not 0 < best < len(periods) - 1:
        return None
    if abs(products.mean()) < 0.3 * duty[best] * np.abs(products).mean():  # a prefix is nearly an exact copy
        return None
    symbols = count * block / periods[best]
    information = (harmonics[:, 0] ** 2 * weights[:, best]) @ lines[:, best]
    return float(scores[best]), float(periods[best]), float(0.4 * periods[best] / symbols / information**0.5)
