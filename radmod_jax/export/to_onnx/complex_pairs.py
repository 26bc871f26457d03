"""Primitives on complex values, written in JAX on their real and imaginary parts."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Primitive

from radmod_jax.dsp.arithmetic import constant_phasor
from radmod_jax.export.to_onnx.operators import Untranslatable
from radmod_jax.export.to_onnx.rewrites import whole_power

_LONGEST_PLAIN_DFT = 64

# These act on each part alone. Their real operands are indices or choices.
_PARTWISE = """add add_any broadcast_in_dim concatenate cumsum dynamic_slice dynamic_update_slice gather
neg pad reduce_sum reduce_window_sum reshape rev scatter scatter-add select_n slice split squeeze stack sub
tile transpose unstack""".split()  # noqa: SIM905
_PRODUCTS = ("conv_general_dilated", "dot_general", "mul")


class Pair(NamedTuple):
    """A complex array."""

    real: Any
    imag: Any


def rule_for(primitive: Primitive) -> Callable[..., Any] | None:
    if primitive.name in _PARTWISE:
        return partial(_partwise, primitive)
    if primitive.name in _PRODUCTS:
        return partial(_product, primitive)
    return _RULES.get(primitive.name)


def _partwise(primitive: Primitive, *operands: Any, **params: Any) -> Any:
    def on(part: str) -> Any:
        fill = params.get("fill_value")
        own = params if fill is None else params | {"fill_value": getattr(complex(fill), part)}
        return primitive.bind(*(getattr(x, part) if isinstance(x, Pair) else x for x in operands), **own)

    real, imag = on("real"), on("imag")
    return [*map(Pair, real, imag)] if primitive.multiple_results else Pair(real, imag)


def _product(primitive: Primitive, x: Any, y: Any, **params: Any) -> Pair:
    if "preferred_element_type" in params:
        params["preferred_element_type"] = None
    times = partial(primitive.bind, **params)
    if not isinstance(x, Pair):
        return Pair(times(x, y.real), times(x, y.imag))
    if not isinstance(y, Pair):
        return Pair(times(x.real, y), times(x.imag, y))
    return _multiply(x, y, times)


def _multiply(x: Pair, y: Pair, times: Callable[[Array, Array], Array] = lax.mul) -> Pair:
    return Pair(times(x.real, y.real) - times(x.imag, y.imag), times(x.real, y.imag) + times(x.imag, y.real))


def _scaled(x: Pair) -> tuple[Pair, Array]:
    """Divided by its larger part, so that squares stay in range, and that divisor."""
    scale = jnp.maximum(jnp.maximum(jnp.abs(x.real), jnp.abs(x.imag)), np.finfo(np.float32).tiny)
    return Pair(x.real / scale, x.imag / scale), scale


def _magnitude(x: Pair) -> Array:
    unit, scale = _scaled(x)
    return scale * jnp.sqrt(unit.real**2 + unit.imag**2)


def _divide(x: Pair, y: Pair) -> Pair:
    unit, _ = _scaled(y)
    divisor = unit.real * y.real + unit.imag * y.imag
    return Pair(*(part / divisor for part in _multiply(x, Pair(unit.real, -unit.imag))))


def _integer_pow(x: Pair, *, y: int) -> Pair:
    one = Pair(jnp.ones_like(x.real), jnp.zeros_like(x.real))
    power = whole_power(x, abs(y), _multiply) if y else one
    return _divide(one, power) if y < 0 else power


def _convert(x: Any, *, new_dtype: Any, **_: Any) -> Any:
    if not isinstance(x, Pair):
        return Pair(x.astype(jnp.float32), jnp.zeros(x.shape, jnp.float32))
    if new_dtype == np.bool_:
        return (x.real != 0) | (x.imag != 0)
    return x if jnp.issubdtype(new_dtype, jnp.complexfloating) else x.real.astype(new_dtype)


@cache
def _twiddles(rows: int, columns: int, period: int) -> np.ndarray:
    return constant_phasor(-np.outer(range(rows), range(columns)) / period)


def _dft(x: Array) -> Array:
    """Along the last axis, by Cooley–Tukey steps of matrix products, which ONNX Runtime does quickly."""
    *leading, size = x.shape
    factor = max(factor for factor in range(1, math.isqrt(size) + 1) if size % factor == 0)
    if size <= _LONGEST_PLAIN_DFT or factor == 1:
        return x @ _twiddles(size, size, size)
    rest = size // factor
    columns = _dft(x.reshape(*leading, rest, factor).mT) * _twiddles(factor, rest, size)
    return _dft(columns.mT).mT.reshape(x.shape)


def _fft(x: Any, *, fft_type: lax.FftType, fft_lengths: tuple) -> Any:
    values = lax.complex(*x) if isinstance(x, Pair) else x.astype(jnp.complex64)
    size = fft_lengths[-1]
    if fft_type == lax.FftType.IRFFT:
        if len(fft_lengths) > 1:
            raise Untranslatable("from complex to real over several axes")
        values = jnp.concatenate([values, jnp.flip(values[..., 1 : (size + 1) // 2], -1).conj()], -1)
    inverse = fft_type in (lax.FftType.IFFT, lax.FftType.IRFFT)
    values = values.conj() if inverse else values
    for axis in range(-len(fft_lengths), 0):
        values = _dft(values.swapaxes(axis, -1)).swapaxes(axis, -1)
    if inverse:
        count = math.prod(fft_lengths)
        real, imag = values.real / count, values.imag / -count
        return real if fft_type == lax.FftType.IRFFT else Pair(real, imag)
    return values[..., : size // 2 + 1] if fft_type == lax.FftType.RFFT else values


def _exp(x: Pair, **_: Any) -> Pair:
    size = jnp.exp(x.real)
    return Pair(size * jnp.cos(x.imag), size * jnp.sin(x.imag))


_RULES: dict[str, Callable[..., Any]] = {
    "abs": _magnitude,
    "complex": lambda real, imag: Pair(*jnp.broadcast_arrays(real, imag)),
    "conj": lambda x, **_: Pair(x.real, -x.imag),
    "convert_element_type": _convert,
    "div": _divide,
    "eq": lambda x, y: (x.real == y.real) & (x.imag == y.imag),
    "exp": _exp,
    "fft": _fft,
    "imag": lambda x: x.imag,
    "integer_pow": _integer_pow,
    "log": lambda x, **_: Pair(jnp.log(_magnitude(x)), jnp.arctan2(x.imag, x.real)),
    "ne": lambda x, y: (x.real != y.real) | (x.imag != y.imag),
    "real": lambda x: x.real,
    "square": lambda x: _multiply(x, x),
}
