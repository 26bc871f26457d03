"""The runs of a trace that steps between two levels: FSK's frequency, or OOK's amplitude."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radmod_jax.measurement.spectrum import phasors, quantiles

_SMOOTHING = np.array([1, 5, 10, 10, 5, 1], np.float32) / 32
_SHORTEST_TRACE = 64
_TWO_LEVELS = 0.74  # of the variance; slicing explains 0.64 of Gaussian noise's
_LONGEST_RUN = 12  # symbols; a longer one may be a pause
_CERTAINTY = 13.0  # nats


class Runs(NamedTuple):
    edges: np.ndarray  # the times at which the trace crosses between its two levels
    is_high: np.ndarray  # after each edge but the last

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.edges)


def scales(trace: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Ever smoother copies of a trace, each with the samples that one of its own stands for."""
    step = 1
    while len(trace) >= _SHORTEST_TRACE:
        yield trace, step
        padded = np.concatenate([trace[1::-1], trace, trace[:-3:-1]])
        trace, step = np.convolve(padded, _SMOOTHING, "valid")[::2], 2 * step


def runs_in(trace: np.ndarray, hysteresis: float) -> Runs | None:
    """None unless the trace has two levels. `hysteresis` is a share of the way from the middle to either."""
    middle, sample = np.mean(quantiles(trace, 0.01, 0.99)), trace[:: len(trace) // 2048 | 1]
    for _ in range(3):
        is_high = sample > middle
        count = np.count_nonzero(is_high)
        if not 0 < count < len(sample):
            return None
        high = float(sample @ is_high) / count
        low = (float(sample.sum()) - high * count) / (len(sample) - count)
        middle = (low + high) / 2
    spread = np.where(is_high, sample - high, sample - low)
    if spread @ spread / len(sample) > (1 / _TWO_LEVELS - 1) * (high - low) ** 2 / 4:
        return None
    centred = trace - np.float32(middle)
    is_high = centred > 0
    starts = np.flatnonzero(is_high[1:] != is_high[:-1]) + 1
    if len(starts) < 4:
        return None
    # Crossings between two stretches that each reach a level are one edge.
    reached = np.flatnonzero(np.maximum.reduceat(np.abs(centred), starts) > hysteresis * (high - low) / 2)
    turns = np.flatnonzero(np.diff(reached) % 2)
    times = starts + 0.5 - centred[starts] / (centred[starts] - centred[starts - 1]).astype(float)
    edges, states = (times[reached[turns] + 1] + times[reached[turns + 1]]) / 2, starts[reached[turns + 1]]
    if len(reached) and is_high[starts[reached[0]]] != is_high[0]:
        edges, states = np.r_[times[reached[0]], edges], np.r_[starts[reached[0]], states]
    return Runs(edges, is_high[states[:-1]]) if len(edges) > 3 else None


def period_of(runs: Runs, misfit: float) -> float | None:
    """The shortest run, if the others are whole numbers of it. No clock need carry on through a pause.

    One level may be stretched at the other's cost, or hold a teleprinter's stop bits of any length.

    Args:
      misfit: the share of a period by which runs of one kind may miss their length, on average.
    """
    lengths, is_high = runs.lengths, runs.is_high
    shortest = quantiles(lengths, 0.12)[0]
    usual = lengths < _LONGEST_RUN * shortest
    if usual.sum() < 14 or usual.mean() < 0.7:
        return None
    lengths, is_high = lengths[usual], is_high[usual]
    sign = np.where(is_high, 1, -1)
    trials = shortest * 0.8 * 1.0125 ** np.arange(60)
    turns = phasors((sign * lengths)[:: len(lengths) // 128 | 1] / trials[:, None])
    sums = turns.mean(1)
    # Runs with one and a half stop bits agree with the rest at twice the rate.
    doubled = ((turns * turns).mean(1) * (sums.conj() / (np.abs(sums) + 1e-9)) ** 2).real
    best = int(np.argmax(np.abs(sums) + 0.3 * sums.real + 0.6 * doubled))
    if abs(sums[best]) < 0.2:
        return None
    period, stretch = trials[best], np.angle(sums[best]) / (2 * np.pi)
    for _ in range(3):
        exact = lengths / period - sign * stretch
        counts = np.maximum(np.rint(exact), 1)
        fits = np.abs(exact - counts) < 0.25
        sides = np.array([fits & is_high, fits & ~is_high])
        numbers = sides.sum(1)
        if numbers.min() < 4:
            return None
        means, mean_counts = sides @ lengths / numbers, sides @ counts / numbers
        period = means.sum() / mean_counts.sum()
        stretch = means[0] / period - mean_counts[0]
    errors = exact - counts
    agreement = np.where(exact > 0.6, np.cos(2 * np.pi * errors), -1)
    kinds = (2 * counts + is_high).astype(int)[fits]
    bias = np.sqrt(
        np.sum(np.bincount(kinds, errors[fits]) ** 2 / np.maximum(np.bincount(kinds), 1)) / fits.sum()
    )

    def is_clocked(among: np.ndarray, least: float) -> bool:
        return bool(among.mean() > least and len(among) * among.mean() ** 2 > _CERTAINTY)

    has_stop_bits = np.mean(exact < 0.7) < 0.03 and any(
        is_clocked(agreement[side], 0.8) and np.mean(counts[side] > 1) > 0.15 and fits[~side].mean() > 0.2
        for side in (is_high, ~is_high)
    )
    # Two kinds of run would fit some period and stretch, whatever their lengths, and three often do.
    is_varied = (
        np.sum(np.bincount(kinds) > 0.02 * len(kinds)) > (2 if abs(stretch) < 0.15 else 3)
        and np.mean(counts[fits] == 1) > 0.1
    )
    is_varied &= max(counts[side].min() for side in sides) < 4  # so would long gaps between like pulses
    is_sure = is_clocked(agreement, 0.65) or has_stop_bits
    if not (is_sure and is_varied and bias < misfit and abs(stretch) < 0.3):
        return None
    return float(period) if fits.mean() > 0.97 or has_stop_bits else _refined(runs.edges[::2], period)


def _refined(edges: np.ndarray, period: float) -> float:
    """Runs that noise put out of count bias the mean, but not the beat of the edges, if they keep one."""
    edges = edges[edges < edges[0] + 400 * period]
    trials = period * np.linspace(0.975, 1.025, 81)
    beats = np.abs(phasors(edges / trials[:, None]).mean(1))
    return float(trials[beats.argmax()] if beats.max() > 0.5 else period)
