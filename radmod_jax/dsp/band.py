"""The band that one signal occupies, from its power spectrum."""

from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import wrap
from radmod_jax.dsp.resampling import running_sum

BandMethod = Literal["amplitude", "power", "likelihood"]

POOLS = 128  # the "amplitude" method needs a multiple of this many bins
_TAIL = 0.02  # of what stands above the noise, left out at each edge
_SIDELOBE_FLOOR = 0.05  # of the mean density: weaker skirts do not widen a band


class Band(NamedTuple):
    """Frequencies are in cycles a sample."""

    centre: Array  # halfway between its edges
    width: Array
    centroid: Array
    spread: Array  # the standard deviation of frequency, without the noise
    noise: Array  # the share of the whole power
    evidence: Array  # for this band over a flat spectrum, in nats a sample


def estimate_band(spectrum: Any, method: BandMethod) -> Band:
    """From one periodogram, in the order of an FFT.

    Args:
      method: "power" and "amplitude" threshold the smoothed spectrum or its root. A carrier does not hide
        its sidebands from the root, and that method also runs on NumPy arrays, but its band cannot wrap
        around. "likelihood" fits two levels, which works deepest in noise.
    """
    xp, bins = spectrum.__array_namespace__(), len(spectrum)
    density = spectrum / (spectrum.mean() + 1e-20)
    centre, width = {"amplitude": _by_amplitude, "power": _by_power, "likelihood": _by_fit}[method](density)
    offsets = (xp.arange(bins) / bins - centre + 0.5) % 1 - 0.5
    outside = xp.abs(offsets) > width / 2
    noise = (density * outside).sum() / xp.maximum(outside.sum(), 1)
    excess = xp.where(xp.abs(offsets) <= 0.6 * width + 0.01 / bins, density - noise, 0)
    weights = excess / xp.maximum(excess.sum(), 1e-3)
    shift = xp.clip((weights * offsets).sum(), -width / 2, width / 2)
    spread = xp.sqrt(xp.clip((weights * (offsets - shift) ** 2).sum(), (width / 16) ** 2, width**2))
    evidence = _evidence(width, (1 - noise * (1 - width)) / width, noise)
    return Band(
        centre, width, (centre + shift + 0.5) % 1 - 0.5, spread, xp.clip(noise, 1e-4, 0.999), evidence
    )


def _by_amplitude(density: Any) -> tuple[Array, Array]:
    xp = density.__array_namespace__()
    pools = xp.pad(xp.fft.fftshift(density).reshape(POOLS, -1).mean(-1), 2)
    level = xp.sqrt(sum(weight * pools[tap : tap + POOLS] for tap, weight in enumerate((1, 2, 3, 2, 1))))
    level /= level.max()
    # The median, by counting: sorting is slow on accelerators.
    median = xp.where((level[:, None] > level).sum(-1) <= POOLS // 2, level, 0).max()
    low, high = _edges(xp.maximum(level - xp.clip(1.2 * median, 0.06, 0.62), 0))
    return (low + high + 1) / (2 * POOLS) - 0.5, xp.maximum((high + 1 - low) / POOLS, 0.04)


def _by_power(density: Array) -> tuple[Array, Array]:
    bins, smooth = len(density), _moving_sum(density, 5)
    smooth /= smooth.max()
    # The geometric mean tracks the noise floor. The bounds serve clean signals and those that fill the band.
    excess = jnp.maximum(smooth - jnp.clip(2.5 * jnp.exp(jnp.log(smooth + 1e-9).mean()), 0.08, 0.4), 0)
    # Counting from the quietest of 32 parts keeps a band across the spectrum's edge whole.
    coarse = smooth[: bins // 32 * 32].reshape(32, -1).sum(-1)
    quietest = (_moving_sum(coarse, 3).argmin() * 2 + 1) * (bins // 32) // 2
    low, high = _edges(excess[(jnp.arange(bins) + quietest) % bins])
    return wrap((quietest + (low + high) // 2) % bins / bins), (high - low + 1) / bins


def _by_fit(density: Array) -> tuple[Array, Array]:
    bins = len(density)
    widths = np.unique(np.geomspace(2, 0.9 * bins, 32).round().astype(int))
    running = running_sum(jnp.tile(density, 2))
    inside = (running[widths[:, None] + jnp.arange(bins)] - running[:bins]) / bins
    share = (widths[:, None] / bins).astype(np.float32)
    evidence = _evidence(share, jnp.maximum(inside, 0) / share, jnp.maximum(1 - inside, 0) / (1 - share))
    row, first = jnp.divmod(jnp.argmax(evidence), bins)
    width = jnp.asarray(share)[row, 0]
    return wrap((first - 0.5) / bins + width / 2), width


def _evidence(width: Any, inside: Any, outside: Any) -> Array:
    xp = inside.__array_namespace__()
    cost = width * xp.log(inside + _SIDELOBE_FLOOR) + (1 - width) * xp.log(outside + _SIDELOBE_FLOOR)
    return xp.where(inside >= outside, np.log1p(_SIDELOBE_FLOOR) - cost, -1)


def _edges(excess: Any) -> tuple[Any, Any]:
    """The first and the last bin."""
    share = excess.cumsum() / excess.sum()
    return (share < _TAIL).sum(), (share < 1 - _TAIL).sum()


def _moving_sum(values: Array, span: int) -> Array:
    return sum((jnp.roll(values, shift - span // 2) for shift in range(span)), jnp.zeros_like(values))
