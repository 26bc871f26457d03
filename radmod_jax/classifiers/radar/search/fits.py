"""How much of a pulse each fitted wave explains, as it is and through simple channels."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.radar.search.grid import WINDOW, blocks
from radmod_jax.dsp.arithmetic import power, product

_BAND_EDGES = np.array([-3.2, -2.2, -1.4, -0.7, 0, 0.7, 1.4, 2.2, 3.2], np.float32)  # in `width`
_FADES = 5


def explained(iq: Array, waves: Array, width: Array) -> tuple[Array, Array]:
    """The energy in `iq` of each of `waves`, and the energy that noise like what is left would give any wave.

    The energies are `[4, waves]`: as it is, with an echo, through a filter, and with a fading gain.

    Args:
      width: the pulse's mean distance from zero frequency, in cycles a pulse.
    """
    cells, spectrum, spectra = len(iq), jnp.fft.fft(iq), jnp.fft.fft(waves)
    crossed, own = spectrum * spectra.conj(), power(spectra)
    matches, likeness = jnp.fft.ifft(crossed), jnp.fft.ifft(own)
    energy = likeness[:, :1].real + 1
    plain = power(matches[:, :1]) / energy
    echoes = power(matches - matches[:, :1] / energy * likeness) / (1.02 * energy - power(likeness) / energy)

    band = (np.fft.fftfreq(cells, WINDOW / cells).astype(np.float32)[:, None] > _BAND_EDGES * width).sum(-1)
    bands = 1.0 * (band[:, None] == np.arange(len(_BAND_EDGES) + 1))
    real, imag, energies = product("pwk,kb->pwb", jnp.stack([crossed.real, crossed.imag, own]), bands) / cells
    filtered = ((real**2 + imag**2) / (energies + 1e-3 * energy)).sum(-1)
    faded = (power(blocks(iq * waves.conj(), _FADES)) / (blocks(power(waves), _FADES) + 1e-3)).sum(-1)

    best = plain.argmax()
    left = power(spectrum - matches[best, 0] / energy[best] * spectra[best])
    weights = jnp.sqrt(own[best] * own.mean(0))
    noise = (left * weights).sum() / (weights.sum() * energy[best, 0] + 1e-20)
    return jnp.stack([plain[:, 0], plain[:, 0] + echoes.max(-1), filtered, faded]), noise
