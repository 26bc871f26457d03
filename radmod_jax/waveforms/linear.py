"""Linear modulations: symbols shaped by a raised-cosine pulse."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import sinc
from radmod_jax.xla.barriers import stored_on_cpu


def raised_cosine(t: Array, rolloff: Array | float) -> Array:
    """The raised-cosine pulse at `t` symbols from its peak."""
    # cos(πx) / (1 − 4x²) as a sum of two sincs, which has no 0/0.
    return sinc(t) * (jnp.pi / 4) * (sinc(rolloff * t + 0.5) + sinc(rolloff * t - 0.5))


def shape_pulses(symbols: Array, offsets: Array, rolloff: Array, span: int) -> Array:
    """Samples a train of pulses, each cut off `span` symbols from its peak.

    Args:
      symbols: `float32[blocks + 2 span + 1]`.
      offsets: `float32[phases]`, in symbols, each within (-1, 2).

    Returns:
      `float32[blocks, phases]`, where `[b, p]` lies `offsets[p]` after the peak of `symbols[b + span]`.
    """
    twice, rolloff = stored_on_cpu((jnp.tile(offsets, 2), rolloff))  # so that the pulse is vectorised
    taps = 2 * span + 2
    blocks = len(symbols) - taps + 1
    # Two blocks a row halve the copies of the symbols, and fill a CPU's vectors at 8 phases.
    peaks = np.arange(taps + 1)[:, None] - np.repeat([0, 1], len(offsets))
    t = twice + span - peaks
    pulse = jnp.where(jnp.abs(t) <= span, raised_cosine(t, rolloff), 0)
    window = partial(jax.lax.dynamic_slice_in_dim, slice_size=taps + 1, allow_negative_indices=False)
    neighbours = jax.vmap(window, (None, 0))(jnp.pad(symbols, (0, blocks % 2)), np.arange(0, blocks, 2))
    pairs = jnp.matmul(neighbours, pulse, precision=jax.lax.Precision.HIGHEST)
    return pairs.reshape(-1, len(offsets))[:blocks]
