"""The carrier of one signal, from its power spectrum or that of its Mth power."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import fast_angle, phasor, product, wrap

CarrierMethod = Literal["peak", "parabola", "centroid"]

_HALF_BAND = 0.2  # cycles a sample: the furthest from its centroid that a spectrum is taken to reach
_ROLLOFFS = np.array([[0.25], [0.35], [0.45], [0.55], [0.65]], np.float32)
_MOST_SYMBOL_SNR = 50.0


class RaisedCosine(NamedTuple):
    """The method for a signal whose pulse shape and symbol rate are known."""

    samples_per_symbol: int
    max_carrier: float


class Carrier(NamedTuple):
    """Only `RaisedCosine` gives more than the frequency."""

    frequency: Array  # cycles a sample
    deviation: Any = None  # of the frequency
    rolloff: Any = None
    evidence: Any = None  # the log likelihood ratio of that spectrum to a white one


def estimate_carrier(spectrum: Array, method: CarrierMethod | RaisedCosine) -> Carrier:
    """From one periodogram, in the order of an FFT.

    Args:
      method: "peak" is the strongest bin, from 0 to 1, and "parabola" the line between bins. "centroid" is
        that of the strongest band. `RaisedCosine` gives posterior means by Whittle's likelihood, for a
        spectrum of mean 1.
    """
    if isinstance(method, RaisedCosine):
        return _by_whittle(spectrum, *method)
    if method == "centroid":
        return Carrier(_centroid(spectrum))
    peak, bins = spectrum.argmax(), len(spectrum)
    return Carrier(peak / bins if method == "peak" else wrap(refined_peak(spectrum, peak) / bins))


def refined_peak(spectrum: Array, peak: Array) -> Array:
    """The top of the parabola through the amplitudes around a bin."""
    before, top, after = jnp.sqrt(spectrum[(peak + jnp.arange(-1, 2)) % len(spectrum)])
    return peak + jnp.clip(0.5 * (after - before) / (2 * top - before - after + 1e-12), -0.5, 0.5)


def raised_cosine(frequency: Array | np.ndarray, rolloff: Array | np.ndarray | float) -> Array:
    """The pulse's spectrum at `frequency` in symbol rates."""
    return 0.5 - 0.5 * phasor(jnp.clip((jnp.abs(frequency) - 0.5) / rolloff, -0.5, 0.5) / 2).imag


def floor_beyond(spectrum: Array, edge: float) -> Array:
    """The mean of a spectrum further than `edge` from zero frequency."""
    outside = np.abs(np.fft.fftfreq(len(spectrum))) >= min(edge, 0.45)
    return (spectrum * (outside / outside.sum()).astype(np.float32)).sum()


def limited_snr(signal: Array, noise: Array, least: float) -> tuple[Array, Array]:
    """The SNR of a symbol within limits, and the noise raised to match it."""
    noise = jnp.maximum(jnp.maximum(noise, signal / _MOST_SYMBOL_SNR), 1e-3)
    return jnp.maximum(signal / noise, least), noise


def _centroid(spectrum: Array) -> Array:
    frequencies = np.fft.fftfreq(len(spectrum)).astype(np.float32)
    excess = jnp.square(jnp.maximum(spectrum - spectrum.mean(), 0))
    distance = np.abs((frequencies - frequencies[:, None] + 0.5) % 1 - 0.5) / _HALF_BAND
    strongest = product("k,kj->j", excess, np.maximum(1 - distance**2, 0)).argmax()
    weights = excess * jnp.asarray(np.maximum(1 - (distance / 1.5) ** 4, 0))[strongest]
    real, imag = (product("k,k->", weights, wave(2 * np.pi * frequencies)) for wave in (np.cos, np.sin))
    return fast_angle(real + 1e-12, imag) / (2 * np.pi)


def _by_whittle(spectrum: Array, samples_per_symbol: int, max_carrier: float) -> Carrier:
    bins = len(spectrum)
    floor = floor_beyond(spectrum, max_carrier + 0.85 / samples_per_symbol)
    snr, noise = limited_snr(samples_per_symbol * (1 - floor), floor, least=0.5)
    spectrum = (spectrum - floor) / noise + 1
    shapes = raised_cosine(np.fft.fftfreq(bins).astype(np.float32) * samples_per_symbol, _ROLLOFFS) ** 2
    excess = snr * shapes / (1 - _ROLLOFFS / 4)
    match = jnp.fft.ifft(jnp.fft.fft(spectrum) * jnp.fft.fft(excess / (1 + excess))).real
    reach = int(max_carrier * bins)
    carriers = np.arange(-reach, reach + 1, dtype=np.float32) / bins
    likelihood = jnp.roll(match, reach, 1)[:, : len(carriers)] - jnp.log1p(excess).sum(1, keepdims=True)
    posterior = jax.nn.softmax(likelihood, (0, 1))
    carrier = (posterior * carriers).sum()
    deviation = jnp.sqrt((posterior * (carriers - carrier) ** 2).sum() + (0.5 / bins) ** 2)
    white = spectrum.sum() - bins * (1 + jnp.log(spectrum.mean()))
    return Carrier(carrier, deviation, (posterior * _ROLLOFFS).sum(), jax.nn.logsumexp(likelihood) - white)
