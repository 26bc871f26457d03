"""The machine's measured limits, and how near a function comes to them."""

import resource
import sys
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import hardware, measure, print_table
from radmod_jax.xla.operations import product_operations


@cache
def operations(dtype: str = "float32") -> float:
    """Floating-point operations a second, in a large matrix product."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jnp.asarray(np.random.default_rng(0).standard_normal((side, side), np.float32), dtype)
    precision = "highest" if dtype == "float32" else None
    summed = "float32" if jax.default_backend() == "cpu" else dtype  # else a CPU converts its inputs first
    square = jax.jit(lambda x: jnp.matmul(x, x, precision=precision, preferred_element_type=summed))
    return measure(partial(square, matrix), 2 * side**3, seconds=0.5).rate


@cache
def bandwidth() -> float:
    """Bytes written a second, in place, to an array far larger than the caches."""
    values = jnp.zeros(2**26 if jax.default_backend() == "cpu" else 2**30)
    increment = jax.jit(lambda x: x + 1, donate_argnums=0)

    def call() -> jax.Array:
        nonlocal values
        return (values := increment(values))

    return measure(call, values.nbytes, seconds=0.3).rate


def share(traced: Any, calls_a_second: float) -> str:
    """The share of the peak that a traced function reaches, by its products or else its output."""
    written = sum(out.size * out.dtype.itemsize for out in traced.jaxpr.out_avals)
    shortest = max(product_operations(traced.jaxpr) / operations(), written / bandwidth())
    return f"{shortest * calls_a_second:.0%}"


def scratch_mb(traced: Any) -> float:
    """The memory that a traced function needs beside its input and output."""
    return traced.lower().compile().memory_analysis().temp_size_in_bytes / 1e6


def process_gb() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def jax_gb() -> float:
    """The most that JAX has held on an accelerator, or else this process on the host."""
    statistics = jax.local_devices()[0].memory_stats()
    return statistics["peak_bytes_in_use"] / 1e9 if statistics else process_gb()


def rows() -> Iterator[tuple[str, float]]:
    for dtype in ("float32", "bfloat16"):
        yield f"Matrix product, {dtype}, GFLOP/s", operations(dtype) / 1e9
    yield "Writing to memory, GB/s", bandwidth() / 1e9


if __name__ == "__main__":
    print(hardware(), end="\n\n")
    print_table(("Peak", "Measured"), rows())
