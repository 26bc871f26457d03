"""The checks and the batch flattening that the image transforms share."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.errors import require
from radmod_jax.xla.tracing import flattened, traced

MAX_SIZE = 2048
MAX_SAMPLES = 2**24  # float32 counts samples exactly up to here


def check_size(size: int, limit: int = MAX_SIZE, name: str = "size") -> None:
    """Refuses an image side, or another count, that is not a whole number from 1 to `limit`."""
    require(
        isinstance(size, int | np.integer) and 1 <= size <= limit,
        f"{name} = {size} must be a whole number from 1 to {limit}",
    )


def checked(iq: ArrayLike, lengths: ArrayLike | None) -> tuple[Array, Array | None]:
    """`iq[..., samples]` and its `lengths` as arrays, or a refusal."""
    signals = as_array(iq, np.complex64)
    require(
        signals.ndim >= 1 and signals.size > 0,
        f"iq has shape {signals.shape}: give at least one sample, as [..., samples]",
    )
    samples = signals.shape[-1]
    require(
        signals.ndim == 1 or samples != 2 or np.iscomplexobj(iq),
        f"iq is real with shape {signals.shape}, as if I and Q were its last axis: "
        "pass iq[..., 0] + 1j * iq[..., 1]",
    )
    require(samples <= MAX_SAMPLES, f"iq has {samples} samples: cut it into parts of at most {MAX_SAMPLES}")
    if lengths is None:
        return signals, None
    if not traced(lengths):
        known = np.asarray(lengths)
        require(
            ((known >= 1) & (known <= samples) & (known % 1 == 0)).all(),
            f"lengths must be whole numbers from 1 to {samples}, the samples in iq",
        )
    return signals, per_signal(lengths, np.int32, signals, "lengths")


def per_signal(values: ArrayLike, dtype: type, iq: Array, name: str) -> Array:
    """`values`, which must be given once or for each signal."""
    array, leading = as_array(values, dtype), iq.shape[:-1]
    require(
        array.shape in ((), leading),
        f"{name} has shape {array.shape}: give one value, or one for each signal with shape {leading}",
    )
    return array


def as_array(values: ArrayLike, dtype: type) -> Any:
    """A NumPy array stays on the host, since a jitted call moves it faster than `jnp.asarray` does.

    It is copied, because JAX may read it after the call has returned and the caller has refilled it.
    """
    if isinstance(values, np.ndarray):
        return np.array(values, dtype)
    return values if isinstance(values, Array) and values.dtype == dtype else jnp.asarray(values, dtype)


def over_leading_axes(function: Callable[..., Array]) -> Callable[..., Array]:
    """Jits a `function` of `flattened` arguments and static keywords, for `checked` ones.

    The reshaping is inside, because each step outside would cost a small call as much as its work.
    """

    def shaped(iq: Array, *others: Any, settings: tuple[tuple[str, Any], ...]) -> Array:
        images = function(*flattened(iq, *others), **dict(settings))
        return images.reshape(*iq.shape[:-1], *images.shape[1:])

    jitted = jax.jit(shaped, static_argnames="settings")
    return lambda *arrays, **settings: jitted(*arrays, settings=tuple(settings.items()))
