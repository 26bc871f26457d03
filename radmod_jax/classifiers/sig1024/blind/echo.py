"""Takes the symbols of a linear signal, without its strongest echo.

A hundred symbols are too few to set a dozen taps blindly. One echo has only a gain and a delay, so the taps
that the symbols suggest are fitted to an echo at each delay, and the fits are averaged by likelihood.
"""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.sig1024.blind.acquisition import SYMBOLS
from radmod_jax.classifiers.sig1024.synchronisation import aliases
from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product, product_parts
from radmod_jax.xla.barriers import stored

_DELAYS = np.r_[0.2:3:0.14, 3:12:0.25]  # symbols
_LAGS = np.r_[-3:0, 1:14]
_FREQUENCIES = aliases(SYMBOLS)
_EDGES = np.exp(-(((np.abs(_FREQUENCIES) - 0.52) / 0.2) ** 2))  # what a root-raised cosine has in excess
_SPREADS = np.array([0.25, 0.25, 0.25, 0.04])  # of the echo's two parts, of that excess, and of the timing
_TYPICAL_COUNT = 128  # symbols, for which the parts of a tap have a variance of 1/256
_NO_ECHO = 0.3  # its prior probability
_ROUNDS = 3


def without_echo(samples: Array, weights: Array, is_real: Array) -> tuple[Array, Array]:
    """From two samples a symbol, the symbols at unit power, and features of what was undone."""
    responses, atoms, covariance = _models()
    spectrum, count = jnp.fft.fft(samples).reshape(2, -1), 1 / (weights**2).sum()
    prior = np.r_[_NO_ECHO, (1 - _NO_ECHO) * np.gradient(_DELAYS) / (1 + _DELAYS) ** 2]
    prior = (np.log(prior) + np.linalg.slogdet(covariance)[1] / 2).astype(np.float32)
    matched = 2 * _TYPICAL_COUNT * atoms

    def equalised(fit: Array) -> Array:
        echo = product_parts("d,dak->ak", jax.lax.complex(fit[:, 0], fit[:, 1]), responses)
        response = jax.lax.complex(1 + echo[0], echo[1]) * (1 + fit[:, 2].sum() * _EDGES)
        flat = stored(spectrum * response.conj() / (power(response) + 0.01))
        timing = jnp.angle((flat[0].conj() * flat[1] * _EDGES[0] ** 2).sum() + 1e-9) / (2 * np.pi)
        symbols = jnp.fft.ifft((flat[0] + flat[1] * phasor(-timing)) * phasor(timing * _FREQUENCIES[0]))
        return symbols * jax.lax.rsqrt((power(symbols) * weights).sum() + 1e-12)

    def refit(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        fit, symbols = state[0], equalised(state[0])
        taps = _taps(symbols, weights, is_real) + product("dp,dpt->t", fit[:, :3], atoms[:, :3])
        matches, best = product("t,xdpt->xdp", taps, np.stack([matched, covariance @ matched]))
        chances = jax.nn.softmax((matches * best).sum(-1) / 2 * count / _TYPICAL_COUNT + prior)
        moments = jnp.stack([(power(symbols) ** 2 * weights).sum(), chances[0], chances.max()])
        return (best * chances[:, None], symbols), moments

    start = jnp.zeros(atoms.shape[:2]), jnp.zeros(SYMBOLS, jnp.complex64)
    (fit, symbols), moments = jax.lax.scan(refit, start, length=_ROUNDS + 1)
    gain = jnp.sqrt(fit[:, 0] ** 2 + fit[:, 1] ** 2 + 1e-12).sum()
    described = [4 * (moments[::_ROUNDS, 0] - 1.5), moments[-1, 1:], 4 * jnp.stack([gain, fit[:, 2].sum()])]
    return symbols, jnp.concatenate(described)


def _taps(symbols: Array, weights: Array, is_real: Array) -> Array:
    """Each symbol's share in its neighbours: by the constant modulus algorithm, and by their correlation."""
    kurtosis = (power(symbols) ** 2 * weights).sum()
    proper = (power(symbols) - kurtosis) * symbols / jnp.maximum(2 - kurtosis, 0.55)
    turn = phasor(jnp.angle((symbols**2 * weights).sum() + 1e-9) / (4 * np.pi))
    upright = symbols * turn.conj()
    along = (upright.real**2 - kurtosis) * upright.real / jnp.maximum(3 - kurtosis, 1.1)
    error = jnp.where(is_real, jax.lax.complex(along, upright.imag) * turn, proper)
    spectra = jnp.fft.fft(stored(jnp.stack([error * weights, symbols * weights, symbols])))
    turns = constant_phasor(np.outer(_FREQUENCIES[0], _LAGS)) / SYMBOLS
    taps = product_parts("ek,kl->el", stored(spectra[:2] * spectra[2].conj()), turns)
    return (taps * np.stack([_LAGS != 0, _LAGS > 0])).ravel()


@cache
def _models() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For no echo and for each delay: its response, the `_taps` of each parameter, and their covariance."""
    responses = constant_phasor(-np.multiply.outer(np.r_[0, _DELAYS], _FREQUENCIES))
    responses[0] = 0
    changes = np.stack(np.broadcast_arrays(responses, 1j * responses, _EDGES, 2j * np.pi * _FREQUENCIES), 1)
    pulse = 0.5 - 0.5 * np.sin(np.pi * np.clip((np.abs(_FREQUENCIES) - 0.5) / 0.45, -0.5, 0.5))
    taps = np.fft.ifft((changes * pulse).sum(-2))
    both = np.concatenate([taps[..., _LAGS], (taps[..., _LAGS] + taps[..., -_LAGS].conj()) * (_LAGS > 0)], -1)
    atoms = np.concatenate([both.real, both.imag], -1)
    covariance = np.linalg.inv(2 * _TYPICAL_COUNT * atoms @ atoms.mT + np.diag(_SPREADS**-2))
    return responses, atoms.astype(np.float32), covariance.astype(np.float32)
