"""Finds where one signal lies in frequency and time, blindly.

Every function takes one signal that is zero past its length, and ignores how much padding follows.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import power, wrap
from radmod_jax.dsp.band import Band, BandMethod, estimate_band
from radmod_jax.dsp.resampling import running_sum

SIDEBAND_EVIDENCE = 10.0  # nats needed to widen a band beyond its spectral lines
SILENCE_EVIDENCE = 5.0  # nats needed to cut a quiet start or end off


def average_spectrum(iq: Array, frame: int) -> Array:
    """`float32[frame]` of mean 1: Welch's spectrum, with every sample weighted equally."""
    hop = frame // 2
    halves = jnp.pad(iq, (hop, hop + -len(iq) % hop)).reshape(-1, hop)
    window = np.sin(np.pi * (np.arange(frame, dtype=np.float32) + 0.5) / frame)
    density = power(jnp.fft.fft(jnp.concatenate([halves[:-1], halves[1:]], 1) * window)).sum(0)
    return density / (density.mean() + 1e-20)


def find_bands(iq: Array, length: Array, frame: int, method: BandMethod) -> tuple[Band, Band]:
    """The signal's band, and one about the same centroid that holds a strong carrier's weak sidebands."""
    density = average_spectrum(iq, frame)
    # Clipping each bin to twice its neighbours three bins away removes spectral lines.
    unlined = jnp.minimum(density, 2 * jnp.maximum(jnp.roll(density, 3), jnp.roll(density, -3)))
    bands = jax.vmap(lambda spectrum: estimate_band(spectrum, method))(jnp.stack([density, unlined]))
    band, sidebands = (Band(*(field[index] for field in bands)) for index in range(2))
    offset = jnp.abs(wrap(sidebands.centroid - band.centroid))
    hidden = (unlined.mean() < 0.9) & (
        sidebands.evidence * jnp.minimum(length, 8 * frame) > SIDEBAND_EVIDENCE
    )
    width = jnp.maximum(band.width, hidden * jnp.minimum(sidebands.width + 2 * offset, 1))
    spread = jnp.maximum(band.spread, hidden * jnp.hypot(sidebands.spread, offset))
    noise = jnp.where(hidden, jnp.minimum(band.noise, sidebands.noise * unlined.mean() + 1e-4), band.noise)
    return band, band._replace(width=width, spread=spread, noise=noise)


def find_extent(running: Array, length: Array, band: Band) -> tuple[Array, Array]:
    """The first sample of the signal and the one past its last, from its `running_sum` at baseband.

    A start or an end is cut off only where it is clearly as quiet as the noise.
    """
    time = jnp.arange(len(running) - 1)
    span = jnp.maximum(jnp.round(0.7 / band.width), 1).astype(jnp.int32)
    low = jnp.clip(time - span // 2, 0, length)
    high = jnp.clip(time - span // 2 + span, 0, length)
    valid = time < length
    level = power(running[high] - running[low]) / jnp.maximum(high - low, 1)
    energy = running_sum(jnp.where(valid, level, 0))
    edges = jnp.minimum(jnp.arange(len(running)), length)
    quiet = jnp.maximum(band.noise, 0.03 * energy[-1] / length)
    excess = energy - quiet * edges
    anchor = jnp.argmax(excess >= excess[-1] / 2)  # the middle of the energy, so inside the burst
    # Two change points of an exponential level, one each side of the anchor, refitted with the level between.
    start, stop = jnp.zeros_like(length), length
    for _ in range(2):
        loud = jnp.maximum((energy[stop] - energy[start]) / jnp.maximum(stop - start, 1), 1.01 * quiet)
        evidence = (energy * (1 / quiet - 1 / loud) - edges * jnp.log(loud / quiet)) / span
        start = jnp.argmin(jnp.where(edges <= anchor, evidence, jnp.inf))
        stop = jnp.minimum(jnp.argmax(jnp.where(edges >= anchor, evidence, -jnp.inf)), length)
    before, after = -evidence[start], evidence[stop] - evidence[-1]
    cut = (jnp.maximum(before, after) > SILENCE_EVIDENCE) & (stop - start >= 8)
    return jnp.where(cut, start, 0), jnp.where(cut, stop, length)
