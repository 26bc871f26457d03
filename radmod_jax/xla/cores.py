"""Gives each CPU core its own share of a batch, for a call that is not being traced."""

import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.xla.chunking import CACHE_VALUES
from radmod_jax.xla.tracing import flattened, traced

_CORES = min(os.cpu_count() or 1, 8)
_THREADS = ThreadPoolExecutor(_CORES)  # they start on first use


def cores_for(each: int, iq: Array, *others: Any) -> int:
    """How many cores `on_cores` should use, where one signal's work holds `each` values."""
    count = iq.size // iq.shape[-1]
    cores = min(_CORES, count, count * each // CACHE_VALUES)
    if cores <= 1 or jax.default_backend() != "cpu" or jax.device_count() > 1:
        return 1
    # A pool takes no work once the main thread has ended.
    return 1 if traced(iq, others) or not threading.main_thread().is_alive() else cores


def on_cores(function: Callable[..., Array], cores: int, iq: Array, *others: Any) -> Array:
    """A jitted `function` of `iq[..., samples]`, with a share of the signals on each core.

    In one call the cores split every step, and lose much of their gain in passing data to each other.
    """
    batch = flattened(*jax.tree.map(np.asarray, (iq, *others)))
    count = len(batch[0])
    share = -(-count // cores)

    def run(start: int) -> Array:
        start = min(start, count - share)  # the last share overlaps, so that one shape is compiled
        return function(*jax.tree.map(lambda array: array[start : start + share], batch)).block_until_ready()

    return _joined(list(_THREADS.map(run, range(0, count, share))), iq.shape[:-1])


@partial(jax.jit, static_argnums=1)
def _joined(shares: list[Array], leading: tuple[int, ...]) -> Array:
    overlap = sum(map(len, shares)) - math.prod(leading)
    return jnp.concatenate([*shares[:-1], shares[-1][overlap:]]).reshape(*leading, *shares[0].shape[1:])
