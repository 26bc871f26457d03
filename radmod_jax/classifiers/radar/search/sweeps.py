"""Fits swept frequencies to a pulse on the grid. A rate is in cycles a pulse squared."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import legendre

from radmod_jax.classifiers.radar.search.grid import WINDOW, blocks, inside, pick, spectrum_of, times
from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product, product_parts

LEAST_SWEEP = 4.0  # cycles a pulse: less is a carrier
_LAGS = np.linspace(0.03, 0.6, 20)
_BLOCKS = 32
_DEGREES = (
    8,
    18,
)  # of a curve's phase: the second for a `width` over `_WIDE`, whose sharp ends cost more cycles
_WIDE = 50
_NARROWEST = 3.0  # cycles a pulse: the last filter that follows a curve
_NARROWINGS = 10


class Line(NamedTuple):
    """A linear sweep. Its frequency and phase are those at the pulse's middle."""

    rate: Array
    frequency: Array
    phase: Array

    def cycles(self, cells: int) -> Array:
        rate, frequency, phase = (field[..., None] for field in self)
        return (rate / 2 * times(cells) + frequency) * times(cells) + phase


def find_lines(iq: Array, filtered: Array) -> Line:
    """Three: the strongest, and the strongest pair of opposite rates, as a two-state sweep has."""
    cells, pulse = len(iq), inside(filtered)
    count = len(pulse)
    # A sweep times its own past is a tone at the rate times the lag, whatever its carrier and its ends.
    lags = np.round(_LAGS * count).astype(int)
    beats = jnp.stack([jnp.pad(pulse[lag:] * pulse[:-lag].conj(), (0, lag)) for lag in lags])
    rates = np.arange(LEAST_SWEEP, count, 2, dtype=np.float32)
    bins = np.round(np.multiply.outer([rates, -rates], lags / count * WINDOW)).astype(int) % cells
    tones = power(jnp.fft.fft(beats, cells)).ravel()
    evidence = tones.at[bins + cells * np.arange(len(lags))].get(mode="promise_in_bounds").sum(-1)
    paired = pick(rates, evidence.sum(0) + 2 * evidence.min(0))
    rate = jnp.stack([pick(np.r_[rates, -rates], evidence.ravel()), paired, -paired])

    spectra, frequencies = spectrum_of(filtered * phasor(-rate[:, None] / 2 * times(cells) ** 2))
    frequency = pick(frequencies, spectra + jnp.roll(spectra, 1, -1) + jnp.roll(spectra, -1, -1))
    lines = Line(rate, frequency, 0 * rate)
    for reach in (3.5, 0.5):
        waves = inside(phasor(lines.cycles(cells)))
        heard = waves * (inside(iq) * waves.conj()).mean(-1, keepdims=True)
        others = jnp.stack([0 * heard[0], heard[2], heard[1]])  # each of the pair would pull the other's fit
        steps, turns = _nearby_lines(reach)
        sums = jax.lax.complex(
            *product_parts("lb,bs->ls", blocks((inside(iq) - others) * waves.conj(), _BLOCKS), turns)
        )
        rate, frequency = pick(steps.T, power(sums)).T
        phase = jnp.angle(jax.vmap(pick)(sums, power(sums))) / (2 * np.pi)
        lines = Line(lines.rate + rate, lines.frequency + frequency, phase + lines.phase)
    return lines


def follow_curves(iq: Array, filtered: Array, line: Array, width: Array) -> Array:
    """The phase of two smooth sweeps, in cycles: one drawn in from the whole band, and one bent from `line`.

    Each round filters around the curve, more narrowly than the last, and moves it to what passed.
    """
    cells = len(iq)
    from_slopes, from_phases = jnp.where(
        width > _WIDE, *(_polynomials(cells, each) for each in _DEGREES[::-1])
    )
    frequencies = np.fft.fftfreq(cells, WINDOW / cells).astype(np.float32)
    widest = jnp.maximum(width * np.array([[5], [0.6]], np.float32), 1.5 * _NARROWEST)

    def moved(cycles: Array, progress: Array) -> tuple[Array, None]:
        passband = jnp.exp(-jnp.square(frequencies / (widest * (_NARROWEST / widest) ** progress)) / 2)
        near = jnp.fft.ifft(jnp.fft.fft(filtered * phasor(-cycles)) * passband)
        turns = blocks(inside(jnp.roll(near, -1, -1) * near.conj()), _BLOCKS)
        slopes = jnp.angle(turns + 0.1 * jnp.sqrt(power(turns)).mean(-1, keepdims=True) + 1e-20)
        return cycles + product("cb,bk->ck", 1.1 * slopes, from_slopes), None

    def aligned(cycles: Array, _: None) -> tuple[Array, None]:
        left = blocks(inside(iq * phasor(-cycles)), _BLOCKS)
        errors = (left * left.mean(-1, keepdims=True).conj()).imag / (
            power(left).mean(-1, keepdims=True) + 1e-20
        )
        return cycles + product("cb,bk->ck", errors, from_phases), None

    cycles = jax.lax.scan(moved, jnp.stack([0 * line, line]), jnp.linspace(0, 1, _NARROWINGS, dtype="f4"))[0]
    return jax.lax.scan(aligned, cycles, length=3)[0]


@cache
def _nearby_lines(reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Changes of rate and of frequency, and what each does to the blocks of a pulse."""
    steps = np.mgrid[-1:1:15j, -0.5:0.5:15j].reshape(2, -1).astype(np.float32) * reach
    middles = (np.arange(_BLOCKS)[:, None] + 0.5) / _BLOCKS - 0.5
    return steps, constant_phasor(-(steps[0] / 2 * middles + steps[1]) * middles)


@cache
def _polynomials(cells: int, degree: int) -> np.ndarray:
    """From blocks' radians a cell, and from their radians, to the cycles of the polynomial that fits them."""
    basis: Any = legendre.legvander(np.clip(2 * times(cells), -1, 1), degree)[:, 1:].T
    slopes, phases = (blocks(inside(each), _BLOCKS) for each in (np.roll(basis, -1, -1) - basis, basis))
    fits = (np.linalg.pinv(2 * np.pi * each * _BLOCKS * WINDOW / cells) for each in (slopes, phases))
    return np.array([fit @ basis for fit in fits], np.float32)
