"""Fixed-size views of one cut-out, whatever its length and band.

The gains and offsets in these views bring their values near zero mean and unit spread. The trained weights
depend on every one of them.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from radmod_jax.classifiers.general.features import symbols, time_domain
from radmod_jax.classifiers.general.features.baseband import baseband
from radmod_jax.classifiers.general.features.discriminator import keying, tones
from radmod_jax.classifiers.general.features.equaliser import equalised
from radmod_jax.classifiers.general.features.lines import lines
from radmod_jax.dsp.estimators import Estimators
from radmod_jax.dsp.time_compression import compress_time, sweeps
from radmod_jax.waveforms.general.window import WINDOW
from radmod_jax.xla.barriers import stored


class Views(NamedTuple):
    """Shapes are for one signal."""

    waveform: Array  # [4096, 10]
    spectra: Array  # [1024, 14]
    outline: Array  # [512, 8]
    picture: Array  # [64, 64, 2]
    constellations: Array  # [4, 343]
    measures: Array  # [112]: FSK levels, then length, width, clocks and peaks
    filled: Array  # the share of `waveform` that the signal fills
    demodulated: Array | None = None  # what blind receivers make of it


@partial(jax.jit, static_argnames=("estimators", "demodulates"))
def views(iq: Array, length: Array, estimators: Estimators, demodulates: bool = False) -> Views:
    """The views of one signal that is zero past its length."""
    signal = stored(baseband(*_one_window(iq, length), estimators.band))
    found = lines(signal)
    linear, keyed = stored(symbols.symbol_times(signal, found, estimators.clock))
    scales = [signal.length / 1024, signal.width * 4, linear.rate / signal.width, keyed.rate / signal.width]
    scales += [linear.contrast / 20 + 0.1, keyed.contrast / 20 + 0.1]
    matched = stored(symbols.matched_symbols(signal, linear))
    demodulated = None
    if demodulates:
        receivers = equalised(matched, linear.weights), tones(signal), keying(signal)
        demodulated = jnp.concatenate(receivers)
    return Views(
        time_domain.waveform(signal),
        found.view,
        time_domain.outline(signal),
        time_domain.picture(signal),
        jax.vmap(lambda each: symbols.constellation(each, linear.weights, estimators.carrier))(matched),
        jnp.concatenate([symbols.tone_levels(signal, keyed), jnp.log(jnp.stack(scales)), found.peaks]),
        signal.length / WINDOW,
        demodulated,
    )


def _one_window(iq: Array, length: Array) -> tuple[Array, Array]:
    """A short signal padded, a long swept pulse compressed in time, or the middle of any other."""
    if len(iq) <= WINDOW:
        return jnp.pad(iq, (0, WINDOW - len(iq))), length
    middle = jax.lax.dynamic_slice_in_dim(iq, jnp.maximum(length - WINDOW, 0) // 2, WINDOW)
    swept = (length > WINDOW) & sweeps(iq, length)
    return jnp.where(swept, compress_time(iq, length, WINDOW), middle), jnp.minimum(length, WINDOW)
