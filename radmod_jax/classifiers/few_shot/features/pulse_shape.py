"""Pictures of one pulse that ignore its carrier phase and tolerate errors in frequency and time.

`cells` is the pulse at baseband, resampled to a fixed count and of unit energy, so frequencies are in
cycles a pulse.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.dsp.arithmetic import power, product
from radmod_jax.dsp.resampling import interpolate

IMAGE_COLUMNS = 24
IMAGE_SPREADS = 2.6  # how far an image reaches either side of the centre, in standard deviations


def scaled_spectrogram(cells: Array, spread: Array, rows: int) -> Array:
    """`float32[rows * IMAGE_COLUMNS]`: magnitudes against time and frequency in units of `spread`."""
    count = len(cells)
    distance = (np.arange(count) + 0.5) / count * rows - (np.arange(rows)[:, None] + 0.5)
    windows = np.exp(-0.5 * (distance / 0.7) ** 2).astype(np.float32)
    running = jnp.cumsum(jnp.fft.fftshift(power(jnp.fft.fft(cells * windows)), -1), -1)
    reach = IMAGE_SPREADS * jnp.hypot(spread, rows / 6)
    edges = interpolate(running, (count - 1) / 2 + reach * np.linspace(-1, 1, IMAGE_COLUMNS + 1))
    return _root_shares(edges[:, 1:] - edges[:, :-1])


def ambiguity(cells: Array) -> Array:
    """The ambiguity function's magnitude, in pools that widen with the delay and the Doppler shift."""
    count = len(cells)
    lags = np.unique(np.geomspace(1, count / 2, 20).round().astype(int))
    products = jnp.pad(cells, (0, count))[lags[:, None] + np.arange(count)] * cells.conj()
    doppler = np.arcsinh(np.fft.fftfreq(count, 1 / count) / 4)
    pools = np.linspace(doppler.min(), -doppler.min(), 29)
    weights = np.maximum(1 - np.abs(doppler[:, None] - pools) / (pools[1] - pools[0]), 0).astype(np.float32)
    return _root_shares(jnp.sqrt(product("lf,fp->lp", power(jnp.fft.fft(products)) ** 2, weights)))


def _root_shares(powers: Array) -> Array:
    powers = jnp.maximum(powers, 0).reshape(-1)
    return jnp.sqrt(powers / (powers.sum() + 1e-20) + 1e-6)
