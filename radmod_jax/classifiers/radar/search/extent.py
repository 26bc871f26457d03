"""Finds one pulse's band and ends in its frame, and stretches it over a fixed grid."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.radar.matched_filter import as_parts, least_signal_share
from radmod_jax.dsp.arithmetic import power, unit_power, within, wrap
from radmod_jax.dsp.resampling import cubic, interpolate, running_sum

_SMOOTHING = np.array([[6], [24], [96]], np.float32)  # independent bins that each spectrum averages
_EDGE_NATS = 7.0  # the odds that a pulse reaches the end of its frame
_FAINT_ENERGY = 80.0  # over the noise's density
_SHORTEST = 24  # samples
_MOST_REPEATS = 8
_LEAST_LIKENESS = 0.7  # of one period to the next
_HIGHEST_SIDELOBE = 0.38  # of a single code


class Extent(NamedTuple):
    """Times are in samples, and frequencies in cycles a sample."""

    filtered: Array  # the frame, less the noise outside the pulse's band
    centre: Array
    start: Array
    stop: Array
    limit: Array  # where it starts to repeat, or else the frame's end


def cleaned(iq: Array, length: Array) -> Array:
    """One frame at unit power, less a receiver's offset, and less the mirror image of real samples."""
    own = within(len(iq), length)

    def moment(values: Array, order: int) -> Array:
        return (power(values) ** order).sum() / length

    # A leaked carrier beats with the pulse, but the mean of a code at baseband is part of a steady envelope.
    mean = iq.sum() / length
    centred = (iq - mean) * own
    before, after = (moment(each, 2) - moment(each, 1) ** 2 for each in (iq, centred))
    iq = jnp.where(before - after > 1.2 * power(mean) * moment(centred, 1), centred, iq)
    # A binary code at baseband is real too, but has one amplitude.
    is_real = (moment(iq.imag, 1) < 1e-6) & (moment(iq, 3) * moment(iq, 1) > 1.05 * moment(iq, 2) ** 2)
    analytic = jnp.fft.ifft(jnp.fft.fft(iq) * (np.fft.fftfreq(len(iq)) > 0))
    return unit_power(jnp.where(is_real, analytic, iq), length)


def extent_of(iq: Array, length: Array) -> Extent:
    """Of one frame of unit power."""
    size = 2 * len(iq)
    frequencies, spectrum = np.fft.fftfreq(size).astype(np.float32), jnp.fft.fft(iq, size)
    windows = jnp.exp(-np.pi / 2 * jnp.square(frequencies * size * _SMOOTHING / length))
    smoothed = jnp.fft.fft(jnp.fft.ifft(power(spectrum)) * windows).real / length
    floor = _noise_density(iq, length, smoothed[0])
    # What noise alone would reach somewhere in the band, in standard deviations.
    chance = jnp.sqrt(2 * jnp.log(2 + length / _SMOOTHING))
    excess = smoothed / floor - 1
    margin = excess * np.sqrt(_SMOOTHING) - chance * (1 + chance / (3 * np.sqrt(_SMOOTHING)))
    snr = jnp.maximum((excess * jax.nn.sigmoid(2 * margin)).max(0), 1e-3)
    passed = snr / (1 + snr)
    filtered = jnp.where(within(len(iq), length), jnp.fft.ifft(spectrum * jnp.sqrt(passed))[: len(iq)], 0)
    weights = snr * jnp.square(passed)
    centre = jnp.arctan2(*((weights * wave(2 * np.pi * frequencies)).sum() for wave in (np.sin, np.cos)))

    band = jnp.square(passed.mean()) / jnp.square(passed).mean()
    # A filter that finds only part of a faint sweep's band leaves only part of its time.
    odds = _EDGE_NATS * (1 + jnp.square(_FAINT_ENERGY / (snr.mean() * length)))
    amplitude, likeness = jnp.sqrt(power(filtered)), jnp.sqrt(power(jnp.fft.ifft(power(spectrum) * passed)))
    totals = jax.vmap(running_sum)(jnp.stack([amplitude, jnp.square(amplitude)]))

    def first_pulse(limit: Array, _: None) -> tuple[Array, tuple[Array, ...]]:
        start, stop = _ends(totals, limit, floor * passed.mean(), odds / band)
        period = _period(likeness[: len(iq)], stop - start)
        return jnp.where(period < stop - start, start + period, limit), (start, stop, limit)

    ends = jax.lax.scan(first_pulse, jnp.asarray(length, int), length=2)[1]
    return Extent(filtered, wrap(centre / (2 * np.pi)), *(each[-1] for each in ends))


def stretched(iq: Array, start: Array, step: Array, cells: int) -> Array:
    """The means over `cells` spans of `step` samples, which may be under one. It is zero outside `iq`."""
    running = running_sum(jnp.pad(iq, 2))
    edges = cubic(
        running, jnp.clip(2 + start + step * np.arange(cells + 1, dtype=np.float32), 1, len(iq) + 2)
    )
    return jnp.diff(edges) / step


def _noise_density(iq: Array, length: Array, spectrum: Array) -> Array:
    """From the noisier half of the band, since an analytic signal has noise in only one."""
    halves = jnp.sort(interpolate(spectrum, jnp.arange(128) * (len(spectrum) / 128)).reshape(2, -1))
    # A wide pulse raises that, so it is held to what the envelope and the quietest stretch allow.
    quietest = jnp.diff(interpolate(running_sum(power(iq)), length * np.linspace(0, 1, 13, dtype="f4"))).min()
    bound = jnp.minimum(2 * (1 - least_signal_share(as_parts(iq), length)), 3 * quietest * 12 / length)
    return jnp.maximum(jnp.minimum(halves[:, 22].max() / 0.82, bound), 1e-4)


def _ends(totals: Array, length: Array, noise: Array, odds: Array) -> tuple[Array, Array]:
    """The stretch that stands furthest above half-way from the noise's amplitude to its own.

    Args:
      totals: the running sums of the amplitude and of its square.
      odds: that it reaches an end of the frame, in nats times the samples in each independent one.
    """
    times, quiet = np.arange(totals.shape[1]), jnp.sqrt(np.pi / 4 * noise)

    def narrowed(ends: tuple[Array, Array], nats: Array) -> tuple[tuple[Array, Array], None]:
        start, stop = ends
        loud, square = (totals[:, stop] - totals[:, start]) / (stop - start)
        contrast = jnp.maximum(loud - quiet, 0.1 * loud)
        bonus = nats * (square - loud**2) / (contrast + 1e-12)
        gain = totals[0] - (loud - contrast / 2) * times + bonus * (1.0 * (times == length) - (times == 0))
        stop = jnp.where((times >= start + _SHORTEST) & (times <= length), gain, -np.inf).argmax()
        return (jnp.where(times <= stop - _SHORTEST, gain, np.inf).argmin(), stop), None

    return jax.lax.scan(narrowed, (0 * length, length), odds * np.array([0.3, 0.6, 1], np.float32))[0]


def _period(likeness: Array, duration: Array) -> Array:
    """The lag at which a pulse repeats, by its autocorrelation, or else its duration."""
    lags = np.arange(len(likeness))
    lag = (likeness * (lags >= jnp.maximum(duration / (_MOST_REPEATS + 0.5), _SHORTEST))).argmax()
    least = likeness[0] * jnp.maximum(_LEAST_LIKENESS * (1 - lag / duration), _HIGHEST_SIDELOBE)
    # A carrier is as like itself at half that lag.
    return jnp.where(likeness[lag] > jnp.maximum(least, 2 * likeness[lag // 2]), lag, duration)
