"""The symbol clock, from the spectral line that symbols leave in a timing wave such as the envelope."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, product
from radmod_jax.dsp.carrier import refined_peak
from radmod_jax.dsp.mixers import phase_at

ClockMethod = Literal["mean", "geometric", "blocks"]

_BLOCK = 64  # bins


class Clock(NamedTuple):
    rate: Array  # symbols a sample
    timing: Array  # of the first symbol's centre, in symbols
    contrast: Array  # of the line that gave it


def estimate_clock(
    wave: Array,
    spectrum: Array,
    length: Array,
    prior: Callable[[np.ndarray], Any],
    reach: Array,
    method: ClockMethod,
) -> Clock:
    """From a real wave of zero mean that peaks once a symbol, and its periodogram.

    Args:
      length: the samples before the wave's padding.
      prior: a weight for each of an array of rates.
      reach, method: as in `line_contrast`. "blocks" also counts a line's second harmonic, which sharp edges
        make as strong, and refines the rate by phase, so its periodogram needs no padding.
    """
    bins = len(spectrum)
    contrast = line_contrast(spectrum, reach, method)
    if method == "blocks":
        contrast += jnp.minimum(jnp.pad(contrast[::2], (0, bins // 4)), 3 * contrast)
    score = contrast * prior(np.arange(bins // 2, dtype=np.float32) / bins)
    peak = jnp.maximum(score.argmax(), 1)
    if method != "blocks":
        rate = refined_peak(spectrum, peak) / bins
        return Clock(rate, -phase_at(wave, rate) % 1, contrast[peak])
    time = np.arange(len(wave), dtype=np.float32)
    mixed = wave * phasor(-peak / bins * time)
    first = (mixed * (time < length / 2)).sum()
    second = mixed.sum() - first
    slip = jnp.angle(second * first.conj()) / (2 * jnp.pi)  # from one half to the other
    phase = jnp.angle(first + second * phasor(-slip)) / (2 * jnp.pi) - slip / 2
    return Clock(jnp.maximum(peak / bins + 2 * slip / length, 1 / bins), -phase % 1, score.max())


def line_contrast(spectrum: Any, reach: Any, method: ClockMethod) -> Any:
    """Each bin of the first half over its surroundings, which lie within `reach` cycles a sample.

    Their level is the "mean", or the "geometric" mean, which lines barely raise. Both run on NumPy arrays
    too. "blocks" is a geometric mean over about 100 bins, taken only four times a block.
    """
    xp, bins = spectrum.__array_namespace__(), len(spectrum)
    lines = spectrum[: bins // 2]
    if method == "blocks":
        blocks = jnp.log(lines).reshape(-1, _BLOCK).mean(-1)
        distance = (np.arange(4 * len(blocks)) + 0.5) / 4 - (np.arange(len(blocks))[:, None] + 0.5)
        weights = np.exp(-0.5 * (distance / 0.75) ** 2)
        level = jnp.exp(product("b,bq->q", blocks, (weights / weights.sum(0)).astype(np.float32)))
        return lines / jnp.repeat(level, _BLOCK // 4)
    running = xp.pad(xp.cumsum(spectrum if method == "mean" else xp.log(spectrum + 1e-30)), (1, 0))
    places, reach = xp.arange(bins // 2), xp.clip(reach * bins, 16, bins // 4).astype(xp.int32)
    total = running[places + reach] - running[xp.maximum(places - reach, 0)]
    if method == "mean":
        return lines / (total / (2 * reach) + 1e-5 * running[-1] / bins + 1e-12)
    level = xp.exp(total / (reach + xp.minimum(places, reach)) + np.euler_gamma)
    return lines / xp.maximum(level, 1e-7 * spectrum.max())
