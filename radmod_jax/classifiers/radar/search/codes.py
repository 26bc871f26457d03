"""Fits the codebook's codes to a pulse on the grid, without trusting its ends."""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from radmod_jax.classifiers.radar.search.codebook import CHIPS, LINEAR_LAWS, ORDERS, SQUARE_LAWS, codebook
from radmod_jax.classifiers.radar.search.grid import WINDOW, blocks, inside, pick, spectrum_of, times
from radmod_jax.classifiers.radar.search.sweeps import Line
from radmod_jax.dsp.arithmetic import constant_phasor, phasor, power, product, product_parts
from radmod_jax.dsp.carrier import estimate_carrier
from radmod_jax.dsp.resampling import cell_sums, running_sum
from radmod_jax.xla.barriers import stored_on_cpu

BINARY, POLYPHASE = ("BPSK", "T1", "T2"), ("Frank", "P1", "P2", "P3", "P4")
_UNSEEN = 0.15  # what a code's part outside the frame costs, beside a part inside that does not match
_BINARY_CELLS = 160
_BINARY_LENGTHS = 1.015 ** np.arange(-7, 8, dtype=np.float32)
_BINARY_SHIFTS = np.arange(-16, 17, dtype=np.float32) / 256
_SHIFTS = np.arange(-2, 3, dtype=np.float32)
_SHIFT_SIZES = np.array([0.18, 0.055], np.float32)  # of a chip, in each round
_BLOCKS = 20
_RETUNINGS = np.linspace(-0.7, 0.7, 29, dtype=np.float32)  # cycles a pulse


class Placed(NamedTuple):
    """A code of the codebook on the grid."""

    row: Array
    middle: Array
    duration: Array
    frequency: Array
    direction: Array

    def wave(self, cells: int, added: Array | float = 0.0) -> Array:
        """`[..., cells]`, with `added` cycles."""
        book = codebook()
        row, middle, duration, frequency, direction = (field[..., None] for field in self)
        first, steps = (jnp.asarray(column)[row] for column in (book.first, book.steps))
        place = (times(cells) - middle) * (steps / duration) + steps / 2
        chips = first + jnp.clip(place.astype(jnp.int32), 0, steps - 1)
        cycles = jnp.asarray(book.cycles).at[chips].get(mode="promise_in_bounds", wrap_negative_indices=False)
        # Merged with the look-up or with a later sum, the sines would not be vectorised.
        wave = phasor(stored_on_cpu(direction * cycles + frequency * times(cells) + added))
        on = 1.0 * (jnp.abs(times(cells) - middle) < duration / 2)
        return jax.lax.complex(*stored_on_cpu((wave.real * on, wave.imag * on)))


def find_binary(iq: Array, filtered: Array, frame: Array) -> Placed:
    """The best code of each `BINARY` class. Squaring such a pulse leaves only its carrier.

    Args:
      frame: the times between which there are samples.
    """
    cells, squared = len(iq), jnp.square(filtered)
    frequency = estimate_carrier(spectrum_of(squared)[0], "parabola").frequency * cells / WINDOW / 2
    cycles = frequency * times(cells)
    cycles += jnp.angle((squared * phasor(-2 * cycles)).sum() + 1e-20) / (4 * np.pi)
    starts, steps = cells * (1 - _BINARY_LENGTHS) / 2, cells * _BINARY_LENGTHS / _BINARY_CELLS
    running = running_sum((iq * phasor(-cycles)).real)
    scaled = jax.vmap(lambda start, step: cell_sums(running, start, step, _BINARY_CELLS))(starts, steps)
    rows, bank = _binary_bank()
    middles, durations = np.broadcast_arrays(
        _BINARY_LENGTHS[:, None] * _BINARY_SHIFTS, _BINARY_LENGTHS[:, None]
    )
    scores = jnp.square(product("lk,csk->cls", scaled, bank)) / _cost(middles, durations, frame)
    scores = scores.reshape(len(rows), -1)
    code = _best_of_each(BINARY, rows, scores.max(-1))
    middle, duration = (pick(each.ravel(), scores[code]) for each in (middles, durations))
    return Placed(
        jnp.asarray(rows)[code], middle, duration, jnp.full(len(code), frequency), jnp.ones(len(code))
    )


