"""The equalised symbols of one raised-cosine signal, at several timings."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product
from radmod_jax.dsp.carrier import floor_beyond, limited_snr, raised_cosine
from radmod_jax.dsp.mixers import carrier_cycles

_INTERFERENCE = 0.005  # the share of power that errors of timing and roll-off leave between symbols


class Equalised(NamedTuple):
    spectrum: Array  # complex64[2, symbols], the frequencies from 0 up and those one symbol rate lower
    snr: Array  # the energy of a symbol over the noise density
    noise: Array  # the noise density
    error_share: Array  # the share of the equalised symbols' power that is noise and interference
    timing: Array  # in symbols, from the line that the signal's power has at the symbol rate


def standard_phase(iq: Array) -> Array:
    """`iq` turned so that the result is the same whatever its carrier's phase was."""
    # A plain sum would be rounding error alone once a signal's mean has been removed.
    chirp = constant_phasor(np.arange(len(iq)) ** 2 / (2 * len(iq)))
    return iq * phasor(-jnp.angle((iq * chirp).sum()) / (2 * np.pi))


def equalise(iq: Array, carrier: Array, rolloff: Array, samples_per_symbol: int, gain: int = 1) -> Equalised:
    """Removes `carrier` and applies the linear equaliser of least mean square error.

    Args:
      gain: 2 where only the real part will be used, which halves the noise.
    """
    count = len(iq) // samples_per_symbol
    spectrum = jnp.fft.fft(iq * phasor(-carrier_cycles(carrier, len(iq)))) / np.sqrt(len(iq))
    noise = floor_beyond(power(spectrum), 0.9 / samples_per_symbol)

    pulse = raised_cosine(aliases(count), rolloff)
    matched = jnp.stack([spectrum[:count], spectrum[-count:]]) * pulse
    signal = (power(matched).sum() - noise * (pulse**2).sum()) / (pulse**4).sum()
    snr, noise = limited_snr(signal, noise, least=0.1)
    equaliser = 1 / ((pulse**2).sum(0) + 1 / (gain * snr))

    clock = (matched[0].conj() * matched[1] * equaliser).sum()
    error_share = equaliser.mean() / (gain * snr) + _INTERFERENCE
    return Equalised(matched * equaliser, gain * snr, noise, error_share, jnp.angle(clock) / (2 * np.pi))


def sample_symbols(equalised: Equalised, timings: Array | np.ndarray) -> Array:
    """`complex64[timings, symbols]`, taken `timings` symbols after the start and then once a symbol."""
    count = equalised.spectrum.shape[-1]
    upper, lower = equalised.spectrum[:, None] * phasor(timings[:, None] * aliases(count)[:, None])
    return jnp.fft.ifft(lower + upper) * np.sqrt(count)


def energy_weight(equalised: Equalised) -> Array:
    """The log likelihood of a timing for each unit of its symbols' energy, if they are Gaussian."""
    # Timing shows at the band's edge, where the folded spectrum is a little over ½.
    return (0.55 + 1 / equalised.snr) / equalised.noise


def remove_carrier(values: Array) -> Array:
    """The real symbols in `values[timings, symbols]`, whose phase drifts by well under a radian."""
    time = np.linspace(-1, 1, values.shape[-1], dtype=np.float32)
    slopes = np.linspace(-0.15, 0.15, 13, dtype=np.float32)  # cycles at the end of the frame
    squares = product("tk,ks->ts", values**2, constant_phasor(-2 * np.outer(time, slopes)))
    best = power(squares).sum(0).argmax()
    cycles = jnp.angle(squares[:, best, None]) / (4 * np.pi) + jnp.asarray(slopes)[best] * time
    return (values * phasor(-cycles)).real


def aliases(count: int) -> np.ndarray:
    """The pairs of frequencies, in symbol rates, that sampling once a symbol adds together."""
    return (np.arange(count) / count - np.array([[0], [1]])).astype(np.float32)
