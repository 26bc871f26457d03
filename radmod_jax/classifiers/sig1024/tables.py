"""One symbol's log likelihood under a constellation, over that under a Gaussian of the same power.

Each table is `float32[error shares, constellations, harmonics, radii]`: a cosine series in its phase.
Symbols have unit power, of which the error share is noise.
"""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import i0e, i1e

from radmod_jax.dsp.arithmetic import bin_shares, product
from radmod_jax.waveforms.constellations import CONSTELLATIONS

RADII = np.linspace(0, 2.6, 27, dtype=np.float32)
LOG_SHARES = np.linspace(np.log(0.015), np.log(0.95), 24, dtype=np.float32)

_OUTLIERS = 2e-3  # the share of symbols taken to be Gaussian, as those at a frame's ends may be
_ANGLES = (np.arange(24) + 0.5) / 24  # of the angle over which a constellation mirrors itself


def look_up(table: np.ndarray, radii: Array, error_share: Array) -> Array:
    """`[harmonics, n, timings, symbols]`: a table's values at one noise level and each radius."""
    series = product("s,snhr->hnr", bin_shares(jnp.log(error_share), LOG_SHARES), table)
    return product("hnr,rtk->hntk", series, bin_shares(radii, RADII))


def _ratio(received: np.ndarray, name: str, dimensions: int) -> np.ndarray:
    """`[shares, ...]`: the likelihood ratio of real (1 dimension) or complex (2) symbols."""
    share = np.exp(LOG_SHARES).reshape(-1, 1, 1, 1)
    distance = np.abs(received[..., None] - np.sqrt(1 - share) * CONSTELLATIONS[name]) ** 2
    exponent = np.abs(received[..., None]) ** 2 - distance / share - np.log(share)
    return _OUTLIERS + (1 - _OUTLIERS) * np.exp(dimensions / 2 * exponent).mean(-1)


@cache
def _around(name: str) -> np.ndarray:
    return _ratio(RADII[:, None] * np.exp(0.25j * np.pi * _ANGLES), name, 2)


def _cosine_series(values: np.ndarray, terms: int) -> np.ndarray:
    basis = np.cos(np.pi * np.outer(np.arange(terms), _ANGLES)) * np.where(np.arange(terms), 2, 1)[:, None]
    return (basis @ values.swapaxes(-1, -2) / len(_ANGLES)).astype(np.float32)


@cache
def real_table(names: tuple[str, ...]) -> np.ndarray:
    """For real symbols, which have only harmonic 0."""
    ratios = np.stack([_ratio(RADII[:, None], name, 1) for name in names], 1)
    return np.log(ratios).swapaxes(-1, -2).astype(np.float32)


@cache
def branch_table(terms: int) -> np.ndarray:
    """Harmonics 0, 2, 4... for a symbol whose real part is binary and whose imaginary part is free."""
    in_phase = np.sqrt(2) * RADII[:, None] * np.cos(np.pi / 2 * _ANGLES)
    return _cosine_series(np.log(_ratio(in_phase, "BPSK", 1)), terms)[:, None]


@cache
def full_table(names: tuple[str, ...], terms: int) -> np.ndarray:
    """Harmonics 0, 4, 8..."""
    return _cosine_series(np.log(np.stack([_around(name) for name in names], 1)), terms)


@cache
def line_table(names: tuple[str, ...], orders: tuple[int, ...]) -> np.ndarray:
    """Harmonics 0 and each constellation's order, of the nearest density that has no others.

    Cutting the full series short would leave no density at all. Here the radius keeps its distribution, and
    the phase at each radius follows von Mises's with the same moment.
    """
    concentrations = np.linspace(-30, 30, 1201)
    tables = []
    for name, order in zip(names, orders, strict=True):
        series = _cosine_series(_around(name), order // 4 + 1)
        radial, moment = series[:, 0], series[:, -1] / (2 * series[:, 0])
        line = np.interp(moment, i1e(concentrations) / i0e(concentrations), concentrations)
        tables.append(np.stack([np.log(radial / i0e(line)) - np.abs(line), line], 1))
    return np.stack(tables, 1).astype(np.float32)
