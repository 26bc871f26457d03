"""Works through a large batch in chunks, so that memory stays bounded."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Tree = TypeVar("Tree")

CACHE_VALUES = 2**20


def values_in_hand() -> int:
    """Values to work on at once: few enough for a CPU's cache, or enough to fill an accelerator."""
    return CACHE_VALUES if jax.default_backend() == "cpu" else 2**26


def in_chunks(function: Callable[..., Tree], each: int, *batch: Any) -> Tree:
    """`function` over the arrays (or Nones) of `batch`, where one signal's work holds `each` values.

    A chunk takes signals from every device's share, so a batch sharded over the devices stays in place.
    """
    most = max(values_in_hand() // each, 1)
    count = len(batch[0])
    devices = math.gcd(count, jax.device_count())
    share = count // devices
    if share <= most:
        return function(*batch)
    chunk = min(range(most, most // 2, -1), key=lambda size: -share % size)  # padding costs a copy
    steps = -(-share // chunk)

    def split(values: Array) -> Array:
        shares = values.reshape(devices, share, -1)
        shares = jnp.concatenate([shares, shares[:, : steps * chunk - share]], 1)
        return shares.reshape(devices, steps, chunk, -1).swapaxes(0, 1).reshape(steps, -1, *values.shape[1:])

    def join(results: Array) -> Array:
        shape = results.shape[2:]
        shares = results.reshape(steps, devices, chunk, *shape).swapaxes(0, 1).reshape(devices, -1, *shape)
        return shares[:, :share].reshape(count, *shape)

    chunks = jax.lax.map(lambda part: jax.checkpoint(function)(*part), jax.tree.map(split, batch))
    return jax.tree.map(join, chunks)
