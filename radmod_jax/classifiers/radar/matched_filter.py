"""Matches whole pulses to templates over a range of carriers, in real arithmetic.

Complex values are `parts`: `[real or imaginary, ...]`. Shifts in frequency are in cycles a pulse.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from radmod_jax.dsp.arithmetic import constant_phasor, phasor, product
from radmod_jax.dsp.carrier import CarrierMethod, estimate_carrier

SHIFT_STEP = 0.5
_BETWEEN_SHIFTS = 0.526  # makes the three-point estimate of a sinc's peak exact half-way between two shifts
_FRAME, _BINS = 32, 64  # of the spectrum that finds a pulse's band


def as_parts(iq: Array) -> Array:
    return jnp.stack([iq.real, iq.imag])


def turned_back(parts: Array, cycles: ArrayLike) -> Array:
    """`parts` times `exp(-j 2π cycles)`."""
    turn = phasor(jnp.asarray(cycles))
    return parts * turn.real + jnp.stack([parts[1], -parts[0]]) * turn.imag


def band_centre(parts: Array, method: CarrierMethod) -> Array:
    """The centre of the strongest band in each of `parts[2, signals, samples]`, in cycles a sample."""
    hop, frequencies = _FRAME // 2, np.fft.fftfreq(_BINS).astype(np.float32)
    halves = jnp.pad(parts, ((0, 0), (0, 0), (hop, hop + -parts.shape[-1] % hop)))
    halves = halves.reshape(*parts.shape[:2], -1, hop)
    frames = jnp.concatenate([half for part in halves for half in (part[:, :-1], part[:, 1:])], -1)
    times = np.arange(_FRAME)[:, None] + 0.5
    waves = np.sin(np.pi * times / _FRAME) * np.exp(-2j * np.pi * times * frequencies)
    dft = np.block([[waves.real, waves.imag], [-waves.imag, waves.real]]).astype(np.float32)
    spectrum = jnp.square(product("bfn,nk->bfk", frames, dft)).reshape(len(frames), -1, _BINS).sum(1)
    return jax.vmap(lambda one: estimate_carrier(one, method).frequency)(spectrum)


def least_signal_share(parts: Array, lengths: Array) -> Array:
    """A lower bound on the share of each pulse's power that is a steady envelope and not noise.

    It is the M2M4 estimate, less four standard errors.
    """
    powers = jnp.square(parts).sum(0)
    unsteadiness = jnp.square(powers).sum(-1) * lengths / (jnp.square(powers.sum(-1)) + 1e-20) - 1
    return jnp.sqrt(jnp.clip(1 - unsteadiness * (1 + 8 / jnp.sqrt(lengths)), 1e-12, 1))


def baseband_cells(parts: Array, lengths: Array, carriers: Array, cells: int) -> Array:
    """`[signals, 2, cells]`: each pulse less its carrier, as means over equal shares of its length."""
    samples = parts.shape[-1]
    baseband = turned_back(parts, carriers[:, None] * np.arange(samples, dtype=np.float32))
    before = jnp.cumsum(baseband, -1) - baseband
    span = lengths[:, None] / cells
    # Sample k stands for the times within half a sample of k.
    edges = jnp.minimum(span * np.arange(cells + 1, dtype=np.float32) + 0.5, samples)
    whole = jnp.minimum(edges.astype(jnp.int32), samples - 1)
    total, last = (jnp.take_along_axis(part, whole[None], -1, mode="clip") for part in (before, baseband))
    return (jnp.diff(total + last * (edges - whole)) / span).swapaxes(0, 1)


def shifts_within(reach: float) -> np.ndarray:
    """The shifts that `matches` scores, out to `reach` each way."""
    steps = int(np.ceil(reach / SHIFT_STEP))
    return SHIFT_STEP * np.arange(-steps, steps + 1, dtype=np.float32)


def matches(cells: Array, complex_templates: Array, real_templates: Array, reach: float) -> Array:
    """`[signals, shifts, templates]`: the squared mean product of each pulse with each shifted template.

    Each value is raised to the peak that its neighbours imply, so a carrier between two shifts loses nothing.

    Args:
      cells: `[signals, 2, cells]`.
      complex_templates: `[2, templates, cells]`, which come first in the result.
      real_templates: `[templates, cells]`.
    """
    count = cells.shape[-1]
    turns = constant_phasor(-np.outer(shifts_within(reach + SHIFT_STEP), np.arange(count) / count)) / count
    from_real, from_imag = (np.array([part.real, part.imag], np.float32) for part in (turns, 1j * turns))
    shifted = cells[:, 0, None, None] * from_real + cells[:, 1, None, None] * from_imag
    rows = len(real_templates) + complex_templates.shape[1]
    bank = jnp.concatenate([complex_templates[0], real_templates, complex_templates[1]])
    sums = product("bpsn,nk->bpsk", shifted, bank.T)
    direct, crossed = sums[..., :rows], jnp.pad(sums[..., rows:], [(0, 0)] * 3 + [(0, len(real_templates))])
    size = jnp.sqrt((direct[:, 0] + crossed[:, 1]) ** 2 + (direct[:, 1] - crossed[:, 0]) ** 2 + 1e-20)
    return size[:, 1:-1] ** 2 + _BETWEEN_SHIFTS * (size[:, 2:] - size[:, :-2]) ** 2
