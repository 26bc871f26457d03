"""Fits each class to a pulse of any length and carrier, whose ends are only roughly known."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.radar.matched_filter import as_parts, least_signal_share
from radmod_jax.classifiers.radar.search import codes, sweeps
from radmod_jax.classifiers.radar.search.codebook import codebook
from radmod_jax.classifiers.radar.search.extent import Extent, stretched
from radmod_jax.classifiers.radar.search.fits import explained
from radmod_jax.classifiers.radar.search.grid import WINDOW, blocks, inside, spectrum_of, times
from radmod_jax.dsp.arithmetic import direction, phasor, power
from radmod_jax.dsp.mixers import mix_down

CLASSES = ("LFM", "NLFM", *codes.BINARY, *codes.POLYPHASE, "T3", "T4")
_LONGEST_CODE = 1.7  # pulse lengths


class Fits(NamedTuple):
    """Arrays by class are in the order of `CLASSES`."""

    shares: Array  # `[4, classes]` of the pulse's energy, as `fits.explained` gives them
    carrier: Array  # the share of the strongest steady tone
    noise: Array  # the share that noise would give
    least_signal: Array  # the share that the right wave would explain, at least
    sizes: Array  # chips, segments, or a sweep's time-bandwidth product, which is negative for a falling LFM
    durations: Array  # of each code, over the pulse's
    width: Array  # the mean distance from its centre frequency, in cycles a pulse
    bend: Array  # how far NLFM's frequency strays from a line, over its own spread
    vertex: Array  # how far from the pulse's middle the two lines of T3 and T4 cross
    envelope: Array  # the power in equal parts


def fit_classes(iq: Array, extent: Extent, pulse_cells: int) -> Fits:
    """For one frame of unit power. The pulse is stretched over `pulse_cells`."""
    cells, duration = round(pulse_cells * WINDOW), extent.stop - extent.start
    middle = extent.start + duration / 2
    frame = jnp.clip((jnp.stack([0, extent.limit]) - middle) / duration, -WINDOW / 2, WINDOW / 2)
    seen, within = (times(cells) > frame[0]) & (times(cells) < frame[1]), np.abs(times(cells)) < 0.5

    def on_grid(samples: Array) -> Array:
        start = middle - duration * WINDOW / 2
        return stretched(mix_down(samples, extent.centre), start, duration / pulse_cells, cells)

    pulse, filtered = jax.vmap(on_grid)(jnp.stack([iq, extent.filtered]))
    pulse, filtered = (
        each * jax.lax.rsqrt(power(inside(each)).mean() + 1e-20) for each in (pulse * seen, filtered * within)
    )
    spectrum, frequencies = spectrum_of(filtered)
    width = (spectrum**1.5 * np.abs(frequencies)).sum() / ((spectrum**1.5).sum() + 1e-20) + 0.5

    lines = sweeps.find_lines(pulse, filtered)
    line, cycles = sweeps.Line(*(field[0] for field in lines)), lines.cycles(cells)
    curves = sweeps.follow_curves(pulse, filtered, cycles[0], width)
    curve = curves[power(inside(pulse * phasor(-curves)).sum(-1)).argmax()]
    swept, bend = _shape_of(curve)
    found = codes.find_binary(pulse, filtered, frame), codes.find_polyphase(pulse, line, frame)
    placed = jax.tree.map(lambda *fields: jnp.concatenate(fields), *found)
    placed = jax.vmap(codes.polished, (None, 0, None))(pulse, placed, frame)

    # Two states are the sign of a real sweep, which is the sum of two opposite ones.
    straight, curved, up, down = phasor(jnp.concatenate([cycles[:1], curve[None], cycles[1:]])) * within
    waves = jnp.concatenate(
        [jnp.stack([straight, curved]), placed.wave(cells) * seen, direction(up + down)[None]]
    )
    energies, noise = explained(pulse, waves, width)
    paired = jnp.abs(lines.rate[1] - lines.rate[2]) / 2
    vertex = jnp.abs(lines.frequency[1] - lines.frequency[2]) / (2 * paired + 1e-3)
    possible = [
        jnp.stack([jnp.abs(line.rate), swept]) > sweeps.LEAST_SWEEP,
        placed.duration < _LONGEST_CODE,
        jnp.stack([vertex > 0.25, vertex <= 0.25]) & (paired > sweeps.LEAST_SWEEP),
    ]
    sizes = [jnp.stack([line.rate, swept]), jnp.asarray(codebook().size)[placed.row], jnp.full(2, paired)]
    own = jnp.where((np.arange(len(iq)) >= extent.start) & (np.arange(len(iq)) < extent.stop), iq, 0)
    return Fits(
        jnp.concatenate([energies, energies[:, -1:]], -1) * jnp.concatenate(possible) / pulse_cells,
        spectrum_of(pulse * within)[0].max() / pulse_cells**2,
        noise / pulse_cells,
        least_signal_share(as_parts(own), duration),
        jnp.concatenate(sizes),
        placed.duration,
        width,
        bend,
        vertex,
        blocks(power(inside(filtered)), 8) * 8 / pulse_cells,
    )


def _shape_of(cycles: Array) -> tuple[Array, Array]:
    """The band that a curve sweeps, and its bend. A polynomial strays at its very ends."""
    pulse = inside(cycles)
    frequency = jnp.diff(pulse[:: len(pulse) // 64]) * 64
    frequency, ramp = frequency - frequency.mean(), np.linspace(-1, 1, len(frequency), dtype=np.float32)
    straight = jnp.square((frequency * ramp).sum()) / np.square(ramp).sum()
    return frequency.max() - frequency.min(), 1 - straight / (jnp.square(frequency).sum() + 1e-6)
