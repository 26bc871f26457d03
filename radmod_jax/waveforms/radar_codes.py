"""The phase of each radar class, in cycles. `docs/signals.md` has the formulas."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

BARKER_CODES = {
    2: "+-",
    3: "++-",
    4: "++-+",
    5: "+++-+",
    7: "+++--+-",
    11: "+++---+--+-",
    13: "+++++--++-+-+",
}
_BARKER_FLIPS = np.array(  # [code length, chip]
    [[chip == "-" for chip in BARKER_CODES.get(chips, "").ljust(13)] for chips in range(14)]
)


class Pulse(NamedTuple):
    """The drawn parameters of one pulse."""

    length: Array  # N, in samples
    carrier: Array  # f0, in cycles a sample
    phase: Array  # θ, in cycles
    bandwidth: Array  # B, in cycles a sample
    direction: Array  # s, ±1
    order: Array  # the Barker length, M, C or m, by class
    states: Array  # n, the phase states of a polytime code


Law = Callable[[Array, Pulse], Array]


def baseband_pulse(
    length: ArrayLike, time_bandwidth: Array, order: Array, states: ArrayLike, direction: ArrayLike = 1.0
) -> Pulse:
    """A pulse with no carrier, given its time-bandwidth product."""
    fields = (length, 0.0, 0.0, time_bandwidth / length, direction, order, states)
    return Pulse(*map(jnp.asarray, fields))


def lfm(k: Array, pulse: Pulse) -> Array:
    return pulse.direction * _time_bandwidth(pulse) * (k / pulse.length) ** 2 / 2


def nlfm(k: Array, pulse: Pulse) -> Array:
    return pulse.direction * _time_bandwidth(pulse) * (k / pulse.length - 0.5) ** 3 * 4 / 3


def barker(k: Array, pulse: Pulse) -> Array:
    return jnp.where(jnp.asarray(_BARKER_FLIPS)[pulse.order, k * pulse.order // pulse.length], 0.5, 0.0)


def frank(k: Array, pulse: Pulse, first: int = 0) -> Array:
    i, j = _square_chip(k, pulse)
    return _fraction((i - 1 + first) * (j - 1 + first), pulse.order)


def p1(k: Array, pulse: Pulse, by_rows: bool = False) -> Array:
    (i, j), m = _square_chip(k, pulse)[:: -1 if by_rows else 1], pulse.order
    return _fraction(-(m - (2 * j - 1)) * ((j - 1) * m + i - 1), 2 * m)


def p2(k: Array, pulse: Pulse) -> Array:
    (i, j), m = _square_chip(k, pulse), pulse.order
    return _fraction(-(2 * i - 1 - m) * (2 * j - 1 - m), 4 * m)


def p3(k: Array, pulse: Pulse) -> Array:
    chip = k * pulse.order // pulse.length
    return _fraction(chip**2, 2 * pulse.order)


def p4(k: Array, pulse: Pulse) -> Array:
    chip = k * pulse.order // pulse.length
    return _fraction(chip * (chip - pulse.order), 2 * pulse.order)


def t1(k: Array, pulse: Pulse, first: int = 0) -> Array:
    segment, offset = divmod(pulse.order * k, pulse.length)
    return _fraction(pulse.states * offset * (segment + first) // pulse.length, pulse.states)


def t2(k: Array, pulse: Pulse, truncated: bool = False) -> Array:
    segment, offset = divmod(pulse.order * k, pulse.length)
    slope = 2 * segment - pulse.order + 1
    state = pulse.states * offset * slope // (2 * pulse.length)
    return _fraction(state + (slope < 0) if truncated else state, pulse.states)


def t3(k: Array, pulse: Pulse) -> Array:
    u = k / pulse.length
    return _quantise(_time_bandwidth(pulse) * u**2 / 2, pulse.states)


def t4(k: Array, pulse: Pulse) -> Array:
    u = k / pulse.length
    return _quantise(_time_bandwidth(pulse) * u * (u - 1) / 2, pulse.states)


CODES: dict[str, Law] = {
    "LFM": lfm,
    "NLFM": nlfm,
    "BPSK": barker,
    "Frank": frank,
    "P1": p1,
    "P2": p2,
    "P3": p3,
    "P4": p4,
    "T1": t1,
    "T2": t2,
    "T3": t3,
    "T4": t4,
}
VARIANTS: dict[str, Law] = {  # other readings of the same formulas, each named after its class
    "Frank from one": partial(frank, first=1),
    "P1 by rows": partial(p1, by_rows=True),
    "T1 from one": partial(t1, first=1),
    "T2 truncated": partial(t2, truncated=True),
}


def _time_bandwidth(pulse: Pulse) -> Array:
    return pulse.bandwidth * pulse.length


def _square_chip(k: Array, pulse: Pulse) -> tuple[Array, Array]:
    row, column = divmod(k * pulse.order**2 // pulse.length, pulse.order)
    return column + 1, row + 1


def _fraction(numerator: Array, denominator: Array) -> Array:
    """The fractional part of a ratio of integers, reduced exactly."""
    return numerator % denominator / denominator


def _quantise(cycles: Array, states: Array) -> Array:
    return jnp.floor(states * cycles) % states / states
