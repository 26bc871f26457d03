"""3×3 convolution at stride 1 by Winograd's minimal filtering (Lavin and Gray, 2016).

A tile of 4×4 results takes 36 products for each pair of channels, in place of 144. Axes are named by letters:
`b` is the batch and `c` the channel; the height is tile `t` and pixel `i` or point `p`; the width is tile `u`
and pixel `j` or point `q`.
"""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from radmod_jax.xla.barriers import stored
from radmod_jax.xla.convolution.products import mix_channels, mix_rows

_TILE = 4
_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)
"""Where the polynomials are evaluated, besides infinity. Reciprocal points keep rounding errors small."""


class _Transforms(NamedTuple):
    """For one axis. A tile's values may depend on the tile before it, on itself and on the tile after."""

    tiles: int
    image: np.ndarray  # [3 tiles, points, pixels]
    kernel: np.ndarray  # [points, taps]
    result: np.ndarray  # [3 tiles, pixels, points]


def winograd(x: Array, kernel: Array) -> Array:
    """Correlates `x[batch, height, width, channels]` with `kernel[3, 3, channels, features]`."""
    batch, height, width, channels = x.shape
    rows, columns = _transforms(height), _transforms(width)
    tall, wide = (axis.tiles * axis.image.shape[-1] for axis in (rows, columns))
    x = jnp.pad(x, ((0, 0), (0, tall - height), (0, wide - width), (0, 0)))
    x = x.reshape(batch, rows.tiles, tall // rows.tiles, columns.tiles, wide // columns.tiles, channels)
    x = _transform(rows.image, "btiujc", "btpujc", x)
    x = _transform(columns.image, "btpujc", "pqbtuc", x)
    spectra = mix_rows(np.kron(rows.kernel, columns.kernel), lax.collapse(kernel, 0, 2))
    y = mix_channels(x, spectra.reshape(*x.shape[:2], *kernel.shape[2:]))
    y = _transform(columns.result, "pqbtuc", "btpujc", y)
    y = _transform(rows.result, "btpujc", "btiujc", y)
    return y.reshape(batch, tall, wide, y.shape[-1])[:, :height, :width]


def _transforms(length: int) -> _Transforms:
    # With one tile an image, transforming the kernel costs as much as the products, which get only one core.
    tiles = 2 if length == _TILE else -(-length // _TILE)
    tile = -(-length // tiles)

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[: tile + 1], terms, increasing=True), np.eye(terms)[-1]])

    image, kernel, result = np.linalg.inv(evaluation(tile + 2)).T, evaluation(3), evaluation(tile).T
    if length == 2:  # between zeros, two pixels take only three products, by Karatsuba's trick
        image = np.array([[0, 1, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0]])
        kernel, result = np.array([[0, 1, 0], [0, -1, 1], [1, -1, 0]]), np.array([[1, 1, 0], [1, 0, 1]])
    # A tile reads one pixel of each neighbour.
    image = np.stack(np.split(np.pad(image.round(12), ((0, 0), (tile - 1, tile - 1))), 3, 1))
    result = np.pad(result[None], ((1, 1), (0, 0), (0, 0)))
    return _Transforms(tiles, *(matrix.astype(np.float32) for matrix in (image, kernel, result)))


def _transform(matrices: np.ndarray, source: str, target: str, x: Array) -> Array:
    """Turns the axis that only `source` names into the one that only `target` names."""

    @jax.custom_vjp
    def linear(x: Array) -> Array:
        return _weighted_sum(matrices, source, target, x)

    transposed = partial(_weighted_sum, matrices[::-1].mT, target, source)
    linear.defvjp(lambda x: (linear(x), None), lambda _, grad: (transposed(grad),))
    return linear(x)


def _weighted_sum(matrices: np.ndarray, source: str, target: str, x: Array) -> Array:
    """One vectorised loop. As a matrix product it would need a transposition on each side."""
    (old,), (new,) = set(source) - set(target), set(target) - set(source)
    tile_axis = target.index("t" if old in "ip" else "u")
    order = [source.index(axis) for axis in target.replace(new, old)]
    x, terms = stored(x), []
    for neighbour, index in np.argwhere(matrices.any(1)).tolist():
        shift = 1 - neighbour
        if not shift or x.shape[order[tile_axis]] > 1:
            values = lax.index_in_dim(x, index, source.index(old)).transpose(order)
            edges = [(shift, -shift, 0) if axis == tile_axis else (0, 0, 0) for axis in range(x.ndim)]
            weights = matrices[neighbour, :, index].reshape([-1 if axis == new else 1 for axis in target])
            terms.append(weights * lax.pad(values, jnp.zeros((), x.dtype), edges))
    return stored(reduce(jnp.add, terms))
