"""Blind symbol timing, and histograms of what is found at the symbols' centres."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.features.baseband import OVERSAMPLING, Baseband, oversampled, rough_angle
from radmod_jax.classifiers.general.features.lines import Lines
from radmod_jax.dsp.arithmetic import bin_shares, direction, phasor, power
from radmod_jax.dsp.carrier import CarrierMethod, estimate_carrier
from radmod_jax.dsp.clock import ClockMethod, estimate_clock
from radmod_jax.dsp.resampling import cubic
from radmod_jax.waveforms.general.window import FREQUENCY

_SYMBOLS = 1024
_ROLLOFFS = np.array([[0.12], [0.35], [0.8]], np.float32)
_PHASE_BLOCK = 32  # symbols


class Symbols(NamedTuple):
    rate: Array  # symbols a sample
    contrast: Array  # of the line that gave it
    times: Array  # float32[1024]: symbol centres, in samples
    weights: Array  # float32[1024]: they add up to 1 over the symbols inside the signal


def symbol_times(signal: Baseband, found: Lines, method: ClockMethod) -> tuple[Symbols, Symbols]:
    """Where the symbols are if the signal is linear, and if it is FSK."""

    def symbols(wave: Array, spectrum: Array, slowest: Array) -> Symbols:
        def prior(rates: np.ndarray) -> Array:
            rates, width = OVERSAMPLING * rates, signal.width
            plausible = (rates * signal.length > 8) & (rates > slowest * width) & (rates < 1.6 * width)
            return plausible * jnp.where((rates > 2.5 * slowest * width) & (rates < 1.25 * width), 1, 0.4)

        clock = estimate_clock(wave, spectrum, OVERSAMPLING * signal.length, prior, signal.width / 20, method)
        rate = OVERSAMPLING * clock.rate
        times = (clock.timing + np.arange(_SYMBOLS, dtype=np.float32)) / rate
        inside = times < signal.length - 1
        return Symbols(rate, clock.contrast, times * inside, inside / jnp.maximum(inside.sum(), 1))

    both = jax.vmap(symbols)(found.timing_waves, found.timing_spectra, jnp.array([0.22, 0.02]))
    return Symbols(*(field[0] for field in both)), Symbols(*(field[1] for field in both))


def matched_symbols(signal: Baseband, clock: Symbols) -> Array:
    """`[4, 1024]`: the symbols after each of three matched filters, and after a flat one."""
    edge = np.abs(FREQUENCY) / clock.rate - 0.5
    matched = phasor(jnp.clip(edge / _ROLLOFFS + 0.5, 0, 1) / 4).real
    filters = jnp.concatenate([matched, jnp.clip((0.4 - edge) / 0.2, 0, 1)[None]])
    waves = oversampled(signal.spectrum * filters, signal.length)
    return jax.vmap(cubic, (0, None))(waves, OVERSAMPLING * clock.times)


def tone_levels(signal: Baseband, clock: Symbols) -> Array:
    """`[96]`: histograms of the frequency over a short and a longer span around each symbol's centre."""
    reach = jnp.minimum(jnp.array([0.15, 0.4]) / clock.rate, jnp.array([0.3, 0.5]) / signal.width)
    before, after = signal.at(clock.times + jnp.stack([-reach, reach])[..., None])
    product = after * before.conj()
    weights = clock.weights * jnp.minimum(jnp.abs(product), 1)
    weights /= weights.sum(-1, keepdims=True) + 1e-9
    level = rough_angle(product * (product * weights).sum(-1, keepdims=True).conj())
    level -= (level * weights).sum(-1, keepdims=True)
    level *= jax.lax.rsqrt((level**2 * weights).sum(-1, keepdims=True) + 1e-9)
    return jnp.sqrt(24 * (_bins(level, -2.4, 2.4, 48) * weights[..., None]).sum(-2)).ravel()


def constellation(symbols: Array, weights: Array, method: CarrierMethod) -> Array:
    """`[343]`: histograms of the derotated quadrant, the radius and the phase step, and their symmetry."""
    symbols = normalised(symbols, weights)
    square = direction(symbols) ** 2
    fourth = square**2 * jnp.minimum(power(symbols), 2.2) ** 3
    spectra = power(jnp.fft.fft(jnp.stack([square, fourth, square**4]), 2 * _SYMBOLS))
    offset = estimate_carrier(spectra[1], method).frequency
    blocks = (fourth * _derotation(offset, _SYMBOLS)).reshape(-1, _PHASE_BLOCK).sum(-1)
    distance = np.arange(_SYMBOLS)[:, None] / _PHASE_BLOCK - 0.5 - np.arange(len(blocks))
    tracked = jnp.matmul(np.exp(-0.5 * (distance / 2.5) ** 2).astype("f4"), blocks, precision="highest")
    aligned = symbols * _derotation(offset / 4, _SYMBOLS) * phasor(1 / 8 - jnp.angle(tracked) / (8 * jnp.pi))

    # Folding by the square's symmetries also hides the quarter turns that the lock leaves open.
    i, q = (_bins(jnp.abs(part), 0, 1.6, 16) for part in (aligned.real, aligned.imag))
    quadrant = jnp.matmul(i.T * weights, q, precision="highest")
    steps = symbols * jnp.roll(symbols, 1).conj()
    radius = (_bins(jnp.abs(symbols), 0, 2, 32) * weights[:, None]).sum(0)
    step = (_bins(rough_angle(steps), -0.5, 0.5, 48) * weights[:, None]).sum(0)
    locks = jnp.log(spectra.max(-1) / (spectra.mean(-1) + 1e-20) + 1) - 2
    # A step's powers keep their symmetry however the carrier drifts.
    doubled = direction(steps) ** 2
    symmetry = jnp.abs((jnp.stack([doubled, doubled**2, doubled**4]) * weights).sum(-1))
    kurtosis = (power(symbols) ** 2 * weights).sum(keepdims=True)
    histograms = jnp.concatenate([32 * (quadrant + quadrant.T).ravel(), 16 * radius, 16 * step])
    return jnp.concatenate([jnp.sqrt(histograms), locks, 4 * jnp.sqrt(symmetry), 3 * jnp.log(kurtosis + 0.1)])


def normalised(symbols: Array, weights: Array) -> Array:
    """With unit power, and zero where they have no weight."""
    return symbols * (weights > 0) * jax.lax.rsqrt((power(symbols) * weights).sum(-1, keepdims=True) + 1e-12)


def _bins(values: Array, low: float, high: float, count: int) -> Array:
    return bin_shares(values, np.linspace(low, high, count), axis=-1)


def _derotation(rate: Array, count: int) -> Array:
    """What removes a frequency of `rate` cycles a sample."""
    return phasor(-rate * np.arange(count, dtype=np.float32))
