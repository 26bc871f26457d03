"""Coherent matching of pulses to templates, over shifts in frequency and small warps of time.

Pulses and templates have the same count of cells and unit energy. Shifts are in cycles a pulse.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product

SHIFT_STEP = 0.5
NEARBY_SHIFTS = SHIFT_STEP * np.arange(-5, 6)
WARP_STEP = 1.25  # cells
WARP_STEPS = 4  # either way, for each end of the pulse


def shifts(cells: int) -> np.ndarray:
    """The shifts to search, which cover the error in a noisy pulse's centre frequency."""
    reach = min(cells // 4, 48)
    return SHIFT_STEP * np.arange(-reach, reach + 1)


def cell_times(cells: int) -> np.ndarray:
    """In pulse lengths from the pulse's middle."""
    return ((np.arange(cells) + 0.5) / cells - 0.5).astype(np.float32)


def tones(cycles: np.ndarray, cells: int) -> np.ndarray:
    """`complex64[..., cells]` that shift a pulse up by `cycles`."""
    return constant_phasor(cycles[..., None] * cell_times(cells))


def warp(pulses: Array) -> Array:
    """`[..., warps, cells]`: each pulse with its two ends moved by every pair of steps, at unit energy."""
    cells = pulses.shape[-1]
    # Each pulse is interpolated at quarter cells once, and every warp reads the nearest of those.
    padded = jnp.pad(pulses, [(0, 0)] * (pulses.ndim - 1) + [(3, 4)])
    distances = np.arange(-3, 5)[:, None] - np.arange(4) / 4
    lanczos = (np.sinc(distances) * np.sinc(distances / 4)).astype(np.float32)
    quarters = sum(padded[..., tap : tap + cells, None] * weights for tap, weights in enumerate(lanczos))
    moves = WARP_STEP * np.arange(-WARP_STEPS, WARP_STEPS + 1)
    along = cell_times(cells) + 0.5
    places = np.arange(cells) + moves[:, None, None] * (1 - along) + moves[:, None] * along
    nearest = np.round(4 * places.reshape(-1, cells)).astype(np.int32)
    inside = np.clip(nearest, 0, 4 * cells - 1)
    warped = jnp.reshape(quarters, (*pulses.shape[:-1], -1))[..., inside] * (np.abs(nearest - inside) <= 2)
    return warped * jax.lax.rsqrt(power(warped).sum(-1, keepdims=True) + 1e-20)


def shifted_matches(pulses: Array, templates: Array, cycles: np.ndarray) -> Array:
    """`float32[..., pulses, shifts - 1, templates]`: squared correlations.

    Each is the better of those at its shift and half a step on. The sum of two neighbouring correlations
    stands for the one between them, to within 0.3%.
    """
    cells = pulses.shape[-1]
    moved = pulses[..., None, :] * tones(cycles, cells)
    rows = jnp.concatenate([moved.real, moved.imag], -1)
    real, imag = (
        product("...psc,...tc->...pst", rows, jnp.concatenate(halves, -1))
        for halves in ((templates.real, templates.imag), (-templates.imag, templates.real))
    )
    gain = 2 + 2 * np.sinc(SHIFT_STEP)
    between = (real[..., 1:, :] + real[..., :-1, :]) ** 2 + (imag[..., 1:, :] + imag[..., :-1, :]) ** 2
    return jnp.maximum((real**2 + imag**2)[..., :-1, :], between / gain)


def rigid_matches(pulses: Array, templates: Array) -> tuple[Array, Array]:
    """The best squared correlation of each pulse with each template, and the shift that gives it."""
    cycles = shifts(pulses.shape[-1])
    matches = shifted_matches(pulses, templates, cycles)
    return matches.max(-2), jnp.asarray(cycles, jnp.float32)[matches.argmax(-2)]


def warped_matches(pulses: Array, templates: Array, cycles: Array) -> Array:
    """`[pulses, warps, k]`: each warp's best squared correlation with a pulse's `templates[pulses, k]`.

    The search is near the shifts `cycles[pulses, k]`.
    """
    aligned = templates * phasor(-cycles[..., None] * cell_times(pulses.shape[-1]))
    return shifted_matches(aligned, warp(pulses), -NEARBY_SHIFTS).max(-2).swapaxes(-1, -2)
