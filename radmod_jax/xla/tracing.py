"""Tells a traced call from a direct one and what it is traced for, and lays a batch out flat for either."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import jax
from jax import Array

_FOR_ACCELERATOR = ContextVar("for_accelerator", default=False)
is_for_accelerator = _FOR_ACCELERATOR.get


@contextmanager
def for_accelerator() -> Iterator[None]:
    """What is traced inside is shaped for an accelerator's compiler, as by making repeated blocks a loop.

    Ask `is_for_accelerator` only outside any inner `jit`, which would remember its first answer.
    """
    token = _FOR_ACCELERATOR.set(True)
    try:
        yield
    finally:
        _FOR_ACCELERATOR.reset(token)


def traced(*values: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def flattened(iq: Array, *others: Any) -> tuple[Any, ...]:
    """`iq` as `[signals, samples]`, and each array in `others` as `[signals]`."""
    xp = iq.__array_namespace__()
    others = jax.tree.map(lambda values: xp.broadcast_to(values, iq.shape[:-1]).reshape(-1), others)
    return iq.reshape(-1, iq.shape[-1]), *others
