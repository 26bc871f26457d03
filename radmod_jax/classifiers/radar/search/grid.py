"""The grid that a pulse is stretched over. Time is in pulse lengths from its middle."""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import power

WINDOW = 1.25  # pulse lengths, since its true ends may lie outside those that were found


@cache
def times(cells: int) -> np.ndarray:
    return ((np.arange(cells) + 0.5) / cells - 0.5).astype(np.float32) * np.float32(WINDOW)


def inside(values: Array) -> Array:
    """The part of `values[..., cells]` between the pulse's ends."""
    margin = values.shape[-1] // 10
    return values[..., margin:-margin]


def blocks(values: Array, count: int) -> Array:
    """The sums over equal parts of the last axis."""
    return values.reshape(*values.shape[:-1], count, -1).sum(-1)


def spectrum_of(values: Array) -> tuple[Array, np.ndarray]:
    """The power, finely enough to find a line, and its frequencies in cycles a pulse."""
    size = 2 * values.shape[-1]
    return power(jnp.fft.fft(values, size)), np.fft.fftfreq(size, 2 * WINDOW / size).astype(np.float32)


def pick(choices: np.ndarray | Array, scores: Array) -> Array:
    """The choice with the best score along the last axis."""
    return jnp.asarray(choices).at[scores.argmax(-1)].get(mode="promise_in_bounds")
