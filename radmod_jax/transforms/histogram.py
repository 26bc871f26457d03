"""The constellation image: a histogram of the samples in the complex plane."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import unit_power, within
from radmod_jax.transforms.arguments import check_size, checked, over_leading_axes

RMS_SPAN = 3.0  # both axes run over plus and minus this many times the signal's RMS


def constellation(iq: ArrayLike, size: int = 224, lengths: ArrayLike | None = None) -> Array:
    """The sample counts of `iq[..., samples]`, as `float32[..., Q, I, 3]` with three equal channels."""
    check_size(size)
    return sample_counts(*checked(iq, lengths), size=size, channels=3)


@over_leading_axes
def sample_counts(iq: Array, lengths: Array | None, size: int, channels: int) -> Array:
    """`constellation`, on any number of equal channels."""
    signals, samples = iq.shape
    lengths = jnp.full(signals, samples) if lengths is None else lengths
    iq = unit_power(iq, lengths)
    counted = within(samples, lengths) & (jnp.abs(iq.real) <= RMS_SPAN) & (jnp.abs(iq.imag) <= RMS_SPAN)

    def cell(part: Array) -> Array:
        return jnp.clip(jnp.floor((part + RMS_SPAN) * (size / (2 * RMS_SPAN))), 0, size - 1).astype(int)

    def count(pixels: Array, counted: Array) -> Array:
        empty = jnp.zeros((size**2, channels), jnp.float32)
        return empty.at[pixels].add(counted[:, None], wrap_negative_indices=False)

    counts = jax.vmap(count)(cell(iq.imag) * size + cell(iq.real), counted.astype(jnp.float32))
    return counts.reshape(signals, size, size, channels)
