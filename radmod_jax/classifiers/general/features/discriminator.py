"""What a frequency discriminator and an envelope detector show of a cut-out."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.features.baseband import OVERSAMPLING, Baseband
from radmod_jax.dsp.arithmetic import bin_shares, fast_angle, power, product
from radmod_jax.dsp.clock import estimate_clock, line_contrast
from radmod_jax.dsp.resampling import interpolate, running_sum
from radmod_jax.waveforms.general.window import FREQUENCY, INDEX, WINDOW
from radmod_jax.xla.barriers import stored

_LAGS = np.array([1.2, 3.0, 8.0], np.float32)  # over the bandwidth; many or distant tones make long symbols
_SYMBOLS = 320
_REACHES = np.array([[0.2], [0.4]], np.float32)  # of a symbol, on each side of its centre
_SPILLS = np.array([0, 0.05, 0.11, 0.17, 0.24], np.float32)  # into each neighbour, by a Gaussian filter
_LEVELS = np.linspace(-2.4, 2.4, 96)  # standard deviations


def tones(signal: Baseband) -> Array:
    """How evenly spaced the frequencies of its symbols are, and how far its frequency jumps."""
    y = signal.narrow[::OVERSAMPLING]
    step = y[1:] * y[:-1].conj()
    phase = stored(running_sum(fast_angle(step.real + 1e-12, step.imag) / (2 * jnp.pi)))
    lags = jnp.round(_LAGS / jnp.maximum(signal.width, 0.1)).astype(jnp.int32)
    is_on = jnp.minimum(power(y), 0.5) * 2

    def bends(lag: Array) -> Array:
        bend = jnp.abs(_shifted(phase, lag) - 2 * phase + _shifted(phase, -lag)) / (lag * signal.width)
        return bend * _shifted(is_on, lag) * _shifted(is_on, -lag) * is_on

    waves = stored(jax.vmap(bends)(lags))
    peaks = (waves[1] > jnp.maximum(_shifted(waves[1], 1), _shifted(waves[1], -1))) & (
        waves[1] > jnp.maximum(_shifted(waves[1], lags[1]), _shifted(waves[1], -lags[1]))
    )
    jumps = (waves[1] * peaks).reshape(-1, 8).max(-1)
    counts = bin_shares(jumps, np.linspace(0, 1.3, 20)).sum(-1)
    return jnp.concatenate([_combs(signal, phase, is_on, waves), jnp.log1p(counts)])


def _shifted(values: Array, lag: Array | int) -> Array:
    return jax.lax.dynamic_slice_in_dim(jnp.pad(values, 128), 128 + lag, WINDOW)


def _combs(signal: Baseband, phase: Array, is_on: Array, bends: Array) -> Array:
    """The spectrum of the histogram of frequencies at the symbols' centres. M tones leave a line in it."""
    inside = signal.length > INDEX
    waves = (bends.sum(-1, keepdims=True) / signal.length - bends) * inside
    spectra = power(jnp.fft.fft(waves))
    spectra = spectra / (spectra.mean(-1, keepdims=True) + 1e-20) + 1e-5

    def prior(rates: np.ndarray) -> Array:
        """Square edges leave harmonics as clear as the line itself, so slower rates are preferred."""
        return (rates * signal.length > 6) * (rates < signal.width) * (rates + 0.01) ** -0.4

    contrasts = jax.vmap(lambda spectrum: line_contrast(spectrum, 0, "blocks"))(spectra)
    best = (contrasts * prior(FREQUENCY[: WINDOW // 2])).max(-1).argmax()
    rate, timing, contrast = estimate_clock(
        waves[best], spectra[best], signal.length, prior, signal.width, "blocks"
    )
    times = (timing + np.arange(_SYMBOLS, dtype=np.float32)) / rate
    weights = interpolate(is_on, times) * (times + 0.5 / rate < signal.length)
    count = weights.sum() + 1e-3
    turns = (
        interpolate(phase, times + _REACHES / rate) - interpolate(phase, times - _REACHES / rate)
    ) / _REACHES
    turns = (turns - (turns * weights).sum(-1, keepdims=True) / count) * (weights > 0.5)
    levels = turns - _SPILLS[:, None, None] * (jnp.roll(turns, 1, -1) + jnp.roll(turns, -1, -1))
    spread = jnp.sqrt((levels**2 * weights).sum(-1, keepdims=True) / count + 1e-9)
    histograms = product("bsrn,n->bsr", bin_shares(stored(levels / spread), _LEVELS), weights / count)
    combs = jnp.abs(jnp.fft.rfft(histograms, 2 * len(_LEVELS), 0))[1:65].max(1)
    scalars = jnp.stack([rate / signal.width, contrast + 1, count + 1, spread[0, 0, 0] + 1e-2])
    fullest = histograms[:, 0, 1].max(keepdims=True) * count  # a Costas code uses each tone once
    return jnp.concatenate([jnp.sqrt(combs.ravel() + 1e-3), jnp.log(scalars), jnp.log1p(fullest)])


def keying(signal: Baseband) -> Array:
    """Histograms of its amplitude over three spans, and how often each crosses its mean."""
    amplitude, results = jnp.sqrt(power(signal.narrow[::OVERSAMPLING])), []
    for span in (4, 16, 64):
        level = amplitude.reshape(-1, span).mean(-1)
        inside = np.arange(len(level)) * span < signal.length
        level /= (level**2).sum() / (level.sum() + 1e-9) + 1e-9  # over that of its pulses
        histogram = (bin_shares(level, np.linspace(0, 1.8, 13)) * inside).sum(-1) / inside.sum()
        is_high = level > 0.55
        results += [jnp.sqrt(histogram), jnp.log1p((is_high[1:] != is_high[:-1]).sum(keepdims=True))]
    return jnp.concatenate(results)