def find_polyphase(iq: Array, line: Line, frame: Array) -> Placed:
    """The best code of each `POLYPHASE` class that has `line` among its strongest.

    The rate gives each count of chips its duration. With the sweep removed, a later code is the same one
    shifted, so one correlation tries every start.
    """
    cells, book, rate, direction = len(iq), codebook(), jnp.abs(line.rate), jnp.sign(line.rate)
    lesser = jnp.clip(jnp.sqrt(rate).astype(int), ORDERS[0], ORDERS[-2])
    orders = lesser + np.arange(2)
    counts = jnp.stack([*orders**2, rate, _chip_rate(iq, rate) ** 2 / (rate + 1e-3)])
    nearest = jnp.abs(counts[:, None] - CHIPS).argmin(-1)
    choices = dict.fromkeys(SQUARE_LAWS, orders - ORDERS[0]) | dict.fromkeys(LINEAR_LAWS, nearest)
    row = jnp.concatenate([book.rows[law][0] + index for law, index in choices.items()]).repeat(2)
    kinds = np.repeat([book.rows[law][0] for law in choices], [2 * len(each) for each in choices.values()])

    duration = jnp.sqrt(jnp.asarray(book.size)[row] / (rate + 1e-3))
    offset = direction * jnp.asarray(book.lines)[row, np.arange(len(row)) % 2] / duration
    centred = Placed(row, 0 * offset, duration, -offset, jnp.full(len(row), direction))
    residues = jnp.fft.fft(centred.wave(cells, -line.rate / 2 * times(cells) ** 2))
    matches = jnp.fft.ifft(jnp.fft.fft(iq * phasor(-line.cycles(cells))) * residues.conj())
    reach = cells // 10
    middles = np.arange(-reach, reach + 1, dtype=np.float32) * np.float32(WINDOW / cells)
    scores = power(jnp.concatenate([matches[:, -reach:], matches[:, : reach + 1]], -1))
    scores /= _cost(middles, duration[:, None], frame)
    best = _best_of_each(POLYPHASE, kinds, scores.max(-1))
    found, middle = Placed(*(field[best] for field in centred)), pick(middles, scores[best])
    return found._replace(middle=middle, frequency=found.frequency + line.frequency + line.rate * middle)


def polished(iq: Array, code: Placed, frame: Array) -> Placed:
    """One code, with each end moved by part of a chip and its carrier retuned.

    A short block matches a stretched code as it does a shifted one, so a few shifts serve for every move.
    """
    chip = code.duration / jnp.asarray(codebook().detail)[code.row]
    start, stop = (each.ravel() for each in np.meshgrid(_SHIFTS, _SHIFTS))
    later, longer = (start + stop) / 2, stop - start
    by_block = later[:, None] + longer[:, None] * times(_BLOCKS)
    shares = np.array([np.interp(by_block, _SHIFTS, own) for own in np.eye(len(_SHIFTS))], np.float32)
    turns = constant_phasor(-np.outer(times(_BLOCKS), _RETUNINGS))

    def moved(code: Placed, step: Array) -> tuple[Placed, None]:
        shifted = code._replace(middle=code.middle + _SHIFTS * step).wave(len(iq))
        sums = (blocks(iq * shifted.conj(), _BLOCKS)[:, None] * shares).sum(0)
        middles = code.middle + (later + longer * code.middle) * step
        durations = code.duration * (1 + longer * step)
        scores = power(jax.lax.complex(*product_parts("mb,bf->mf", sums, turns)))
        best = (scores.max(-1) / _cost(middles, durations, frame)).argmax()
        frequency = code.frequency + pick(_RETUNINGS, scores[best])
        return code._replace(middle=middles[best], duration=durations[best], frequency=frequency), None

    return jax.lax.scan(moved, code, chip * _SHIFT_SIZES)[0]


def _cost(middle: Array | np.ndarray, duration: Array | np.ndarray, frame: Array) -> Array:
    """The energy of a code, by which its match is divided."""
    seen = jnp.minimum(middle + duration / 2, frame[1]) - jnp.maximum(middle - duration / 2, frame[0])
    return seen + _UNSEEN * (duration - seen)


def _chip_rate(iq: Array, near: Array) -> Array:
    """From the steps between chips."""
    pulse = inside(iq)
    steps = power(pulse[2:] - pulse[:-2])
    spectrum, frequencies = spectrum_of(jnp.pad(steps - steps.mean(), (0, len(iq) - len(steps))))
    return pick(frequencies, spectrum * (jnp.abs(frequencies - near) < 0.15 * near))


def _best_of_each(names: tuple[str, ...], rows: np.ndarray, scores: Array) -> Array:
    """For each class, the place of the best score among `rows` of the codebook."""
    return jnp.where(np.array([np.isin(rows, _rows_of(name)) for name in names]), scores, -1).argmax(-1)


def _rows_of(name: str) -> np.ndarray:
    return np.concatenate([rows for law, rows in codebook().rows.items() if law.split()[0] == name])


@cache
def _binary_bank() -> tuple[np.ndarray, np.ndarray]:
    """The rows of the binary codes, and `[codes, shifts, cells]` of their signs."""
    book, rows = codebook(), np.concatenate([_rows_of(name) for name in BINARY])
    edges = np.linspace(-WINDOW / 2, WINDOW / 2, _BINARY_CELLS + 1) - _BINARY_SHIFTS[:, None] + 0.5
    bank = []
    for first, steps in zip(book.first[rows], book.steps[rows], strict=True):
        running = np.r_[0, np.cumsum(1 - 4 * book.cycles[first : first + steps])] / steps
        bank.append(np.diff(np.interp(edges, np.linspace(0, 1, steps + 1), running)) * _BINARY_CELLS)
    return rows, np.array(bank, np.float32)
