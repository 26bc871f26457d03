"""Float32 arithmetic that is accurate on accelerators and fast on CPUs."""

import math
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_ARCTANGENT_SERIES = [(-1) ** n / (2 * n + 1) for n in range(8)]


def product(subscripts: str, left: ArrayLike, right: ArrayLike) -> Array:
    """`einsum` at full float32 precision, which is not the default on accelerators."""
    return jnp.einsum(subscripts, left, right, precision=jax.lax.Precision.HIGHEST)


def product_parts(subscripts: str, values: Array, constant: np.ndarray) -> Array:
    """A complex `product`, as `[real or imaginary, ...]`. On a CPU real products are twice as fast."""
    own, constants, results = subscripts.replace("->", ",").split(",")
    matrix = np.array([[constant.real, -constant.imag], [constant.imag, constant.real]])
    return product(f"Y{own},XY{constants}->X{results}", jnp.stack([values.real, values.imag]), matrix)


def constant_phasor(cycles: np.ndarray) -> np.ndarray:
    """`exp(j 2π cycles)` as a complex64 constant, computed in float64."""
    return np.exp(2j * np.pi * cycles).astype(np.complex64)


def phasor(cycles: Array) -> Array:
    """`exp(j 2π cycles)`, with whole cycles removed first."""
    # Taylor series within a quarter cycle: exact to float32, and vectorised where a CPU's sine is not.
    halves = jnp.round(2 * cycles)
    sign = 1 - 2 * (halves - 2 * jnp.floor(halves / 2))
    angle = 2 * jnp.pi * (cycles - halves / 2)
    cosine = sine = jnp.ones_like(angle)
    for order in range(12, 0, -2):
        cosine = 1 - cosine * angle**2 * (1 / (order * (order - 1)))
        sine = 1 - sine * angle**2 * (1 / (order * (order + 1)))
    return jax.lax.complex(sign * cosine, sign * sine * angle)


def wrap(cycles: Array) -> Array:
    """Into `[-0.5, 0.5]`."""
    return cycles - jnp.round(cycles)


def sinc(x: Array) -> Array:
    """`jnp.sinc`, on the faster sine."""
    x = jnp.maximum(jnp.abs(x), 1e-6)
    return phasor(x / 2).imag / (jnp.pi * x)


def within(samples: int, lengths: Array) -> Array:
    """`bool[..., samples]`: true on each signal's own extent."""
    return jnp.arange(samples) < lengths[..., None]


def power(iq: Array) -> Array:
    """`|iq|²`, whose gradient is finite at zero."""
    return iq.real**2 + iq.imag**2


def unit_power(iq: Array, lengths: Array) -> Array:
    """Scales each signal to unit mean power over its extent, and zeroes the rest."""
    iq = jnp.where(within(iq.shape[-1], lengths), iq, 0)
    mean_power = power(iq).sum(-1, keepdims=True) / lengths[..., None]
    return iq * jax.lax.rsqrt(jnp.maximum(mean_power, jnp.finfo(jnp.float32).tiny))


def fast_angle(real: Array, imag: Array) -> Array:
    """The angle in (-π, π] of a number other than zero, within 4e-7. Vectorised, like `phasor`."""
    across, up = jnp.abs(real), jnp.abs(imag)
    small, large = jnp.minimum(across, up), jnp.maximum(across, up)
    diagonal = small > math.tan(math.pi / 8) * large
    slope = jnp.where(diagonal, small - large, small) / jnp.where(diagonal, small + large, large)
    angle = slope * _polynomial(_ARCTANGENT_SERIES, slope * slope) + jnp.where(diagonal, math.pi / 4, 0)
    angle = jnp.where(up > across, math.pi / 2 - angle, angle)
    angle = jnp.where(real < 0, math.pi - angle, angle)
    return jnp.where(imag < 0, -angle, angle)


def direction(iq: Array) -> Array:
    """`iq / |iq|`, and zero at zero."""
    return iq * jax.lax.rsqrt(power(iq) + 1e-12)


def bin_shares(values: Array, centres: np.ndarray, axis: Literal[0, -1] = 0) -> Array:
    """Each value shared between its two nearest of the evenly spaced `centres`, along a new `axis`.

    These are also the weights of linear interpolation. A value past either end goes to that end.
    """
    low, high, count = float(centres[0]), float(centres[-1]), len(centres)
    place = (jnp.clip(values, low, high) - low) * ((count - 1) / (high - low))
    bins = np.arange(count, dtype=np.float32)
    distance = place - bins.reshape(-1, *[1] * values.ndim) if axis == 0 else place[..., None] - bins
    return jnp.maximum(1 - jnp.abs(distance), 0)


def _polynomial(ascending: list[float], x: Array) -> Array:
    total = jnp.full_like(x, ascending[-1])
    for coefficient in ascending[-2::-1]:
        total = total * x + coefficient
    return total
