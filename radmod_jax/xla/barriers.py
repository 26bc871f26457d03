"""Says where XLA must store a value.

Left alone, it merges cheap steps into each of their users, and so repeats them or loses their vectorisation.
"""

from typing import TypeVar

import jax
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

Tree = TypeVar("Tree")

_barrier = jax.jit(lax.optimization_barrier)


def _cpu_barrier(values: Tree) -> Tree:
    # In JAX 0.10 a bare barrier is gone by the time the CPU compiler merges steps, but a call is not.
    with set_xla_metadata(inlineable="false"):
        return _barrier(values)


@jax.jit
def stored(values: Tree) -> Tree:
    """`values`, all computed once and kept in memory before any of them is used."""
    return lax.platform_dependent(values, cpu=_cpu_barrier, default=lax.optimization_barrier)


@jax.jit
def stored_on_cpu(values: Tree) -> Tree:
    """`stored` on a CPU. Accelerators, which gain from merging, are left free to."""
    return lax.platform_dependent(values, cpu=_cpu_barrier, default=lambda values: values)
