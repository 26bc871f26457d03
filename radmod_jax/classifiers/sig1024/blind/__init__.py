"""A receiver that is told nothing: it finds the band, the symbol clock, an echo and the carrier."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.sig1024.blind import acquisition, constellation, tones
from radmod_jax.classifiers.sig1024.blind.echo import without_echo
from radmod_jax.classifiers.sig1024.synchronisation import standard_phase
from radmod_jax.dsp.arithmetic import power
from radmod_jax.dsp.carrier import raised_cosine
from radmod_jax.dsp.resampling import interpolate

_INTERFERENCE = 0.015  # the share of the symbols' power that the search for an echo leaves between them


def describe(iq: Array, samples_per_symbol: int) -> Array:
    """One frame's features. Their gains and offsets only bring them near unit spread.

    Args:
      samples_per_symbol: what the other receiver assumes, for one feature that says whether that is so.
    """
    offset, iq = power(iq.mean()), acquisition.without_offset(standard_phase(iq))
    signal = acquisition.centred(iq)
    passed = raised_cosine(signal.frequencies / (1.3 * signal.width), 0.2)
    filtered = acquisition.upsampled(signal.spectrum * passed, 1)
    filtered *= jax.lax.rsqrt(power(filtered).mean() + 1e-12)
    is_real, carrier, lines = tones.lines(filtered, signal.width)

    rate, contrast = acquisition.symbol_rate(signal)
    samples, weights = acquisition.half_symbols(signal, rate, carrier)
    symbols, echo = without_echo(samples, weights, is_real)
    noise = 1.4 * rate * signal.noise / (1.001 - signal.noise)
    error_share = noise / (1 + noise) + _INTERFERENCE
    upright, rings = constellation.locked(symbols, weights, is_real, error_share)

    envelope, slip = power(filtered), (rate * samples_per_symbol - 1) * len(iq) / samples_per_symbol
    levels = [
        5 * signal.width,
        rate / signal.width,
        8 * rate,
        contrast / 20 + 0.01,
        10 * error_share,
        jnp.sqrt(10 * signal.noise + 1e-3),
        jnp.sqrt(signal.level / signal.noise / 50 + 1e-3),
        jnp.sqrt(100 * offset + 0.1),
        10 * jnp.abs(signal.centre) + 0.3,
        jnp.sqrt(jnp.abs(slip) + 0.03),
        4 * envelope.var() + 0.05,
        (envelope**3).mean() / 2 + 0.01,
        10 * envelope.reshape(16, -1).mean(-1).var() + 0.05,
        (power(signal.spectrum) * passed).max() / signal.level / 5 + 0.01,
        1 + 2 * is_real,
    ]
    shape = interpolate(signal.density, len(iq) * (0.5 + signal.width * np.linspace(-0.9, 0.9, 13)))
    described = [
        jnp.log(jnp.stack(levels)),
        jnp.log(shape / signal.level + 1e-3) / 2 + 1,
        lines,
        tones.dwellings(filtered, signal.width),
        echo,
        rings,
        constellation.fits(upright, weights, is_real),
    ]
    return jnp.clip(jnp.concatenate(described), -6, 6)
