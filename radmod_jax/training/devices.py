"""Data parallelism: weights on every device, and each batch split over all of them."""

from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec


@cache
def mesh() -> jax.sharding.Mesh:
    # Automatic axes let batch norm and contrastive losses see the global batch with no gather of our own.
    return jax.sharding.Mesh(np.array(jax.devices()), ("batch",), axis_types=(AxisType.Auto,))


def replicated() -> NamedSharding:
    return NamedSharding(mesh(), PartitionSpec())


def by_rows(axis: int = 0) -> NamedSharding:
    return NamedSharding(mesh(), PartitionSpec(*[None] * axis, "batch"))


def replicate(tree: Any) -> Any:
    """A copy on every device, which a step may donate, of arrays that every host holds."""
    return jax.tree.map(
        lambda leaf: jax.make_array_from_process_local_data(replicated(), np.array(leaf)), tree
    )


def own_share(indices: np.ndarray) -> np.ndarray:
    """The rows of a global batch that this host makes or reads."""
    return np.split(indices, jax.process_count(), -1)[jax.process_index()]


def distribute(share: Any, axis: int = 0) -> Any:
    """The global batch, from each host's share."""
    return jax.tree.map(lambda leaf: jax.make_array_from_process_local_data(by_rows(axis), leaf), share)


def is_leader() -> bool:
    """Whether this is the one host that writes logs and reports."""
    return jax.process_index() == 0


def on_any_host(flags: list[bool]) -> list[bool]:
    """Which flags any host has raised. Every host must call it."""
    if jax.process_count() == 1:
        return flags
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.array(flags)).any(0).tolist()
