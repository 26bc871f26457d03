"""A blind receiver for linear signals. It undoes echoes, and then tries each QAM grid on the symbols."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.features.symbols import normalised
from radmod_jax.dsp.arithmetic import bin_shares, direction, phasor, power, product
from radmod_jax.dsp.carrier import estimate_carrier
from radmod_jax.dsp.equaliser import delayed, grid_fits
from radmod_jax.xla.barriers import stored

_LAGS = [lag for lag in range(-4, 9) if lag]  # symbols; echoes come late
_KNOTS = np.linspace(0, 1, 6)  # across the burst, of its gain and phase
_PRESENCE = 32  # symbols, whose mean power shows whether the transmitter is on
# Of 32QAM to 256QAM on odd integers: the outermost level, the outermost of a cross's corner, and the power.
_OUTER, _INNER, _POWER = np.array([[5, 7, 11, 15], [3, 7, 7, 15], [20, 42, 82, 170]], np.float32)


def equalised(matched: Array, weights: Array) -> Array:
    """From the symbols after several filters: their rings' symmetries, the grids' fits, and histograms."""
    level = power(matched[1]).reshape(-1, _PRESENCE).mean(-1)
    weights *= jnp.repeat(level > 0.3 * level.max(), _PRESENCE)
    weights /= weights.sum() + 1e-12
    matched = normalised(matched, weights)
    before = _kurtosis(matched, weights)
    symbols = jax.lax.fori_loop(0, 4, lambda _, z: _less_echo(z, weights), matched[before.argmin()])
    spectra = _ring_spectra(symbols)
    spectra /= spectra.mean(-1, keepdims=True) + 1e-20
    peaks = [spectra.max(-1), spectra.reshape(len(spectra), -1, 16).mean(-1).max(-1)]  # as a carrier wanders
    scalars = [before.min(), _kurtosis(symbols, weights), (weights > 0).mean()]
    logarithms = jnp.log(jnp.concatenate([*peaks, jnp.stack(scalars)]) + 1e-2)
    symbols = stored(_upright(symbols, weights, estimate_carrier(spectra[0] + 1e-9, "parabola").frequency))
    return jnp.concatenate([logarithms, _grid_fits(symbols, weights), _histograms(symbols, weights)])


def _kurtosis(symbols: Array, weights: Array) -> Array:
    return (power(symbols) ** 2 * weights).sum(-1)


def _less_echo(symbols: Array, weights: Array) -> Array:
    """A Newton step of the constant modulus algorithm, without the taps that may be its own noise."""
    kurtosis, echoes = _kurtosis(symbols, weights), delayed(symbols, _LAGS)
    error = (power(symbols) - kurtosis) * symbols * weights / jnp.maximum(2 - kurtosis, 0.55)
    taps = product("ln,n->l", echoes.conj(), error)
    taps *= jnp.maximum(1 - 3.5 * power(error).sum() / (power(taps) + 1e-20), 0)
    cleaner = normalised(symbols - product("l,ln->n", taps, echoes), weights)
    return jnp.where(_kurtosis(cleaner, weights) < kurtosis, cleaner, symbols)


def _ring_spectra(symbols: Array) -> Array:
    """Of the powers that leave a line: of QAM's corners, of 8PSK, and of rings of 12 and 16 points."""
    energy, fourth = power(symbols), (direction(symbols) ** 2) ** 2
    eighth, outer = fourth * fourth, jnp.clip(4 * energy - 2.4, 0, 1)
    middle = jnp.clip(4 * energy - 0.8, 0, 1) * jnp.clip(4 - 4 * energy, 0, 1)
    twelfth, corners = eighth * fourth, jnp.clip(energy - 1.45, 0, 1)
    rings = [fourth * corners, eighth * outer, twelfth * outer, twelfth * middle, eighth * eighth * outer]
    return power(jnp.fft.fft(jnp.stack(rings), 2 * len(symbols)))


def _upright(symbols: Array, weights: Array, line: Array) -> Array:
    """Turned so that QAM's corners, which left that `line`, lie on the diagonals."""
    symbols *= phasor(-line / 4 * np.arange(len(symbols), dtype=np.float32))
    corners = (direction(symbols) ** 2) ** 2 * jnp.clip(power(symbols) - 1.45, 0, 1)
    return symbols * phasor(1 / 8 - jnp.angle((corners * weights).sum() + 1e-9) / (8 * jnp.pi))


def _histograms(symbols: Array, weights: Array) -> Array:
    """Of the radius, and of half a quadrant."""
    radius = (bin_shares(jnp.sqrt(power(symbols)), np.linspace(0, 1.8, 37)) * weights).sum(-1)
    i, q = (bin_shares(jnp.abs(part), np.linspace(0, 1.5, 11)) for part in (symbols.real, symbols.imag))
    quadrant = product("in,qn->iq", i * weights, q)
    return jnp.sqrt(jnp.concatenate([radius, (quadrant + quadrant.T)[np.triu_indices(len(i))]]) + 1e-5)


def _grid_fits(symbols: Array, weights: Array) -> Array:
    """How closely decisions on each grid can steer the taps, timing, gain and phase onto that grid."""
    place, echoes = jnp.cumsum(weights), delayed(symbols, _LAGS)
    slope = product("l,ln->n", np.array([(-1) ** lag / lag * (abs(lag) < 4) for lag in _LAGS], "c8"), echoes)
    basis = jnp.concatenate([echoes, bin_shares(place, _KNOTS) * symbols, ((place - 0.5) * slope)[None]])
    start = np.sqrt(_POWER)[:, None] * jnp.concatenate([symbols.real, symbols.imag])
    limits = np.stack([_OUTER, _INNER])[..., None]
    errors, comb = grid_fits(start, normalised(basis, weights), weights, limits, [1.4] * 8)
    fits = jnp.log(errors[np.array([0, 2, -1])] + 1e-2)
    return jnp.concatenate([fits.ravel(), comb, jnp.log(jnp.maximum(comb, 0) + 0.05)])
