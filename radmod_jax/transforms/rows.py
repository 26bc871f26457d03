"""Images whose rows are overlapping stretches of the signal: the rearrangement and the STFT."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import fast_angle, power, product
from radmod_jax.transforms.arguments import check_size, checked, over_leading_axes
from radmod_jax.xla.barriers import stored_on_cpu
from radmod_jax.xla.chunking import in_chunks, values_in_hand

Count = TypeVar("Count", int, Array)

_SILENT = 1e-36  # a lower power counts as zero, where amplitude and phase have no gradient


def rearrange(iq: ArrayLike, size: int = 224, lengths: ArrayLike | None = None) -> Array:
    """The signal rearrangement of `iq[..., samples]`, as `float32[..., size, size, 3]`.

    Each row is `size` consecutive values of `polar_sequences`; `row_layout` places the rows.
    """
    check_size(size)
    return _rearrange(*checked(iq, lengths), size=size)


def stft_image(iq: ArrayLike, size: int = 224, lengths: ArrayLike | None = None) -> Array:
    """The short-time Fourier transform of `iq[..., samples]`, as `float32[..., time, frequency, 3]`.

    The channels are the real part, the imaginary part and the magnitude; `row_layout` places the rows.
    """
    check_size(size)
    return _stft_image(*checked(iq, lengths), size=size)


def row_layout(samples: Count, size: int) -> tuple[Count, Count]:
    """`(hop, pool)`: frames of `size` samples start `hop` apart, and a row is the mean of `pool` frames.

    Both are the least that cover the signal without gaps. `pool` is 1 up to `size²` samples.
    """
    pool = -(-samples // size**2)
    gaps = size * pool - 1
    hop = -((size - samples) // (gaps + (gaps == 0)))
    return hop + (1 - hop) * (hop < 1), pool


def polar_sequences(iq: Array, lengths: Array | None) -> Array:
    """`[signals, samples, 3]`: amplitude, phase, and the phase step to the next sample in (-π, π]."""
    audible = jnp.where(power(iq) < _SILENT, 1, iq)
    phase = fast_angle(audible.real, audible.imag)
    step = jnp.roll(phase, -1, -1) - phase
    step += jnp.where(step <= -np.pi, 2 * np.pi, 0) - jnp.where(step > np.pi, 2 * np.pi, 0)
    last = iq.shape[-1] - 1 if lengths is None else lengths[:, None] - 1
    return jnp.stack([_magnitude(iq), phase, jnp.where(jnp.arange(iq.shape[-1]) < last, step, 0)], -1)


def continued(values: Array, lengths: Array | None, total: int) -> Array:
    """Each of `values[signals, samples, ...]`, started again at its end until it is `total` long."""
    if lengths is None:
        samples = values.shape[1]
        return jnp.concatenate([values[:, :total], values[:, np.arange(samples, total) % samples]], 1)
    return jax.vmap(lambda signal, length: signal[jnp.arange(total) % length])(values, lengths)


def frames_at(values: Array, starts: Array, length: int) -> Array:
    """`[signals, frames, length, ...]` from `values[signals, samples, ...]` at `starts[signals, frames]`."""
    channels = math.prod(values.shape[2:])  # flattened, a frame is one contiguous copy
    frame = partial(jax.lax.dynamic_slice_in_dim, slice_size=length * channels, allow_negative_indices=False)
    frames = jax.vmap(jax.vmap(frame, (None, 0)))(
        stored_on_cpu(values).reshape(len(values), -1), starts * channels
    )
    return frames.reshape(*starts.shape, length, *values.shape[2:])


def hamming(size: int) -> np.ndarray:
    """The periodic Hamming window."""
    return np.hamming(size + 1)[:-1]


@over_leading_axes
def _rearrange(iq: Array, lengths: Array | None, size: int) -> Array:
    return _rows(polar_sequences(iq, lengths), lengths, size, lambda frames: frames)


@over_leading_axes
def _stft_image(iq: Array, lengths: Array | None, size: int) -> Array:
    # Modulating the window makes the frequencies come out ascending.
    window = hamming(size) * np.exp(2j * np.pi * (size // 2) * np.arange(size) / size)

    def channels(frames: Array) -> Array:
        spectra = jnp.fft.fft(frames * window.astype(np.complex64))
        return jnp.stack([spectra.real, spectra.imag, _magnitude(spectra)], -1)

    def images(iq: Array, lengths: Array | None) -> Array:
        return _rows(iq, lengths, size, channels)

    return in_chunks(images, 3 * max(size**2, iq.shape[-1]), iq, lengths)


def _rows(values: Array, lengths: Array | None, size: int, channels: Callable[[Array], Array]) -> Array:
    signals, samples = values.shape[:2]
    longest_hop, most = row_layout(samples, size)
    values = continued(values, lengths, (size - 1) * longest_hop + size if most == 1 else most * size**2)
    hop, pool = row_layout(
        jnp.full((signals, 1, 1), samples) if lengths is None else lengths[:, None, None], size
    )
    member = jnp.arange(most)
    starts = hop * (pool * jnp.arange(size)[:, None] + jnp.minimum(member, pool - 1))
    if most == 1:
        return channels(frames_at(values, starts[..., 0], size))
    shares = ((member < pool) / pool).reshape(signals, most)

    def row(starts: Array) -> Array:
        frames = channels(frames_at(values, starts, size)).reshape(signals, most, -1)
        return product("bm,bmv->bv", shares, frames).reshape(signals, size, 3)

    at_once = max(values_in_hand() // (3 * signals * most * size), 1)
    return jax.lax.map(row, starts.swapaxes(0, 1), batch_size=min(at_once, size)).swapaxes(0, 1)


def _magnitude(iq: Array) -> Array:
    squared = power(iq)
    return jnp.where(squared < _SILENT, 0, jnp.sqrt(jnp.maximum(squared, _SILENT)))
