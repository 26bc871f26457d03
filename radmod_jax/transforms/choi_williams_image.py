"""The Choi–Williams distribution, averaged over the cells of an image without ever being built in full."""

import math
from functools import partial, reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import constant_phasor, phasor, product
from radmod_jax.errors import require
from radmod_jax.transforms.arguments import check_size, checked, over_leading_axes, per_signal
from radmod_jax.transforms.lag_folding import folds
from radmod_jax.transforms.lag_products import Means, folded_products, longest_stretch, smoothed_products
from radmod_jax.xla.barriers import stored, stored_on_cpu
from radmod_jax.xla.chunking import in_chunks
from radmod_jax.xla.cores import cores_for, on_cores
from radmod_jax.xla.tracing import traced

MAX_LAGS = 1024
SIGMA_RANGE = (1e-3, 1e3)
_CACHE_LINE = 16  # float32 values


def check_settings(sigma: float, lags: int, band: tuple[Any, Any] = (-0.5, 0.5)) -> None:
    """Refuses settings that `choi_williams` cannot honour. A traced band cannot be checked."""
    require(SIGMA_RANGE[0] <= sigma <= SIGMA_RANGE[1], f"sigma = {sigma} must lie within {SIGMA_RANGE}")
    check_size(lags, MAX_LAGS, "lags")
    require(len(band) == 2, "band must be (low, high), in cycles a sample")
    if not traced(band):
        low, high = (edge if isinstance(edge, float) else np.asarray(edge) for edge in band)
        require(
            np.all((low >= -1) & (low < high) & (high <= 1)),
            "band must be (low, high) with low < high, in cycles a sample and within [-1, 1]",
        )


def choi_williams(
    iq: ArrayLike,
    size: int | tuple[int, int] = 64,
    sigma: float = 1.0,
    lags: int = 128,
    band: tuple[ArrayLike, ArrayLike] = (-0.5, 0.5),
    lengths: ArrayLike | None = None,
) -> Array:
    """The Choi–Williams image of `iq[..., samples]`, as `float32[..., time, frequency]`.

    Args:
      size: the pixels on each side, or `(time, frequency)`.
      sigma: smaller values smooth more in time, which suppresses more cross terms.
      lags: the number of lags, from 0. It sets the frequency resolution.
      band: the frequencies shown, in cycles a sample. An edge may be an array, one for each signal.
      lengths: each signal's own extent, which its time cells then divide. Later samples are ignored.
    """
    sides = size if isinstance(size, tuple | list) else (size, size)
    require(len(sides) == 2, f"size = {size} must be a number or (time, frequency)")
    rows, columns = sides
    check_size(rows)
    check_size(columns)
    check_settings(sigma, lags, band)
    signals, lengths = checked(iq, lengths)
    shared, bands = (0.0, 0.0), None
    if all(isinstance(edge, int | float | np.number) for edge in band):
        shared = float(band[0]), float(band[1])  # type: ignore[arg-type]
    else:
        bands = tuple(per_signal(edge, np.float32, signals, "band") for edge in band)
    lags = min(lags, signals.shape[-1])
    images = partial(_images, shared_band=shared, rows=rows, columns=columns, sigma=float(sigma), lags=lags)
    products = lags * signals.shape[-1]
    # Joining the cores' results is a copy, which large images would not repay.
    if 2 * rows * columns <= products and (cores := cores_for(products, signals, lengths, bands)) > 1:
        return on_cores(partial(images, alone=True), cores, signals, lengths, bands)
    return images(signals, lengths, bands, alone=False)


