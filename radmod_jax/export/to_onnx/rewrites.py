"""Real primitives that ONNX lacks, written in JAX with those that it has."""

import itertools
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.export.to_onnx.indexing import INDEXING
from radmod_jax.export.to_onnx.operators import Untranslatable


def whole_power(x: Any, exponent: int, multiply: Callable[[Any, Any], Any] = lax.mul) -> Any:
    """By repeated squaring, for an exponent of 1 or more."""
    if exponent == 1:
        return x
    half = whole_power(x, exponent // 2, multiply)
    square = multiply(half, half)
    return multiply(square, x) if exponent % 2 else square


def _integer_pow(x: Array, *, y: int) -> Array:
    power = whole_power(x, abs(y)) if y else jnp.ones_like(x)
    return 1 / power if y < 0 else power


def _atan2(y: Array, x: Array) -> Array:
    slope = jnp.where(y == 0, 0, y / jnp.where(x == 0, 0, x))  # the inner choice clears the sign of -0
    return jnp.arctan(slope) + jnp.where(x < 0, jnp.where(y < 0, -math.pi, math.pi), 0)


def _log1p(x: Array, **_: Any) -> Array:
    """The last factor undoes the rounding of `1 + x`."""
    rounded = 1 + x
    return jnp.where(rounded == 1, x, jnp.log(rounded) * jnp.where(x > 1, 1, x / (rounded - 1)))


def _expm1(x: Array, **_: Any) -> Array:
    """By its series near zero, where `exp(x) - 1` cancels."""
    return jnp.where(jnp.abs(x) < 0.03, x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24))), jnp.exp(x) - 1)


def _iota(*, dtype: Any, shape: tuple, dimension: int, **_: Any) -> Array:
    return lax.broadcast_in_dim(np.arange(shape[dimension], dtype=dtype), shape, [dimension])


def _split(x: Array, *, sizes: tuple, axis: int) -> list[Array]:
    edges = itertools.accumulate(sizes, initial=0)
    return [lax.slice_in_dim(x, start, stop, axis=axis) for start, stop in itertools.pairwise(edges)]


def _pool(combine: Callable[[Array, Array], Array], neutral: float, x: Array, **params: Any) -> Array:
    if max(*params["base_dilation"], *params["window_dilation"]) > 1:
        raise Untranslatable("with dilation")
    x = lax.pad(x, jnp.asarray(neutral).astype(x.dtype), [(low, high, 0) for low, high in params["padding"]])
    windows = zip(params["window_dimensions"], params["window_strides"], strict=True)
    for axis, (size, stride) in enumerate(windows):
        if (size, stride) != (1, 1):
            span = x.shape[axis] - size + 1
            x = reduce(combine, [lax.slice_in_dim(x, tap, tap + span, stride, axis) for tap in range(size)])
    return x


def _running(combine: Callable[[Array, Array], Array], x: Array, *, axis: int, reverse: bool) -> Array:
    """Each pass doubles the stretch that an element covers."""
    x = jnp.moveaxis(jnp.flip(x, axis) if reverse else x, axis, 0)
    for doublings in range((len(x) - 1).bit_length()):
        reach = 2**doublings
        x = jnp.concatenate([x[:reach], combine(x[reach:], x[:-reach])])
    x = jnp.moveaxis(x, 0, axis)
    return jnp.flip(x, axis) if reverse else x


def _polynomial(x: Array, *coefficients: Array, **_: Any) -> Array:
    """By Horner's rule. The constant term comes first."""
    return reduce(lambda total, term: total * x + term, reversed(coefficients), jnp.zeros_like(x))


REWRITES: dict[str, Callable[..., Any]] = {
    **INDEXING,
    "atan2": _atan2,
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "cummax": partial(_running, lax.max),
    "cummin": partial(_running, lax.min),
    "cumprod": partial(_running, lax.mul),
    "erfc": lambda x: 1 - lax.erf(x),
    "exp2": lambda x, **_: jnp.exp(math.log(2) * x),
    "expm1": _expm1,
    "integer_pow": _integer_pow,
    "iota": _iota,
    "is_finite": lambda x: jnp.abs(x) < np.inf,
    "log1p": _log1p,
    "log2": lambda x, **_: jnp.log(x) / math.log(2),
    "ne": lambda x, y: ~(x == y),
    "polynomial": _polynomial,
    "reduce_window_max": partial(_pool, lax.max, -np.inf),
    "reduce_window_min": partial(_pool, lax.min, np.inf),
    "reduce_window_sum": partial(_pool, lax.add, 0),
    "rsqrt": lambda x, **_: 1 / jnp.sqrt(x),
    "split": _split,
    "square": lambda x: x * x,
    "stack": lambda *parts, axis: lax.concatenate([lax.expand_dims(part, [axis]) for part in parts], axis),
    "unstack": lambda x, axis: [lax.index_in_dim(x, index, axis, False) for index in range(x.shape[axis])],
}
