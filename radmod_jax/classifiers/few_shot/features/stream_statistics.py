"""Statistics of one signal that do not depend on the data it carries, its timing or its carrier.

They are the classical tools of blind modulation analysis: moments, histograms, the spectral lines of powers
and lag products, and the symbols after square-law timing recovery. None is tied to one modulation.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import bin_shares, direction, phasor, power, wrap
from radmod_jax.dsp.band import Band
from radmod_jax.dsp.carrier import CarrierMethod, estimate_carrier
from radmod_jax.dsp.clock import Clock, estimate_clock
from radmod_jax.dsp.estimators import Estimators
from radmod_jax.dsp.mixers import phase_at
from radmod_jax.dsp.resampling import cubic, interpolate

_TINY = 1e-12


def stream_statistics(iq: Array, length: Array, band: Band, estimators: Estimators) -> tuple[Array, Array]:
    """A feature vector and the symbol rate, for a signal at baseband that is zero past `length`."""
    size = len(iq)
    frequency = jnp.asarray(np.fft.fftfreq(size), jnp.float32)
    valid = (jnp.arange(size) < length).astype(jnp.float32)
    spectrum = jnp.fft.fft(iq)
    flat = 1 / (1 + jnp.minimum(jnp.abs(frequency) / (0.62 * band.width), 9) ** 16)
    rounded = jnp.exp(-((frequency / (2.2 * band.spread)) ** 4) / 2)
    # The signal as it is, through a flat and a rounded filter, and its derivative.
    gains = jnp.stack([jnp.ones(size), flat, rounded, flat * frequency / band.spread])
    filtered = _normalise(jnp.fft.ifft(spectrum * gains), valid)
    _, wide, narrow, slope = filtered

    lag = jnp.clip(jnp.round(0.15 / band.spread), 1, size // 4).astype(jnp.int32)
    steps = jax.vmap(lambda lag: wide * _delay(wide, lag).conj())(lag * np.array([1, 2]))
    envelope = _centre(power(wide) - power(slope), valid)  # both terms peak at the symbols
    swing = _centre(steps[0].imag, valid)
    limited = direction(narrow) * jnp.sqrt(jnp.abs(narrow) + _TINY)
    powers = jnp.stack([wide, wide**2, narrow**4, limited**4, limited**8])
    ripples = jnp.stack([envelope, swing, _centre(swing**2, valid)])

    def prior(rates: Any) -> Array:  # a symbol rate is 3 to 4.3 times the spread, by the pulse shape
        return (rates > jnp.minimum(2.6 * band.spread, 0.2)) & (rates < 4.8 * band.spread + 0.75 / size)

    periodogram = power(jnp.fft.fft(envelope, 4 * size))
    clock = estimate_clock(envelope, periodogram, length, prior, 0.36 * band.spread, estimators.clock)
    rate = clock.rate
    matched = jnp.fft.ifft(spectrum * _receive_filters(frequency / rate))
    noise_ratio = band.noise * band.width / (1 - band.noise) + 1e-3
    features = [
        jnp.log(jnp.stack([noise_ratio, band.width / band.spread, rate / band.spread, clock.contrast + 0.1])),
        *(jax.vmap(_lines, (0, None))(sequences, band.spread) for sequences in (powers, ripples)),
        jax.vmap(_moments, (0, None))(filtered[:3], valid),
        jax.vmap(_turning, (0, None))(steps, valid),
        _spectral_shape(power(spectrum), band),
        _autocorrelation_peaks(wide, valid),
        jax.vmap(lambda iq: _symbol_statistics(iq, length, clock, estimators.carrier))(matched),
    ]
    return jnp.concatenate([feature.reshape(-1) for feature in features]), rate


def _mean(values: Array, valid: Array) -> Array:
    return (values * valid).sum(-1) / jnp.maximum(valid.sum(), 1)


def _centre(values: Array, valid: Array) -> Array:
    return (values - _mean(values, valid)) * valid


def _normalise(iq: Array, valid: Array) -> Array:
    return iq * valid / jnp.sqrt(_mean(power(iq), valid)[..., None] + _TINY)


def _delay(iq: Array, lag: Array | int) -> Array:
    source = jnp.arange(len(iq)) - lag
    return jnp.where(source >= 0, iq[jnp.maximum(source, 0)], 0)


def _moments(iq: Array, valid: Array) -> Array:
    """The distribution of the amplitude."""
    level, amplitude = power(iq), jnp.abs(iq)  # the root of the level has no gradient at zero
    moments = _mean(jnp.stack([amplitude, level**2, level**3]), valid)
    shares = _mean(bin_shares(amplitude, np.linspace(0, 2, 11)), valid)
    return jnp.concatenate([jnp.log(moments + 1e-3), jnp.sqrt(shares + 0.003)])


def _turning(steps: Array, valid: Array) -> Array:
    """The distribution of the phase steps about their mean, as circular moments."""
    turn = direction(steps)
    harmonics = _mean(jnp.stack([turn**order for order in (1, 2, 3, 4, 5, 6, 8)]), valid * jnp.abs(steps))
    return jnp.concatenate([harmonics.real, jnp.abs(harmonics)])


def _lines(sequence: Array, spread: Array) -> Array:
    """The shares of the energy in the three strongest spectral lines, and where the first two lie."""
    size = 2 * len(sequence)
    density = power(jnp.fft.fft(sequence, size))
    density /= density.sum() + _TINY
    frequency = jnp.asarray(np.fft.fftfreq(size), jnp.float32)
    if not jnp.iscomplexobj(sequence):
        density, frequency = density[: size // 2], frequency[: size // 2]
    features, places = [jnp.log((density**2).sum() + 1e-6) / 2], []
    for _ in range(3):
        peak = jnp.argmax(density)
        features.append(jnp.log(density[peak] + 1e-5))
        places.append(frequency[peak])
        density = jnp.where(jnp.abs(wrap(frequency - places[-1])) > 0.25 * spread, density, 0)
    offsets = jnp.abs(jnp.stack([places[0], wrap(places[1] - places[0])]))
    return jnp.concatenate([jnp.stack(features), jnp.arcsinh(offsets / spread)])


def _spectral_shape(density: Array, band: Band) -> Array:
    """Root shares of the power in bands about the centre, in units of the spread."""
    running = jnp.cumsum(jnp.fft.fftshift(density)) / (density.sum() + _TINY)
    edges = np.array([-6, -4, -3, -2.4, -1.9, -1.4, -1, -0.6, -0.2], np.float32)
    places = (len(density) - 1) / 2 + len(density) * band.spread * np.concatenate([edges, -edges[::-1]])
    return jnp.sqrt(jnp.maximum(jnp.diff(interpolate(running, places)), 0) + 1e-3)


def _autocorrelation_peaks(iq: Array, valid: Array) -> Array:
    """The strongest repetition in each half octave of delay, such as a cyclic prefix makes."""
    size = len(iq)
    match = jnp.abs(jnp.fft.ifft(power(jnp.fft.fft(iq, 2 * size))))[: size // 2] / jnp.maximum(valid.sum(), 1)
    edges = np.unique(np.geomspace(1, size // 2, 2 * int(np.log2(size)) - 1).round().astype(int))
    spans = np.digitize(np.arange(size // 2), edges) == np.arange(1, len(edges))[:, None]
    return jnp.sqrt((match * spans).max(-1) + 1e-3)


def _receive_filters(frequency: Array) -> Array:
    """The least noisy filters that keep symbols apart, for a root-raised-cosine and a raised-cosine pulse.

    `frequency` is in symbol rates.
    """
    edge = jnp.clip((jnp.abs(frequency) - 0.5) / np.array([[0.35], [0.5]], np.float32) + 0.5, 0, 1)
    root, full = phasor(edge[0] / 4).real, phasor(edge[1] / 4).real ** 2
    return jnp.stack([root, full / (full**2 + (1 - full) ** 2)])


def _symbol_statistics(iq: Array, length: Array, clock: Clock, method: CarrierMethod) -> Array:
    """The amplitudes, phase steps, symmetries and constellation of the signal sampled once a symbol."""
    count = len(iq) // 4
    times = (clock.timing + jnp.arange(count)) / clock.rate
    valid = (times < length - 1).astype(jnp.float32)
    symbols = _normalise(cubic(jnp.pad(iq, 1, mode="edge"), times + 1), valid)
    turn, radius = direction(symbols), jnp.abs(symbols)
    # A constellation of n-fold symmetry has a line in its nth power. High orders show in the outer points.
    outer = jnp.clip(2 * (radius - 0.8), 0, 1)
    weights = {1: radius, 2: radius**2, 4: radius**3, 3: radius, 6: outer, 8: radius, 12: outer, 16: outer}
    by_order = [turn**order * weight for order, weight in weights.items()]
    folded = jnp.stack([*by_order, turn**4 * radius, turn**4 * radius * (1 - outer), turn**8 * outer])
    density = power(jnp.fft.fft(folded, 4 * count))
    peaks = density.max(-1) / (jnp.abs(folded).sum(-1) ** 2 + _TINY)
    frequency = jax.vmap(lambda spectrum: estimate_carrier(spectrum, method).frequency)(density[1:3])
    phase = jax.vmap(phase_at)(folded[1:3], frequency)
    cycles = (frequency[:, None] * jnp.arange(count) + phase[:, None]) / np.array([[2], [4]])
    constellations = jax.vmap(_constellation, (0, None))(symbols * phasor(-cycles), valid)
    steps = symbols * _delay(symbols, 1).conj()
    rings = _mean(phasor(radius * np.arange(0.5, 4.1, 0.5, dtype=np.float32)[:, None]), valid)
    return jnp.concatenate(
        [
            _moments(symbols, valid),
            rings.real,
            rings.imag,
            _turning(steps, valid),
            peaks**0.25,
            constellations.reshape(-1),
        ]
    )


def _constellation(symbols: Array, valid: Array) -> Array:
    """The characteristic function along the axes and the diagonals, which peaks at a lattice's spacing.

    Carrier recovery leaves a quarter turn unknown, so the two axes are treated alike.
    """
    axes = (symbols * np.array([[1], [np.sqrt(1j)], [np.sqrt(-1j)], [1j]], np.complex64)).real
    waves = _mean(phasor(axes[:, None] * np.arange(0.4, 3.5, 0.2, dtype=np.float32)[:, None]).real, valid)
    return jnp.stack([waves[0] + waves[3], waves[1] + waves[2], jnp.abs(waves[0] - waves[3])])
