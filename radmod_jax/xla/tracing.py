"""Tells a traced call from a direct one, and lays a batch out flat for either."""

from typing import Any

import jax
from jax import Array


def traced(*values: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def flattened(iq: Array, *others: Any) -> tuple[Any, ...]:
    """`iq` as `[signals, samples]`, and each array in `others` as `[signals]`."""
    xp = iq.__array_namespace__()
    others = jax.tree.map(lambda values: xp.broadcast_to(values, iq.shape[:-1]).reshape(-1), others)
    return iq.reshape(-1, iq.shape[-1]), *others
