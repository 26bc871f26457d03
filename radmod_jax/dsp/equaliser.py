"""An equaliser that is steered by its own decisions, on several grids of symbols at once."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, product
from radmod_jax.xla.barriers import stored


def delayed(symbols: Array, lags: Sequence[int]) -> Array:
    """`[lags, symbols]`, for ascending lags that begin below 0 and end above it."""
    padded = jnp.pad(symbols, (lags[-1], -lags[0]))
    return jnp.stack([padded[lags[-1] - lag :][: len(symbols)] for lag in lags])


def grid_fits(
    points: Array, basis: Array, weights: Array, limits: Array | np.ndarray, steps: Sequence[float]
) -> tuple[Array, Array]:
    """How closely decisions can steer symbols onto each grid of odd integers.

    Args:
      points: `[grids, 2 symbols]`, all of I and then all of Q, scaled to each grid.
      basis: `complex64[terms, symbols]`, what may be added to them. Each has about unit power.
      limits: `[2, grids, 1 or 2 symbols]`, the outermost level, and the outermost of a cross's corner.
      steps: the size of each. 1 is Newton's if the terms are orthogonal and the decisions right.

    Returns:
      The mean square error before each step, `[steps, grids]`, and for each grid a figure that is 1 if the
      symbols end on it and 0 if they are spread evenly.
    """
    # Real products are faster.
    parts = stored(jnp.block([[basis.real, basis.imag], [-basis.imag, basis.real]]))
    shares = jnp.tile(weights, 2)

    def steered(points: Array, step: Array) -> tuple[Array, Array]:
        other = jnp.abs(jnp.roll(points, len(weights), -1))
        limit = jnp.where(other > jnp.abs(points), limits[1], limits[0])
        error = jnp.clip(2 * jnp.floor(points / 2) + 1, -limit, limit) - points
        taps = product("gn,bn->gb", error * shares, parts)
        return points + step * product("gb,bn->gn", taps, parts), (error**2 * shares).sum(-1)

    points, errors = jax.lax.scan(steered, points, jnp.array(steps, jnp.float32))
    return errors, -(phasor(points / 2).real * shares * (limits[0] > 0)).sum(-1) / 2
