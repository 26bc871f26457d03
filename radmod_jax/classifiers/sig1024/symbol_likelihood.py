"""The likelihood of each constellation given an equalised signal, over that of Gaussian symbols.

A symbol's log likelihood is a Fourier series in its phase. Summed over the frame at every carrier offset,
each term is one DFT, so timing, carrier and phase can be integrated out instead of estimated.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.sig1024 import tables
from radmod_jax.classifiers.sig1024.synchronisation import (
    Equalised,
    energy_weight,
    remove_carrier,
    sample_symbols,
)
from radmod_jax.dsp.arithmetic import bin_shares, constant_phasor, direction, power, product, product_parts

REAL = ("BPSK", "4PAM", "8PAM")
QAM = ("16QAM", "32QAM", "64QAM")
PROPER = ("QPSK", "8PSK", *QAM)
ORDERS = (4, 8, 4, 4, 4)  # the first harmonic of each of PROPER

# The timings tried, in symbols from the estimate. They lie closest where a strong signal needs it.
_OFFSETS = np.array([-0.16, -0.07, 0, 0.07, 0.16, 0.3, 0.5, -0.3], np.float32)
_WIDTHS = (np.roll(_OFFSETS, -1) - np.roll(_OFFSETS, 1)) % 1 / 2
_NEAREST = slice(5)  # the offsets within 0.16 symbols
_PADDING = 4  # carriers tried in each bin of a DFT
_TINY = 1e-12


def real_evidence(equalised: Equalised) -> dict[str, Array]:
    """For each of `REAL`, given a signal whose carrier is all but removed."""
    symbols = sample_symbols(equalised, (equalised.timing + _OFFSETS) % 1)
    powers = remove_carrier(symbols) ** 2
    prior = _timing_prior(powers, equalised)
    radii = _radii(powers, powers.mean(-1, keepdims=True))
    ratios = tables.look_up(tables.real_table(REAL), radii, equalised.error_share)[0].sum(-1)
    return {
        "marginal": jax.nn.logsumexp(ratios + prior, -1),
        "best": ratios.max(-1),
        "histogram": _histogram(radii[prior.argmax()]),
    }


def proper_evidence(equalised: Equalised, drift: Array) -> dict[str, Array]:
    """For each of `PROPER` by its first harmonic, and for each of `QAM` by its whole series too.

    Args:
      drift: the standard deviation of the carrier that remains, in cycles a symbol.
    """
    symbols = sample_symbols(equalised, (equalised.timing + _OFFSETS) % 1)
    powers, count = power(symbols), symbols.shape[-1]
    prior = _timing_prior(powers, equalised)
    radii = _radii(powers, powers.mean(-1, keepdims=True))
    rotations = _harmonics(symbols, 4, 5)

    series = tables.look_up(tables.line_table(PROPER, ORDERS), radii, equalised.error_share)
    terms = series[1] * rotations[np.array(ORDERS) // 4 - 1]
    lines = jnp.sqrt(power(jnp.fft.fft(terms, _PADDING * count)) + _TINY)
    offsets = (np.fft.fftfreq(_PADDING * count) / np.array(ORDERS)[:, None]).astype(np.float32)
    radial = series[0].sum(-1) + prior
    # exp(x) / sqrt(1 + 2πx) is near the Bessel function I0(x), which is the mean over the phase.
    surface = lines + radial[..., None] + _carrier_prior(offsets, drift)[:, None]
    top = surface.max((1, 2))
    mass = (jnp.exp(surface - top[:, None, None]) * jax.lax.rsqrt(1 + 2 * np.pi * lines)).sum((1, 2))

    # Higher harmonics matter only where the signal is strong, and so its timing and carrier are near.
    series = tables.look_up(
        tables.full_table(QAM, len(rotations) + 1), radii[_NEAREST], equalised.error_share
    )
    full = _integrate(
        constant=series[0].sum(-1) + prior[_NEAREST],
        terms=series[1:] * rotations[:, None, _NEAREST],
        cycles=4 * np.linspace(-0.5, 0.5, count, endpoint=False),
        bins=np.arange(-48, 48) / 14,
        drift=drift * count,
        phases=16,
    )
    return {
        "marginal": top + jnp.log(mass),
        "best": top,
        "full": full,
        "histogram": _histogram(radii[prior.argmax()]),
    }


def staggered_evidence(equalised: Equalised, drift: Array) -> Array:
    """For OQPSK: binary symbols on I and Q by turns, half a symbol apart."""
    symbols = sample_symbols(equalised, np.arange(8, dtype=np.float32) / 8)
    powers, count = power(symbols), symbols.shape[-1]
    expected = equalised.snr * equalised.noise * (1 - equalised.error_share)
    coefficients = tables.look_up(tables.branch_table(4), _radii(powers, expected), equalised.error_share)[
        :, 0
    ]
    energy = energy_weight(equalised) * powers
    gaussian = jax.nn.logsumexp(energy.sum(-1)) - np.log(8)
    squared_cosine = np.array([0.5, 0.5, 0, 0], np.float32)  # as harmonics 0, 2, 4 and 6
    coefficients += energy * squared_cosine[:, None, None]

    # Half a symbol later is a quarter turn further, so there are four timings to try.
    terms = coefficients[1:] * _harmonics(symbols, 2, 3)
    on_q = np.array([-1, 1, -1], np.float32)[:, None, None]
    time = np.linspace(-0.5, 0.5, count, endpoint=False)
    return _integrate(
        constant=coefficients[0].sum(-1).reshape(1, 2, 4).sum(1) - np.log(4) - gaussian,
        terms=jnp.concatenate([terms[:, :4], on_q * terms[:, 4:]], -1)[:, None],
        cycles=2 * np.concatenate([time, time + 0.5 / count]),
        bins=np.arange(-80, 80) / 8,
        drift=drift * count,
        phases=12,
    )


def _integrate(
    constant: Array, terms: Array, cycles: np.ndarray, bins: np.ndarray, drift: Array, phases: int
) -> Array:
    """`[n]`: the log of the likelihood summed over timings and averaged over carriers and phases.

    Args:
      constant: `[n, timings]`, harmonic 0.
      terms: `[harmonics, n, timings, symbols]`, at multiples 1, 2... of the first harmonic.
      cycles: how far the first harmonic turns at each symbol, for a carrier of one cycle a frame.
      bins: the carriers to try, in cycles a frame like `drift`.
    """
    multiples = np.arange(1, len(terms) + 1)
    sums = product_parts(
        "hntk,hkf->hntf", terms, constant_phasor(-np.multiply.outer(multiples, np.outer(cycles, bins)))
    )
    rotation = constant_phasor(np.outer(multiples, np.arange(phases) / phases))
    surface = product(
        "hntf,hp->ntfp",
        sums.reshape(-1, *sums.shape[2:]),
        np.concatenate([rotation.real, rotation.imag]),
    )
    prior = constant[..., None] + _carrier_prior(bins.astype(np.float32), drift) - np.log(phases)
    return jax.nn.logsumexp(surface + prior[..., None], (1, 2, 3))


def _harmonics(symbols: Array, first: int, count: int) -> Array:
    """`[count, ...]`: the symbols' unit phasors to the powers `first`, `2 first`..."""
    powers = [direction(symbols) ** first]
    while len(powers) < count:
        powers.append(powers[-1] * powers[0])
    return jnp.stack(powers)


def _timing_prior(powers: Array, equalised: Equalised) -> Array:
    return jax.nn.log_softmax(powers.sum(-1) * energy_weight(equalised) + np.log(_WIDTHS))


def _carrier_prior(offsets: np.ndarray, drift: Array) -> Array:
    return jax.nn.log_softmax(-4 * jnp.log1p((offsets / drift) ** 2 / 7))  # Student's t


def _radii(powers: Array, unit: Array) -> Array:
    return jnp.sqrt(powers / (unit + _TINY) + _TINY)


def _histogram(radii: Array) -> Array:
    return bin_shares(radii, tables.RADII[:-2:2]).mean(-1)
