"""The best test for each family of modulations at low SNR, searched over carrier and timing.

For a weak signal the log likelihood ratio is linear in the lag products `y(s) y*(t)` and `y(s) y(t)`,
weighted by the family's own moments. The unknown carrier phase turns the second sum into its magnitude.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.sig1024.cyclic_templates import FAMILIES, Template, template
from radmod_jax.dsp.arithmetic import constant_phasor, product, product_parts

_LAG_SYMBOLS = 2
_RUN = 16  # neighbouring carriers that share one value of the covariance's part, which varies slowly


class Search(NamedTuple):
    """One family's statistic, in standard deviations of noise. Timings divide one symbol evenly."""

    covariance: Array  # [timings, carriers / 16], the part from y(s) y*(t)
    total: Array  # [timings, carriers]


def searched_carriers(samples: int, max_carrier: float) -> np.ndarray:
    """The carriers tried, a quarter of a DFT bin apart."""
    half = _RUN * int(np.ceil((4 * max_carrier * samples + 1) / _RUN))
    return np.arange(-half, half) / (4 * samples)


def search_families(iq: Array, samples_per_symbol: int, max_carrier: float) -> dict[str, Search]:
    """Searches one signal of unit power, a whole number of symbols long, for each of `FAMILIES`."""
    samples, lags = len(iq), _LAG_SYMBOLS * samples_per_symbol
    carriers = searched_carriers(samples, max_carrier)
    folded = _folded_products(iq, lags, samples_per_symbol)
    derotation = constant_phasor(-np.outer(np.arange(lags), carriers.reshape(-1, _RUN).mean(1)))
    squares = _centred_products(iq, lags)

    searches = {}
    for family in FAMILIES:
        weights = template(family, samples_per_symbol, lags)
        covariance = product("td,df->tf", (weights.covariance * folded).sum(-1), derotation).real
        lines = _lines(squares, weights, len(carriers), samples_per_symbol)
        timings = np.arange(len(covariance)) / len(covariance)
        pseudo = product_parts("lf,tl->tf", lines, constant_phasor(np.outer(timings, weights.lines / 2)))
        total = jnp.repeat(covariance, _RUN, axis=1) + jnp.sqrt(pseudo[0] ** 2 + pseudo[1] ** 2 + 1e-12)
        searches[family] = Search(covariance, total)
    return searches


def _folded_products(iq: Array, lags: int, period: int) -> Array:
    """`[lags, period]`: sums of `y[n + lag] y*[n]` over the `n` of each remainder."""
    rows = iq.reshape(-1, period)
    padded = jnp.pad(rows, ((0, _LAG_SYMBOLS), (0, 0)))
    later = jnp.concatenate([padded[shift : shift + len(rows)] for shift in range(_LAG_SYMBOLS + 1)], 1)
    pairs = product("ks,kr->sr", later, rows.conj()) / np.sqrt(len(iq))
    remainders = np.arange(period)
    return pairs[np.arange(lags)[:, None] + remainders, remainders]


def _centred_products(iq: Array, lags: int) -> Array:
    """`[2, lags / 2, samples]`: `y(t + lag/2) y(t − lag/2)` for even lags at `t = n`, then odd at `n + ½`."""
    samples = len(iq)
    padded = jnp.pad(iq, lags) / samples**0.25

    def at(lag: int) -> Array:
        return padded[lags + (lag + 1) // 2 :][:samples] * padded[lags - lag // 2 :][:samples]

    return jnp.stack([at(lag) for parity in (0, 1) for lag in range(parity, lags, 2)]).reshape(2, -1, samples)


def _lines(squares: Array, weights: Template, carriers: int, samples_per_symbol: int) -> Array:
    """`[lines, carriers]`: each line's weighted lag products, summed at its frequency for each carrier."""
    samples = squares.shape[-1]
    # Lines at equal distances above and below twice the carrier have the same profile, so they share a DFT.
    _, firsts, profile_of_line = np.unique(abs(weights.lines), return_index=True, return_inverse=True)
    profiles = weights.profiles[firsts].reshape(len(firsts), -1, 2)
    filtered = (product("pde,edn->epn", profiles, part) for part in (squares.real, squares.imag))
    spectra = jnp.fft.fft(jax.lax.complex(*filtered), 2 * samples)

    def line(profile: int, half_rates: int) -> Array:
        bins = half_rates * (samples // samples_per_symbol) + np.arange(carriers) - carriers // 2
        even, odd = jnp.roll(spectra[:, profile], -bins[0], axis=1)[:, :carriers]
        return even + odd * constant_phasor(-bins / (4 * samples))

    return jnp.stack(list(map(line, profile_of_line, weights.lines)))
