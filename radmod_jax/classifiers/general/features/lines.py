"""Spectra of a cut-out's powers, whose lines show its symmetry and its symbol rate."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.general.features.baseband import OVERSAMPLING, Baseband, rough_angle
from radmod_jax.dsp.arithmetic import direction, power
from radmod_jax.waveforms.general.window import WINDOW

_BINS = OVERSAMPLING * WINDOW
_CELLS = 1024


class Lines(NamedTuple):
    view: Array  # float32[1024, 14]
    peaks: Array  # float32[10]: the strongest line of each spectrum, and the strongest echoes
    timing_waves: Array  # float32[2, samples]: they peak at symbol centres, of linear signals and of FSK
    timing_spectra: Array


def lines(signal: Baseband) -> Lines:
    y = signal.narrow
    inside = np.arange(_BINS) < OVERSAMPLING * signal.length
    unit, energy = direction(y), power(y)
    lag = jnp.round(0.7 * OVERSAMPLING / jnp.maximum(signal.width, 0.15)).astype(jnp.int32)
    earlier, later = (y[(np.arange(_BINS) + shift) % _BINS] for shift in (-lag, lag))
    bend = jnp.abs(rough_angle(later * y.conj()) - rough_angle(y * earlier.conj()))
    timing = jnp.stack([energy, -bend]) * inside
    timing = (timing - timing.sum(-1, keepdims=True) / inside.sum()) * inside

    square = unit * unit
    fourth = square * square
    powers = [signal.wide, y * y, fourth * energy, fourth * fourth * energy]
    spectra = power(jnp.fft.fft(jnp.concatenate([jnp.stack(powers), timing])))
    spectra = spectra / (spectra.mean(-1, keepdims=True) + 1e-20) + 1e-5

    # Flattening the spectrum sharpens the echo of a cyclic prefix.
    echo = power(jnp.fft.fft(spectra[0] ** 0.7))
    echo = (echo / echo[0] * signal.length)[: _BINS // 2].reshape(_CELLS, -1).max(-1)
    cells = jnp.fft.fftshift(spectra, -1).reshape(len(spectra), _CELLS, -1)
    levels = jnp.log(jnp.concatenate([cells.max(-1), cells.mean(-1), echo[None] + 0.1])) / 4
    view = jnp.concatenate([levels, np.linspace(-1, 1, _CELLS, dtype=np.float32)[None]]).T
    # Echoes that come more than 8, or 40, inverse bandwidths late are not the pulse shape's own.
    late = np.arange(_CELLS) * (_BINS // 2 // _CELLS) / OVERSAMPLING * signal.width > jnp.array([[8], [40]])
    kurtosis = (power(jnp.stack([signal.wide, y])) ** 2).sum(-1) / inside.sum()
    peaks = [
        2 * levels[: len(spectra)].max(-1) - 2,
        jnp.log((echo * late).max(-1) + 1) - 2,
        3 * jnp.log(kurtosis + 1e-3) - 1,
    ]
    return Lines(view, jnp.concatenate(peaks), timing, spectra[-2:])
