"""Locks on to the carrier of a frame's symbols, and measures how well each constellation fits them."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.sig1024 import tables
from radmod_jax.classifiers.sig1024.symbol_likelihood import ORDERS, PROPER
from radmod_jax.dsp.arithmetic import bin_shares, direction, phasor, power, product, wrap
from radmod_jax.dsp.carrier import refined_peak
from radmod_jax.dsp.equaliser import delayed, grid_fits
from radmod_jax.xla.barriers import stored

_LAGS = [lag for lag in range(-2, 6) if lag]  # symbols
_STEPS = (1.8, 1.6, 1.4, 1.2, 1.0, 1.0)
# Of QPSK and the three QAMs. Without Q they are BPSK and PAM of 4, 6 and 8 levels.
_LIMITS = np.array([[1, 3, 5, 7], [1, 3, 3, 7]], np.float32)[..., None]
_REAL_POWERS, _POWERS = np.array([[1, 5, 35 / 3, 21], [2, 10, 20, 42]], np.float32)[..., None]


def locked(symbols: Array, weights: Array, is_real: Array, error_share: Array) -> tuple[Array, Array]:
    """The symbols turned upright by the likeliest constellation's line, and features of each one's."""
    radii, present = jnp.sqrt(power(symbols) + 1e-12), weights / weights.max()
    radial, line = tables.look_up(tables.line_table(PROPER, ORDERS), radii[None], error_share)[:, :, 0]
    fourth = (direction(symbols) ** 2) ** 2
    turns = jnp.stack([fourth ** (order // 4) for order in ORDERS])
    terms = stored(jnp.concatenate([line * turns, symbols[None] ** 2]) * present)
    spectra = stored(power(jnp.fft.fft(terms, 4 * len(symbols))))
    radial, tops = (radial * present).sum(-1), spectra.max(-1)
    scores = radial + jnp.sqrt(tops[:-1] + 1e-12)

    likeliest = jnp.where(np.array(ORDERS) == 4, scores, -1e9).argmax()
    row, order = jnp.where(is_real, len(PROPER), likeliest), jnp.where(is_real, 2, 4)
    frequency = wrap(refined_peak(spectra[row], spectra[row].argmax()) / spectra.shape[-1])
    time = np.arange(len(symbols), dtype=np.float32)
    phase = jnp.angle((terms[row] * phasor(-frequency * time)).sum() + 1e-9) / (2 * np.pi)
    contrasts = tops / (power(terms).sum(-1) + 1e-9)
    described = [
        *(jnp.arcsinh(each / 3) / 2 for each in (radial, scores, scores - scores.max())),
        jnp.log(contrasts + 1) - 2,
        3 * contrasts / present.sum(),
        4 * jnp.abs(frequency)[None],  # ½ for π/4-QPSK
        _histogram(radii, weights),
    ]
    return stored(symbols * phasor(-(frequency * time + phase) / order)), jnp.concatenate(described)


def fits(symbols: Array, weights: Array, is_real: Array) -> Array:
    """Features of upright symbols on each grid, once its decisions have set the taps, timing and phase."""
    count, echoes = len(symbols), delayed(symbols, _LAGS)
    place = 2 * product("n,nm->m", weights, np.triu(np.ones((count, count), np.float32))) - 1
    curves = jnp.stack([jnp.ones(count), 3**0.5 * place, 5**0.5 * (1.5 * place**2 - 0.5)])  # Legendre's
    slope = (echoes[1] - echoes[2] - (echoes[0] - echoes[3]) / 2) / 2.5**0.5
    basis = jnp.concatenate([echoes, curves * symbols, (curves[1] * slope)[None]])
    start = jnp.sqrt(jnp.where(is_real, _REAL_POWERS, _POWERS)) * jnp.concatenate(
        [symbols.real, symbols.imag]
    )
    limits = jnp.where(is_real, _LIMITS[0] * (np.arange(2 * count) < count), _LIMITS)
    errors, comb = grid_fits(start, basis, weights, limits, _STEPS)
    comb *= 1 + is_real
    described = [
        jnp.log(errors[:: len(_STEPS) - 1] + 1e-2).ravel() + 1,
        3 * comb,
        jnp.arcsinh(comb / jnp.sqrt((weights**2).sum())) / 2,
        *(_histogram(jnp.abs(part), weights) for part in (symbols.real, symbols.imag)),
    ]
    return jnp.concatenate(described)


def _histogram(values: Array, weights: Array) -> Array:
    return 4 * jnp.sqrt((bin_shares(values, np.linspace(0, 1.95, 14)) * weights).sum(-1) + 1e-3) - 1