@over_leading_axes
def _images(
    iq: Array,
    lengths: Array | None,
    bands: tuple[Array, Array] | None,
    shared_band: tuple[float, float],
    rows: int,
    columns: int,
    sigma: float,
    lags: int,
    alone: bool,
) -> Array:
    """`shared_band` applies where `bands` is None. `alone` says that this call has one core to itself."""
    samples = iq.shape[-1]
    folded = folds(lags, sigma, samples, rows) if lengths is None else None

    def some_images(iq: Array, lengths: Array | None, bands: tuple[Array, Array] | None) -> Array:
        if bands is None:
            iq = _shifted_down(iq, sum(shared_band) / 2)
        if folded:
            parts = folded_products(iq, folded, rows, sigma, lags)
        else:
            parts = [smoothed_products(iq, lengths, rows, sigma, lags)]

        def share(means: Means) -> Array:
            if bands is None:
                spectra = _over_centred_band(means, shared_band[1] - shared_band[0], columns)
            else:
                spectra = _over_own_bands(means, *bands, columns)
            return spectra if means.curves is None else product("bfc,ct->bft", spectra, means.curves)

        # With a power of two as its stride, the transposition would keep missing a CPU's cache.
        images = jnp.pad(reduce(jnp.add, map(share, parts)), [(0, 0), (0, 0), (0, _CACHE_LINE)])
        return stored_on_cpu(images)[..., :rows].mT

    at_once = samples if folded else min(samples, longest_stretch())
    cell_weights = 0 if lengths is None else rows * at_once
    values = max(lags * max(at_once, rows, columns), cell_weights, 4 * rows * columns)  # of one signal
    # A core that works alone keeps its chunk in its own cache. Cores that share one need more to split.
    return in_chunks(some_images, 4 * values if alone else values // 2, iq, lengths, bands)


def _shifted_down(iq: Array, frequency: float) -> Array:
    """The oscillator is a product of two short tables, which keeps it exact on long records."""
    samples = iq.shape[-1]
    step = math.isqrt(samples)
    coarse, fine = (constant_phasor(-frequency * n) for n in (np.arange(0, samples, step), np.arange(step)))
    return iq * (jnp.asarray(coarse)[:, None] * fine).ravel()[:samples] if frequency else iq


def _over_centred_band(means: Means, span: float, columns: int) -> Array:
    """The sum over lags, as `[signal, frequency, time]`, for a band around zero.

    Cells at opposite frequencies share their even and odd parts, which halves the work.
    """
    width = span / columns
    upper = width * (np.arange(columns // 2, columns) - (columns - 1) / 2)
    gains = _lag_gains(means.lags) * np.sinc(means.lags * width).astype(np.float32)
    waves = constant_phasor(np.outer(upper, means.lags)) * gains
    even = product("fd,dbt->fbt", waves.real, means.real).swapaxes(0, 1)
    odd = product("fd,dbt->fbt", waves.imag, means.imag).swapaxes(0, 1)
    return jnp.concatenate([(even - odd)[:, ::-1][:, : columns // 2], even + odd], 1)


def _over_own_bands(means: Means, low: Array, high: Array, columns: int) -> Array:
    """The same sum where each signal has its own band."""
    lag = np.tile(means.lags.astype(np.float32), 2)  # cosines, then sines
    width = (high - low)[:, None, None] / columns
    offsets = np.arange(0.5 - columns / 2, columns / 2, dtype=np.float32)[:, None]
    centres = (low + high)[:, None, None] / 2 + width * offsets
    coarse = jnp.round(centres * 4096) / 4096  # times a lag, this is exact
    gains = _lag_gains(lag) * jnp.sinc(lag * width)
    coarse, fine, gains = stored((coarse, centres - coarse, gains))
    cycles = coarse * lag - np.repeat(np.array([0, 0.25], np.float32), len(means.lags))
    waves = gains * phasor(cycles - jnp.round(cycles) + fine * lag).real
    by_signal = stored(jnp.concatenate([means.real, means.imag]).swapaxes(0, 1))
    return product("bfm,bmt->bft", waves, by_signal)


def _lag_gains(lags: np.ndarray) -> np.ndarray:
    """Each positive lag also stands for its negative."""
    return np.minimum(lags + 1, 2).astype(np.float32)
