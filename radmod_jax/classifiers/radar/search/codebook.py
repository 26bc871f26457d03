"""Every phase code that the search knows, chip by chip, in one table."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.dsp.arithmetic import constant_phasor
from radmod_jax.waveforms.radar_codes import BARKER_CODES, CODES, VARIANTS, Pulse

SQUARE_LAWS, LINEAR_LAWS = ("Frank", "Frank from one", "P1", "P1 by rows", "P2"), ("P3", "P4")
ORDERS = range(3, 33)
CHIPS = np.array(sorted({*range(8, 257), *(order**2 for order in ORDERS)}))
_BARKER_LENGTHS = (3, 4, 5, 7, 11, 13)
_SEGMENTS = {"T1": range(2, 9), "T1 from one": range(4, 7), "T2": range(2, 9), "T2 truncated": range(4, 7)}
_POLYTIME_STEPS = 1680  # a multiple of each count of segments


class Codebook(NamedTuple):
    """Each field but the first two has a row for each code. Polyphase codes all sweep upwards."""

    rows: dict[str, np.ndarray]  # of each law's codes, from the shortest up
    cycles: np.ndarray
    first: np.ndarray  # its place in `cycles`
    steps: np.ndarray
    size: np.ndarray  # chips or segments
    detail: np.ndarray  # how many of its shortest parts would fill it
    lines: np.ndarray  # the two strongest once its sweep is removed, in cycles a pulse from the carrier


@cache
def codebook() -> Codebook:
    signs = [np.array([chip == "-" for chip in BARKER_CODES[chips]]) / 2 for chips in _BARKER_LENGTHS]
    codes = {"BPSK": [(code[::way], len(code), len(code)) for code in signs for way in (1, -1)]}
    for law, counts in _SEGMENTS.items():
        codes[law] = [(_cycles(law, _POLYTIME_STEPS, m), m, m * m * (1 + ("T1" in law))) for m in counts]
    for law in SQUARE_LAWS:
        codes[law] = [(_cycles(law, m * m, m) * (-1 if law == "P2" else 1), m * m, m * m) for m in ORDERS]
    for law in LINEAR_LAWS:
        codes[law] = [(_cycles(law, chips, chips), chips, chips) for chips in CHIPS]
    cycles, size, detail = zip(*(code for group in codes.values() for code in group), strict=True)
    steps = np.array([len(code) for code in cycles], np.int32)
    rows = np.split(np.arange(len(steps)), np.cumsum([len(group) for group in codes.values()]))
    return Codebook(
        dict(zip(codes, rows, strict=False)),
        np.concatenate(cycles, dtype=np.float32),
        np.cumsum(steps, dtype=np.int32) - steps,
        steps,
        *(np.array(column, np.float32) for column in (size, detail, [*map(_lines, cycles)])),
    )


def _cycles(law: str, steps: int, order: int) -> Any:
    fields: Any = (steps, 0, 0, 0, 1, order, 2)
    k: Any = np.arange(steps)
    return (CODES | VARIANTS)[law](k, Pulse(*fields))


def _lines(cycles: np.ndarray) -> np.ndarray:
    """Each line of the chips comes again a chip rate away, weakened by a chip's own spectrum."""
    chips, fine = len(cycles), 4
    dechirped = constant_phasor(cycles - (np.arange(chips) + 0.5 - chips / 2) ** 2 / (2 * chips))
    frequencies = np.arange(-fine * chips, fine * chips) / fine
    strength = np.tile(np.abs(np.fft.fft(dechirped, fine * chips)), 2) * np.sinc(frequencies / chips)
    best = frequencies[strength.argmax()]
    return np.array([best, frequencies[(strength * (np.abs(frequencies - best) > 1.5)).argmax()]])
