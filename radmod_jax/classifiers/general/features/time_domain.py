"""Views of a cut-out against time."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.features.baseband import OVERSAMPLING, Baseband, rough_angle
from radmod_jax.dsp.arithmetic import power
from radmod_jax.waveforms.general.window import WINDOW

_OUTLINE_POINTS = 512
_PICTURE_SIDE = 64
_PICTURE_SPAN = 1.7  # of the occupied band


def waveform(signal: Baseband) -> Array:
    """`[WINDOW, 10]`: amplitude, frequency and I/Q at the cut-out's own rate."""
    wide, narrow = signal.wide[::OVERSAMPLING], signal.narrow[::OVERSAMPLING]
    near, far = (jnp.roll(narrow, -lag) * jnp.roll(narrow, lag).conj() for lag in (1, 3))
    step = jnp.roll(wide, -1) * wide.conj()
    frequency = jnp.clip(2 * rough_angle(near) / jnp.maximum(signal.width, 0.15), -4, 4)
    channels = [2 * jnp.abs(narrow) - 2, 2 * jnp.abs(wide) - 2, frequency, 6 * rough_angle(step)]
    channels += [*_parts(near), *_parts(far), narrow.real, narrow.imag]
    return jnp.stack(channels, -1) * (np.arange(WINDOW) < signal.length)[:, None]


def outline(signal: Baseband) -> Array:
    """`[512, 8]`: the whole length stretched to one size, so that a code's chips fall in known places."""
    time = (np.arange(_OUTLINE_POINTS, dtype=np.float32) + 0.5) / _OUTLINE_POINTS * signal.length
    reach = 1 / jnp.maximum(signal.width, 0.15)
    before, early, now, late, after = signal.at(time + reach * jnp.array([-1, -0.3, 0, 0.3, 1])[:, None])
    near, far = late * early.conj(), after * before.conj()
    return jnp.stack(
        [2 * jnp.abs(now) - 2, 5 * rough_angle(near), *_parts(near), *_parts(far), now.real, now.imag], -1
    )


def picture(signal: Baseband) -> Array:
    """`[64, 64, 2]`: spectrograms of the whole length and the occupied band, with two window lengths."""
    side = _PICTURE_SIDE
    span = jnp.clip(_PICTURE_SPAN * signal.width, 0.12, 1)
    taps = np.arange(side, dtype=np.float32) - side // 2
    time = ((np.arange(side, dtype=np.float32) + 0.5) / side * signal.length)[:, None] + taps / span
    frames = signal.at(time) * ((time >= 0) & (time < signal.length)) * (1 - 2 * (np.arange(side) % 2))
    spread = jnp.minimum(jnp.sqrt(signal.length * span) * jnp.array([0.15, 0.5]), jnp.array([4.0, 14.0]))
    energy = power(jnp.fft.fft(frames * jnp.exp(-0.5 * (taps / spread[:, None, None]) ** 2)))
    return jnp.moveaxis(jnp.sqrt(energy / (energy.mean((1, 2), keepdims=True) + 1e-20)), 0, -1) - 0.5


def _parts(product: Array) -> tuple[Array, Array]:
    """The real and imaginary parts of a lag product, in units of amplitude."""
    scaled = product / jnp.sqrt(jnp.abs(product) + 1e-6)
    return scaled.real, scaled.imag
