"""Shifts in frequency that keep their phase over long signals, in float32."""

import jax.numpy as jnp
from jax import Array

from radmod_jax.dsp.arithmetic import phasor, wrap


def carrier_cycles(frequency: Array, samples: int) -> Array:
    """`frequency · k` less its whole cycles, for `k = 0..samples-1`, as exact at the end as at the start."""
    # A float32 product is a tenth of a radian off by k = 2²⁰; a 31-bit phase accumulator wraps exactly.
    step = jnp.round((frequency - jnp.round(frequency)) * 2.0**31).astype(jnp.int32)
    return (2 * step * jnp.arange(samples, dtype=jnp.int32)).astype(jnp.float32) * 2.0**-32


def mix_down(iq: Array, frequency: Array) -> Array:
    """Moves `frequency` to zero. Whole blocks are reduced first, so long signals keep their phase."""
    blocks = jnp.arange(-(-len(iq) // 256))[:, None]
    carrier = phasor(-wrap(256 * frequency) * blocks) * phasor(-frequency * jnp.arange(256))
    return iq * carrier.reshape(-1)[: len(iq)]


def phase_at(wave: Array, frequency: Array) -> Array:
    """In cycles, of what `wave` holds at that frequency."""
    return jnp.angle(mix_down(wave, frequency).sum()) / (2 * jnp.pi)
