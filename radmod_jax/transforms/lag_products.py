"""The time axis of the Choi–Williams image: each lag's products, smoothed and averaged over each cell."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import product, within
from radmod_jax.transforms.lag_folding import Fold
from radmod_jax.transforms.lag_smoothing import TERMS, Level, levels
from radmod_jax.xla.barriers import stored_on_cpu
from radmod_jax.xla.chunking import values_in_hand


class Means(NamedTuple):
    """The smoothed products of some lags, averaged over each time cell."""

    lags: np.ndarray
    real: Array  # [lag, signal, cell], or [lag, signal, curve]
    imag: Array
    curves: np.ndarray | None = None  # [curve, cell]


def longest_stretch() -> int:
    """A record with more samples than this is summed a stretch at a time."""
    return min(values_in_hand() // 128, 2**14)


def smoothed_products(iq: Array, lengths: Array | None, rows: int, sigma: float, lags: int) -> Means:
    """Each lag's smoothed products, averaged over each time cell."""
    samples = iq.shape[-1]
    factors = levels(lags, sigma, samples)
    block = factors[-1].block
    stretches = -(-samples // longest_stretch())
    stretch = -(-samples // (stretches * block)) * block
    extent = samples if lengths is None else lengths
    if lengths is not None:
        iq = jnp.where(within(samples, lengths), iq, 0)
    parts = _padded_parts(iq, lags, stretches * stretch)

    def from_stretch(start: Any) -> Array:
        window = stored_on_cpu(jax.lax.dynamic_slice_in_dim(parts, start, lags + stretch, axis=-1))
        means = []
        for level in factors:
            spill = level.reach if stretches > 1 else 0
            coefficients = _smooth(_moments(window, lags, stretch, level), level, spill)
            means.append(_cell_means(coefficients, level, start - spill * level.block, extent, rows))
        return jnp.concatenate(means)

    if stretches == 1:
        return _joined([from_stretch(0)])
    add = jax.checkpoint(lambda total, start: (total + from_stretch(start), None))
    total, _ = jax.lax.scan(
        add, jnp.zeros((lags, len(iq), 2, rows), jnp.float32), stretch * jnp.arange(stretches)
    )
    return _joined([total])


def folded_products(iq: Array, folded: tuple[Fold, ...], rows: int, sigma: float, lags: int) -> list[Means]:
    """`smoothed_products` of whole records, in fewer steps."""
    samples, runs = iq.shape[-1], []
    factors = levels(lags, sigma, samples)
    parts = stored_on_cpu(_padded_parts(iq, lags, -(-samples // factors[-1].block) * factors[-1].block))
    for level, (tiling, matrix, _) in zip(factors, folded, strict=True):
        moments = _moments(parts, lags, samples, level)
        windows = _windows(moments, tiling.tiles, tiling.blocks, tiling.halo)
        runs.append(product("dbckm,dmt->dbckt", windows, matrix).reshape(*windows.shape[:3], -1)[..., :rows])
    if (curves := folded[-1].curves) is None:
        return [_joined(runs)]
    return [_joined(runs[:-1]), _joined(runs[-1:])._replace(lags=factors[-1].lags, curves=curves)]


def _joined(runs: list[Array]) -> Means:
    """From runs of lags that start at zero, each `[lag, signal, real or imaginary, cell]`."""
    real, imag = (stored_on_cpu(jnp.concatenate([run[:, :, part] for run in runs])) for part in range(2))
    return Means(np.arange(len(real)), real, imag)


def _padded_parts(iq: Array, lags: int, samples: int) -> Array:
    """`[signal, part, sample]`, with zeros for every lag before it, and after it up to `samples`.

    Parts 0 and 1 are the real and imaginary ones of `conj(iq)`, and parts 1 and 2 those of `-j conj(iq)`.
    """
    iq = jnp.pad(iq, ((0, 0), (lags, samples - iq.shape[-1])))
    return jnp.stack([iq.real, -iq.imag, -iq.real], 1)


def _moments(parts: Array, first: int, samples: int, level: Level) -> Array:
    """Of a level's products from sample `first`: `[lag, signal, real or imaginary, block, moment]`."""
    used = -(-samples // level.block) * level.block

    def delayed(pair: Array) -> Array:
        cut = partial(
            jax.lax.dynamic_slice_in_dim, pair, slice_size=used, axis=2, allow_negative_indices=False
        )
        return jax.vmap(cut)(first - level.lags)

    now = parts[..., first : first + used]
    moments = stored_on_cpu(now[:, :1] * delayed(parts[:, :2]) + now[:, 1:2] * delayed(parts[:, 1:]))
    leading = moments.shape[:3]
    for matrix in level.steps:
        moments = product("...n,nr->...r", moments.reshape(*leading, -1, len(matrix)), matrix)
    return moments.reshape(*leading, -1, TERMS)


def _windows(moments: Array, count: int, hop: int, halo: int, spill: int = 0) -> Array:
    """`[..., count, moments]`: `hop` blocks and a `halo` on each side, starting `spill` blocks early."""
    before = halo + spill
    length, leading = (hop + 2 * halo) * TERMS, moments.shape[:-2]
    pieces = -(-(hop + 2 * halo) // hop)
    after = (count + pieces - 1) * hop - before - moments.shape[-2]
    runs = jnp.pad(moments, [(0, 0)] * 3 + [(before, after), (0, 0)]).reshape(*leading, -1, hop * TERMS)
    return jnp.concatenate([runs[..., i : i + count, : length - i * hop * TERMS] for i in range(pieces)], -1)


def _smooth(moments: Array, level: Level, spill: int) -> Array:
    """The smoothed products as `[..., block, coefficient]`, with `spill` more blocks at each end."""
    nearby = _windows(moments, moments.shape[-2] + 2 * spill, 1, level.reach, spill)
    return product("dbckm,dmr->dbckr", nearby, level.core.reshape(len(moments), -1, TERMS))


def _cell_means(coefficients: Array, level: Level, start: Any, lengths: Array | int, rows: int) -> Array:
    """What the smoothed blocks from sample `start` add to each cell's mean."""
    blocks = coefficients.shape[-2]
    count, first = rows, jnp.asarray(0)
    if isinstance(lengths, int):  # part of a long record touches only a few cells
        count = min(rows, blocks * level.block * rows // lengths + 4)
        first = jnp.clip(jnp.asarray(start * (rows / lengths) - 1, int), 0, rows - count)
    whole, remainder = jax.lax.dynamic_slice_in_dim(
        jnp.stack(_cell_edges(lengths, rows)), first, count + 1, -1
    )
    places = whole[..., None] - (start + level.block * np.arange(blocks))
    weights = _cell_sums(level.basis, places, remainder[..., None], rows)
    weights = stored_on_cpu(weights / jnp.asarray(lengths)[..., None, None, None])
    means = product("dbckr,tkr->dbct" if weights.ndim == 3 else "dbckr,btkr->dbct", coefficients, weights)
    return jax.lax.dynamic_update_slice_in_dim(
        jnp.zeros((*means.shape[:-1], rows), means.dtype), means, first, -1
    )


def _cell_edges(lengths: Any, rows: int) -> tuple[Any, Any]:
    """`[..., edge]`, exactly: whole samples, and a remainder in units of 1 / rows."""
    lengths, edges = lengths if isinstance(lengths, int) else lengths[:, None], np.arange(rows + 1)
    whole, remainder = divmod(lengths % rows * edges, rows)
    return whole + lengths // rows * edges, remainder


def _cell_sums(basis: np.ndarray, places: Array, remainder: Array, rows: int) -> Array:
    """`[..., cell, block, term]`: each polynomial summed over each cell, in units of 1 / rows.

    Args:
      places: `[..., edge, block]`, the whole samples from each block's start to each edge.
    """
    values = np.pad(basis, ((1, 1), (0, 0)))  # zero on both sides of a block
    running = rows * (np.cumsum(values, 0, dtype=float) - values)
    rounded = running.astype(np.float32)  # with its error, since the sums are subtracted
    places = stored_on_cpu(jnp.clip(places + 1, 0, len(values) - 1))

    def rise(table: np.ndarray, weights: Array) -> Array:
        at = jnp.asarray(table, jnp.float32).at
        start, stop = (
            at[places[..., edge, :]].get(mode="promise_in_bounds") * weights[..., edge, :, None]
            for edge in (slice(-1), slice(1, None))
        )
        return stop - start

    ones = jnp.ones(remainder.shape, jnp.float32)
    return rise(rounded, ones) + rise(running - rounded, ones) + rise(values, remainder.astype(jnp.float32))
