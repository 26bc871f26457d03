"""Reading a sequence between its samples."""

import jax.numpy as jnp
from jax import Array


def cubic(values: Array, position: Array) -> Array:
    """Lagrange interpolation of a periodic sequence. Errors stay under −40 dB up to 1/8 cycle a sample."""
    whole = jnp.floor(position)
    x = position - whole
    taps = (whole.astype(jnp.int32)[..., None] + jnp.arange(-1, 3)) % len(values)
    a, b, c, d = jnp.moveaxis(values.at[taps].get(mode="promise_in_bounds"), -1, 0)
    return (x + 1) * (x - 2) / 2 * (b * (x - 1) - c * x) + x * (x - 1) / 6 * (d * (x + 1) - a * (x - 2))


def interpolate(values: Array, positions: Array) -> Array:
    """`values[..., n]` at fractional positions along the last axis, linearly, and constant past the ends."""
    positions = jnp.clip(positions, 0, values.shape[-1] - 1)
    below = jnp.minimum(positions.astype(jnp.int32), values.shape[-1] - 2)
    fraction = positions - below
    return values[..., below] * (1 - fraction) + values[..., below + 1] * fraction


def running_sum(values: Array) -> Array:
    """The sums of the first 0, 1, ... `len(values)` values."""
    return jnp.pad(jnp.cumsum(values), (1, 0))


def cell_sums(running: Array, start: Array | float, step: Array, cells: int) -> Array:
    """From a `running_sum`, the sums over `cells` spans of `step` samples each. Both may be fractional."""
    edges = interpolate(running, start + step * jnp.arange(cells + 1))
    return edges[1:] - edges[:-1]
